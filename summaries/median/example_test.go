package median_test

import (
	"fmt"
	"log"

	"github.com/summaryd/summaryd/summaries/median"
)

func Example() {
	sketch, err := median.New(median.DefaultOptions())
	if err != nil {
		log.Fatal(err)
	}
	// The true median is 90: the estimate promises nothing.
	for _, v := range []float64{100, 150, 200, 10, 20, 30, 40, 50, 90, 500, 299, 344, 999, 73, 89} {
		if err := sketch.Add(v); err != nil {
			log.Fatal(err)
		}
	}
	result, _ := sketch.Result()
	fmt.Printf("estimate %.1f, current %v, balance %.4f\n", result.Estimate, result.Current, result.Balance)
	// Output: estimate 98.6, current 89, balance 0.7778
}
