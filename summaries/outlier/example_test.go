package outlier_test

import (
	"fmt"
	"log"

	"github.com/summaryd/summaryd/summaries/outlier"
)

func Example() {
	var requests []outlier.Cell
	for minute, rows := range []uint64{10, 10, 10, 10, 10, 10, 90, 70, 10, 10} {
		requests = append(requests, outlier.Cell{At: int64(minute), Rows: rows})
	}
	rule := outlier.Rule{Window: 2, Slide: 1, Measure: outlier.Count, Baseline: outlier.Trailing, Lookback: 4, Ratio: 3, MinCount: 1}
	detector, err := outlier.New(rule, outlier.Span{From: 0, To: 10})
	if err != nil {
		log.Fatal(err)
	}
	for episode := range detector.Episodes(requests) {
		fmt.Printf("minutes %d to %d, up to %g times the usual\n", episode.Start, episode.End, episode.Peak.Ratio)
		for w := range episode.Windows() {
			fmt.Printf("  from %d: %g requests, against %g\n", w.Start, w.Value, w.Baseline)
		}
	}
	// Output:
	// minutes 5 to 8, up to 8 times the usual
	//   from 5: 100 requests, against 20
	//   from 6: 160 requests, against 20
}
