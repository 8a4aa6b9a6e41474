package main

import (
	"cmp"
	"runtime"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"

	"github.com/summaryd/summaryd/summaries/quantile"
)

const (
	merges = 100_000
	// mergedRows is what each of the two cells holds.
	mergedRows = 100_000
)

// timeMerges repeats a merge, which returns the count of its result.
func (l *lab) timeMerges(merge func() (uint64, error)) (sample, error) {
	runtime.GC() // What earlier rows left is not to be collected during the run.
	n, startCPU := l.scaled(merges), ownProcessorTime()
	elapsed, err := timed(func() error {
		for range n {
			if count, err := merge(); err != nil || count != 2*mergedRows {
				return cmp.Or(err, checkCount(count, 2*mergedRows))
			}
		}
		return nil
	})
	return rate(n, elapsed, ownProcessorTime()-startCPU), err
}

func (l *lab) mergeSide() side {
	return func() (sample, error) {
		empty, err := quantile.New(quantile.DefaultOptions())
		if err != nil {
			return sample{}, err
		}
		cells := []*quantile.Sketch{empty.Clone(), empty.Clone()}
		for i, value := range newValues(2 * mergedRows).rows {
			if err := cells[i%2].Add(value, 1, 0); err != nil {
				return sample{}, err
			}
		}
		return l.timeMerges(func() (uint64, error) {
			merged, err := quantile.Merge(cells...)
			if err != nil {
				return 0, err
			}
			return merged.Count(), nil
		})
	}
}

func (l *lab) denseMergeSide() side {
	return func() (sample, error) {
		bins, err := mapping.NewCubicallyInterpolatedMapping(quantile.DefaultOptions().Accuracy)
		if err != nil {
			return sample{}, err
		}
		empty := ddsketch.NewDDSketchFromStoreProvider(bins, store.DenseStoreConstructor)
		cells := []*ddsketch.DDSketch{empty.Copy(), empty.Copy()}
		for i, value := range newValues(2 * mergedRows).rows {
			if err := cells[i%2].Add(value); err != nil {
				return sample{}, err
			}
		}
		return l.timeMerges(func() (uint64, error) {
			merged := cells[0].Copy()
			err := merged.MergeWith(cells[1])
			return uint64(merged.GetCount()), err
		})
	}
}
