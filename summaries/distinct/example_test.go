package distinct_test

import (
	"fmt"
	"log"

	"github.com/summaryd/summaryd/summaries/distinct"
)

func Example() {
	var visitors distinct.Sketch
	for _, name := range []string{"ada", "bo", "ada", "cy", "bo"} {
		if err := visitors.Add(name); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("%d visits by %d visitors\n", visitors.Count(), visitors.Estimate())
	// Output: 5 visits by 3 visitors
}
