package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/summaryd/summaryd/internal/workload"
)

var routes = []struct {
	name     string
	medianMs float64
}{{"/", 15}, {"/search", 60}, {"/products/:id", 30}, {"/cart", 25}, {"/login", 45}, {"/checkout", 170}}

// writeIncident writes two hours of requests. For a quarter of the second, a crawler floods one route and slows it for all.
func writeIncident(w io.Writer) error {
	const flooded, crawler = 1, "203.0.113.9"
	random := rand.New(rand.NewPCG(seed, 1))
	nextRoute, nextClient := workload.Zipf(seed+3, len(routes), 0.7), workload.Zipf(seed+4, clients, 0.8)
	rows := [][]string{{"time", "route", "client", "ms"}}
	for since := time.Duration(0); since < 2*time.Hour; since += 3 * time.Second {
		flooding := since >= 100*time.Minute && since < 115*time.Minute
		add := func(route int, client string) {
			ms := routes[route].medianMs * math.Exp(0.4*random.NormFloat64())
			if flooding && route == flooded {
				ms *= 12
			}
			rows = append(rows, []string{start.Add(since).Format(time.RFC3339), routes[route].name, client, strconv.FormatFloat(ms, 'f', 1, 64)})
		}
		add(nextRoute(), fmt.Sprintf("192.0.2.%d", nextClient()+1))
		if flooding && random.IntN(2) == 0 {
			add(flooded, crawler)
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}
