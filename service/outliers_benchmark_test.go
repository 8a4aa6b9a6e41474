package service_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// BenchmarkOutliers loads a day of a million rows from 100,000 clients onto disk, and judges them.
// Nearly every row has a cell of its own. The peak is all the memory that Go has taken from the
// system, so it holds only for a process that has run nothing else.
func BenchmarkOutliers(b *testing.B) {
	const rows, clients, batchRows = 1_000_000, 100_000, 10_000
	n, random := start(b), rand.New(rand.NewPCG(1, 2))
	n.create("hits", `outlier{window{seconds:3600} slide{seconds:300}} labels:"client"`)
	var loading time.Duration
	for first := int64(0); first < rows; first += batchRows {
		batch := &summaryv1.Batch{Labels: []*summaryv1.LabelColumn{{Name: "client"}}}
		for row := first; row < first+batchRows; row++ {
			client := random.IntN(clients)
			batch.Labels[0].Values = append(batch.Labels[0].Values, fmt.Sprintf("10.%d.%d.%d", client>>16, client>>8&255, client&255))
			batch.TimesUnixMs = append(batch.TimesUnixMs, row*24*time.Hour.Milliseconds()/rows)
			batch.Values = append(batch.Values, math.Exp(8+random.NormFloat64()/2))
		}
		began := time.Now()
		_, err := n.Update(b.Context(), &summaryv1.UpdateRequest{Name: "hits", Batch: batch})
		must(b, err)
		loading += time.Since(began)
	}
	var windows int
	for b.Loop() {
		windows = len(n.outliers("hits", "").GetOutliers())
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(loading.Seconds(), "load-s")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "judge-s")
	b.ReportMetric(float64(memory.Sys)/(1<<20), "peak-MiB")
	b.ReportMetric(float64(windows), "windows")
}
