package exact_test

import (
	"fmt"
	"log"

	"github.com/summaryd/summaryd/summaries/exact"
)

func Example() {
	var sketch exact.Sketch
	for _, v := range []float64{40, 10, 1000, 20} {
		if err := sketch.Add(v, 0); err != nil {
			log.Fatal(err)
		}
	}
	answers, err := sketch.Quantiles([]float64{0.5})
	if err != nil {
		log.Fatal(err)
	}
	median := answers[0]
	fmt.Println(median.Value, "lies between", median.Low, "and", median.High)
	// Output: 30 lies between 20 and 40
}
