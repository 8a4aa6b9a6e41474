package stats_test

import (
	"fmt"
	"log"

	"github.com/summaryd/summaryd/summaries/stats"
)

func Example() {
	var sketch stats.Sketch
	for second, v := range []float64{2, 4, 4, 4, 5, 5, 7, 9} {
		if err := sketch.Add(v, 1, int64(second)); err != nil {
			log.Fatal(err)
		}
	}
	f, _ := sketch.Figures()
	fmt.Printf("count %d, mean %g, variance %.3f, last %g\n", sketch.Count(), f.Mean, f.Variance, f.Last)
	// Output: count 8, mean 5, variance 4.000, last 9
}
