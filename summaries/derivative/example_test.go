package derivative_test

import (
	"fmt"
	"log"
	"math"

	"github.com/summaryd/summaryd/summaries/derivative"
)

func Example() {
	days := []derivative.Sample{{At: 1, Value: 10}, {At: 2, Value: 20}, {At: 3, Value: math.NaN()}, {At: 4, Value: 60}}
	points, err := derivative.Of(days, derivative.Options{Order: 1, Gaps: derivative.Interpolate})
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range points {
		fmt.Printf("day %g: %g, change %g, estimated %t\n", p.At, p.Value, p.Derivative, p.Estimated)
	}
	// Output:
	// day 1: 10, change NaN, estimated false
	// day 2: 20, change 10, estimated false
	// day 3: 40, change 20, estimated true
	// day 4: 60, change 20, estimated true
}

func ExampleOfCounter() {
	seconds := []derivative.Sample{{At: 0, Value: 100}, {At: 30, Value: 110}, {At: 60, Value: 5}, {At: 120, Value: 15}}
	points, err := derivative.OfCounter(seconds, 60)
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range points[1:] {
		fmt.Printf("%g a minute, reset %t\n", p.Derivative, p.Reset)
	}
	// Output:
	// 20 a minute, reset false
	// 10 a minute, reset true
	// 10 a minute, reset false
}
