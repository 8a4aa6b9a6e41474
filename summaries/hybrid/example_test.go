package hybrid_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/summaryd/summaryd/summaries/hybrid"
)

func Example() {
	options := hybrid.DefaultOptions()
	options.Counters = 3
	sketch, err := hybrid.New(options)
	if err != nil {
		log.Fatal(err)
	}
	for path := range strings.FieldsSeq("/ /docs / /about /jobs / /jobs /docs / /jobs /docs /jobs / /") {
		if err := sketch.Add(path, 1); err != nil {
			log.Fatal(err)
		}
	}

	top := sketch.Top(2)
	for _, item := range top.Items {
		fmt.Printf("%s: %d (%d to %d)\n", item.Item, item.Estimate, item.Low, item.High)
	}
	fmt.Println("any other: at most", top.UnlistedHigh)
	// Output:
	// /: 6 (6 to 6)
	// /jobs: 4 (3 to 4)
	// any other: at most 3
}
