// Command generate writes examples/requests.csv to standard output: three hours of made-up
// requests to a small web shop. With -incident it writes examples/incident.csv. The seeds are fixed,
// so the output never changes.
package main

import (
	"encoding/csv"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"time"

	"github.com/summaryd/summaryd/internal/workload"
)

const (
	seed     = 1
	requests = 3000
	products = 500
	clients  = 200
	span     = 3 * time.Hour
)

var (
	start   = time.Date(2025, time.March, 3, 9, 0, 0, 0, time.UTC)
	pages   = []string{"/", "/search", "/cart", "/login", "/checkout"}
	regions = []struct {
		name     string
		medianMs float64
	}{{"eu", 20}, {"us", 35}, {"asia", 80}}
)

func main() {
	incident := flag.Bool("incident", false, "write incident.csv")
	flag.Parse()
	generate := write
	if *incident {
		generate = writeIncident
	}
	if err := generate(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func write(w io.Writer) error {
	random := rand.New(rand.NewPCG(seed, 0))
	nextPath, nextClient := workload.Zipf(seed+1, len(pages)+products, 1.1), workload.Zipf(seed+2, clients, 0.8)
	rows := [][]string{{"time", "region", "client", "path", "status", "ms"}}
	for i := range requests {
		client := nextClient()
		region := regions[client%len(regions)]
		status, ms := "200", region.medianMs*math.Exp(0.6*random.NormFloat64())
		if random.IntN(50) == 0 {
			status, ms = "500", 8*ms
		}
		rows = append(rows, []string{
			start.Add(span / requests * time.Duration(i)).Format(time.RFC3339),
			region.name, fmt.Sprintf("192.0.2.%d", client+1), path(nextPath()), status, strconv.FormatFloat(ms, 'f', 1, 64),
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// path returns the path of a rank in popularity: the fixed pages, then the products.
func path(rank int) string {
	if rank < len(pages) {
		return pages[rank]
	}
	return fmt.Sprintf("/products/%d", rank-len(pages)+1)
}
