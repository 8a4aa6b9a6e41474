package main

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
)

// readRequests returns the columns region and ms of a CSV file.
func readRequests(path string) (regions []string, latencies []float64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(rows) == 0 || !slices.Contains(rows[0], "region") || !slices.Contains(rows[0], "ms") {
		return nil, nil, fmt.Errorf("%s: the header must name the columns region and ms", path)
	}
	region, ms := slices.Index(rows[0], "region"), slices.Index(rows[0], "ms")
	for i, row := range rows[1:] {
		latency, err := strconv.ParseFloat(row[ms], 64)
		if err != nil || math.IsNaN(latency) || math.IsInf(latency, 0) {
			return nil, nil, fmt.Errorf("%s: row %d: %q is not a number", path, i+1, row[ms])
		}
		regions, latencies = append(regions, row[region]), append(latencies, latency)
	}
	return regions, latencies, nil
}
