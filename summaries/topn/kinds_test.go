package topn_test

import (
	"encoding"
	"testing"

	"github.com/summaryd/summaryd/summaries/cms"
	"github.com/summaryd/summaryd/summaries/hybrid"
	"github.com/summaryd/summaryd/summaries/spacesaving"
	"github.com/summaryd/summaryd/summaries/topn"
)

// The tests in this directory are written once and run over every top-n sketch.

type sketch interface {
	Reset()
	Add(item string, weight uint64) error
	Count() uint64
	Top(n int) topn.List
	Frequency(item string) topn.Item
	MemoryBytes() int
	encoding.BinaryMarshaler
	encoding.BinaryAppender
	encoding.BinaryUnmarshaler
}

// size is a set of options that each kind takes what it can from.
type size struct{ counters, width, depth int }

type kind struct {
	name     string
	standard func() sketch
	sized    func(size) sketch
	zero     func() sketch
	clone    func(sketch) sketch
	merge    func(...sketch) (sketch, error)
}

var (
	cmsKind = newKind("cms", cms.New, cms.Merge, cms.DefaultOptions(), func(s size) cms.Options {
		confidence := [...]float64{1: 0.5, 2: 0.8, 3: 0.9}[s.depth]
		return cms.Options{Counters: s.counters, Error: min(0.99, 2.7/float64(s.width)), Confidence: confidence}
	})
	spacesavingKind = newKind("spacesaving", spacesaving.New, spacesaving.Merge, spacesaving.DefaultOptions(),
		func(s size) spacesaving.Options { return spacesaving.Options{Counters: s.counters} })
	hybridKind = newKind("hybrid", hybrid.New, hybrid.Merge, hybrid.DefaultOptions(), func(s size) hybrid.Options {
		return hybrid.Options{Counters: s.counters, Width: s.width, Depth: s.depth}
	})
	kinds = []kind{cmsKind, spacesavingKind, hybridKind}
)

func newKind[O, T any, S interface {
	*T
	sketch
	Clone() S
}](name string, create func(O) (S, error), merge func(...S) (S, error), defaults O, options func(size) O) kind {
	return kind{
		name:     name,
		standard: func() sketch { return must(create(defaults)) },
		sized:    func(s size) sketch { return must(create(options(s))) },
		zero:     func() sketch { return S(new(T)) },
		clone:    func(s sketch) sketch { return s.(S).Clone() },
		merge: func(inputs ...sketch) (sketch, error) {
			typed := make([]S, len(inputs))
			for i, input := range inputs {
				typed[i], _ = input.(S)
			}
			return merge(typed...)
		},
	}
}

func forEachKind(t *testing.T, test func(*testing.T, kind)) {
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) { test(t, k) })
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type row struct {
	item   string
	weight uint64
}

// tally is the exact oracle.
type tally map[string]uint64

func (truth tally) add(t testing.TB, s sketch, rows ...row) sketch {
	t.Helper()
	for _, r := range rows {
		if err := s.Add(r.item, r.weight); err != nil {
			t.Fatal(err)
		}
		truth[r.item] += r.weight
	}
	return s
}

func encode(s sketch) string { return string(must(s.MarshalBinary())) }

func (k kind) reload(t testing.TB, s sketch) sketch {
	t.Helper()
	data, loaded := must(s.MarshalBinary()), k.zero()
	if err := loaded.UnmarshalBinary(data); err != nil {
		t.Fatal(err)
	}
	clear(data)
	return loaded
}

// check holds a sketch to every promise that it makes about the truth.
func (truth tally) check(t *testing.T, s sketch) {
	t.Helper()
	var total uint64
	for item, weight := range truth {
		total += weight
		checkBounds(t, s.Frequency(item), weight)
	}
	checkBounds(t, s.Frequency("never added"), 0)
	if s.Count() != total {
		t.Fatalf("count is %d, want %d", s.Count(), total)
	}
	for _, n := range []int{0, 1, 3, len(truth) + 1} {
		truth.checkList(t, s, n)
	}
}

func checkBounds(t *testing.T, got topn.Item, weight uint64) {
	if weight < got.Low || weight > got.High || got.Estimate < got.Low || got.Estimate > got.High {
		t.Fatalf("%+v, but the true weight is %d", got, weight)
	}
}

func (truth tally) checkList(t *testing.T, s sketch, n int) {
	list, listed := s.Top(n), map[string]bool{}
	for i, got := range list.Items {
		if listed[got.Item] || i >= n || got.Certain != (got.Low >= list.UnlistedHigh) {
			t.Fatalf("top %d: place %d is repeated, extra or wrongly certain: %+v", n, i, list)
		}
		listed[got.Item] = true
		if before := list.Items[max(0, i-1)]; before.Estimate < got.Estimate || before.Estimate == got.Estimate && before.Item > got.Item {
			t.Fatalf("top %d is out of order: %+v", n, list)
		}
		alone := s.Frequency(got.Item)
		if n <= len(truth) {
			alone.Certain = got.Certain
		}
		if alone != got {
			t.Fatalf("top %d has %+v, but Frequency gives %+v", n, got, alone)
		}
		checkBounds(t, got, truth[got.Item])
	}
	for item, weight := range truth {
		if !listed[item] && weight > list.UnlistedHigh {
			t.Fatalf("top %d hides %q at %d: %+v", n, item, weight, list)
		}
	}
}
