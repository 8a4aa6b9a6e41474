package quantile_test

import (
	"fmt"
	"log"

	"github.com/summaryd/summaryd/summaries/quantile"
)

func Example() {
	sketch, err := quantile.New(quantile.DefaultOptions())
	if err != nil {
		log.Fatal(err)
	}
	for v := 1.0; v <= 1001; v++ {
		if err := sketch.Add(v, 1, 0); err != nil {
			log.Fatal(err)
		}
	}
	estimates, err := sketch.Quantiles([]float64{0.5, 1})
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range estimates {
		fmt.Printf("%g: %.0f, between %.0f and %.0f\n", e.Quantile, e.Value, e.Low, e.High)
	}
	// Output:
	// 0.5: 497, between 492 and 502
	// 1: 1001, between 1001 and 1001
}
