package main

import (
	"cmp"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"github.com/apache/datasketches-go/common"
	"github.com/apache/datasketches-go/frequencies"
	boom "github.com/tylertreat/BoomFilters"

	"github.com/summaryd/summaryd/internal/workload"
	"github.com/summaryd/summaryd/summaries/hybrid"
)

const (
	sketchRows = 3_000_000
	// frequenciesSlots is the size nearest the default hybrid's 67 KiB: 52 KiB, and 18 KiB of items.
	frequenciesSlots = 2048
)

func (l *lab) sketchComparisons() []comparison {
	// Fewer rows would leave the top item of the flatter stream in doubt.
	n := max(l.scaled(sketchRows), 1_000_000)
	stream := func(s workload.Stream) func() items { return sync.OnceValue(func() items { return newItems(s, n) }) }
	flat, skewed, uniform := stream(workload.Zipf(1, keys, 0.8)), stream(workload.Zipf(1, keys, usualSkew)), stream(workload.Uniform(1, keys))
	best := fastest(hybridSide(flat, 0), hybridSide(skewed, 0), hybridSide(uniform, 0))
	noAllocation := &budget{"allocations", 0}
	return []comparison{
		{name: "sketch/zipf0.8", ours: hybridSide(flat, 0), against: "DataSketches", peer: frequenciesSide(flat), target: 2, budget: noAllocation},
		{name: "sketch/zipf1.1", ours: hybridSide(skewed, 0), against: "DataSketches", peer: frequenciesSide(skewed), target: 2, budget: noAllocation},
		{name: "sketch/boom", ours: hybridSide(skewed, 0), against: "BoomFilters `TopK`", peer: boomSide(skewed)},
		{name: "sketch/uniform", ours: hybridSide(uniform, 0), against: "its own best", peer: best, target: 0.25, budget: noAllocation},
		{name: "sketch/rising", ours: hybridSide(uniform, 1), against: "its own best", peer: best, target: 0.25, budget: noAllocation},
		{name: "sketch/merge", ours: l.mergeSide(), against: "sketches-go, dense store", peer: l.denseMergeSide(), target: 1},
	}
}

func fastest(sides ...side) side {
	return func() (best sample, err error) {
		for _, run := range sides {
			s, err := run()
			if err != nil {
				return s, err
			}
			if s.figure > best.figure {
				best = s
			}
		}
		return best, nil
	}
}

// timeWarm adds the first tenth of the rows to warm a sketch, and times the rest.
func timeWarm(rows []string, add func(rows []string) error) (sample, error) {
	warm := len(rows) / 10
	if err := add(rows[:warm]); err != nil {
		return sample{}, err
	}
	runtime.GC()
	// With one processor, no other goroutine's allocation is taken for the sketch's.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start, startCPU := time.Now(), ownProcessorTime()
	err := add(rows[warm:])
	elapsed, cpu := time.Since(start), ownProcessorTime()-startCPU
	runtime.ReadMemStats(&after)
	s := rate(len(rows)-warm, elapsed, cpu)
	s.spent = float64(after.Mallocs - before.Mallocs)
	return s, err
}

// hybridSide gives the first row weight 1, and each later row rise more than the one before.
func hybridSide(data func() items, rise uint64) side {
	return func() (sample, error) {
		sketch, err := hybrid.New(hybrid.DefaultOptions())
		if err != nil {
			return sample{}, err
		}
		d, weight := data(), uint64(1)
		s, err := timeWarm(d.rows, func(rows []string) error {
			for _, item := range rows {
				if err := sketch.Add(item, weight); err != nil {
					return err
				}
				weight += rise
			}
			return nil
		})
		return s, cmp.Or(err, checkHybrid(sketch, d, rise))
	}
}

// checkHybrid checks the bounds of the commonest item, which a uniform stream need not list first.
func checkHybrid(sketch *hybrid.Sketch, d items, rise uint64) error {
	var total uint64
	d.topCount = 0
	for i, item := range d.rows {
		weight := 1 + uint64(i)*rise
		if total += weight; item == d.top {
			d.topCount += weight
		}
	}
	top := sketch.Frequency(d.top)
	if d.topCount > total/1000 {
		top = sketch.Top(1).Items[0]
	}
	return cmp.Or(checkCount(sketch.Count(), int(total)), d.checkBounds(top.Item, top.Low, top.High))
}

func frequenciesSide(data func() items) side {
	return func() (sample, error) {
		sketch, err := frequencies.NewFrequencyItemsSketchWithMaxMapSize(frequenciesSlots, common.ItemSketchStringHasher{}, common.ItemSketchStringSerDe{})
		if err != nil {
			return sample{}, err
		}
		s, err := timeWarm(data().rows, func(rows []string) error {
			for _, item := range rows {
				if err := sketch.Update(item); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return s, err
		}
		list, err := sketch.GetFrequentItems(frequencies.ErrorTypeEnum.NoFalseNegatives)
		if err != nil || len(list) == 0 {
			return s, cmp.Or(err, data().checkTop(""))
		}
		return s, data().checkBounds(list[0].GetItem(), uint64(list[0].GetLowerBound()), uint64(list[0].GetUpperBound()))
	}
}

func boomSide(data func() items) side {
	return func() (sample, error) {
		// Three rows of 2,719 eight-byte cells take 64 KiB.
		sketch := boom.NewTopK(0.001, 0.05, 100)
		s, err := timeWarm(data().rows, func(rows []string) error {
			for _, item := range rows {
				// It only reads the bytes, so it is spared a copy.
				sketch.Add(unsafe.Slice(unsafe.StringData(item), len(item)))
			}
			return nil
		})
		rising := sketch.Elements()
		return s, cmp.Or(err, data().checkTop(string(rising[len(rising)-1].Data)))
	}
}
