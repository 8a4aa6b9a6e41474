package topn_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/summaryd/summaryd/internal/workload"
)

// trial is a random size and a random style of stream.
type trial struct {
	*rand.Rand
	kind
	size      size
	keys      workload.Stream
	maxWeight uint64
}

func forEachTrial(t *testing.T, test func(*testing.T, trial)) {
	forEachKind(t, func(t *testing.T, k kind) { k.runTrials(t, test) })
}

func (k kind) runTrials(t *testing.T, test func(*testing.T, trial)) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 1))
		tr := trial{
			Rand:      r,
			kind:      k,
			size:      size{pick(r, 1, 2, 3, 7, 16, 50), pick(r, 1, 2, 5, 40, 600, 5000), pick(r, 1, 2, 3)},
			keys:      workload.Drifting(seed, pick(r, 3, 20, 300), pick(r, 0, 0.8, 1.5), pick(r, 50, 10_000)),
			maxWeight: pick[uint64](r, 1, 3, 1000, 1<<29, 1<<45),
		}
		if !t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) { test(t, tr) }) {
			return
		}
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// rows has items of many lengths, the empty one too, and some weights of 0.
func (tr trial) rows() []row {
	rows := make([]row, pick(tr.Rand, 0, 1, 5, 60, 400))
	for i := range rows {
		key := tr.keys()
		rows[i] = row{strings.Repeat(strconv.Itoa(key)+"é", key%17+min(key, 1)), tr.Uint64N(tr.maxWeight + 1)}
	}
	return rows
}

// grow returns a sketch made by a random tree of merges, with more rows added at every node.
func (tr trial) grow(t *testing.T, depth int) (sketch, tally) {
	s, truth := tr.sized(tr.size), tally{}
	if depth > 0 {
		inputs := make([]sketch, 1+tr.IntN(3))
		for i := range inputs {
			var part tally
			inputs[i], part = tr.grow(t, tr.IntN(depth))
			for item, weight := range part {
				truth[item] += weight
			}
		}
		s = must(tr.merge(inputs...))
		truth.check(t, s)
	}
	truth.add(t, s, tr.rows()...)
	return s, truth
}

func TestBoundsHoldThroughMergesAndReloads(t *testing.T) {
	forEachTrial(t, func(t *testing.T, tr trial) {
		s, truth := tr.grow(t, 3)
		truth.check(t, s)
		truth.check(t, tr.reload(t, s))
	})
}

func TestAResetSketchGoesOnExactlyAsANewOne(t *testing.T) {
	forEachTrial(t, func(t *testing.T, tr trial) {
		used, _ := tr.grow(t, tr.IntN(2))
		for range 3 {
			used.Reset()
			rows := tr.rows()
			if encode(tally{}.add(t, used, rows...)) != encode(tally{}.add(t, tr.sized(tr.size), rows...)) {
				t.Fatal("the sketch differs from a new one with the same rows")
			}
		}
	})
}

func TestCopiesGoOnExactlyAsTheOriginal(t *testing.T) {
	forEachTrial(t, func(t *testing.T, tr trial) {
		original, _ := tr.grow(t, tr.IntN(2))
		copied := tr.clone(original)
		for range 6 {
			switch tr.IntN(3) {
			case 0:
				copied = tr.reload(t, copied)
			case 1:
				copied = tr.clone(copied)
			default:
				copied = must(tr.merge(copied))
			}
			rows := tr.rows()
			if encode(tally{}.add(t, original, rows...)) != encode(tally{}.add(t, copied, rows...)) {
				t.Fatalf("the copy has diverged: %+v, want %+v", copied.Top(50), original.Top(50))
			}
		}
	})
}

func TestMergeIgnoresOrderAndEmptiesAndSharesNothing(t *testing.T) {
	forEachTrial(t, func(t *testing.T, tr trial) {
		inputs, before := make([]sketch, 1+tr.IntN(4)), []string{}
		for i := range inputs {
			inputs[i], _ = tr.grow(t, 0)
			before = append(before, encode(inputs[i]))
		}
		merged := must(tr.merge(inputs...))
		shuffled := append(slices.Clone(inputs), tr.sized(tr.size))
		tr.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
		if encode(must(tr.merge(shuffled...))) != encode(merged) {
			t.Fatal("the order of the inputs, or an empty one, changed the result")
		}
		tally{}.add(t, merged, tr.rows()...)
		for i, input := range inputs {
			tally{}.add(t, tr.clone(input), tr.rows()...)
			if encode(input) != before[i] {
				t.Fatalf("input %d has changed", i)
			}
		}
	})
}

func TestSpaceSavingErrorIsAtMostTheTotalOverTheCounters(t *testing.T) {
	spacesavingKind.runTrials(t, func(t *testing.T, tr trial) {
		s, truth := tr.grow(t, 2)
		for item := range truth {
			if got := s.Frequency(item); got.High-got.Low > s.Count()/uint64(tr.size.counters) {
				t.Fatalf("%+v is too vague for a total of %d", got, s.Count())
			}
		}
	})
}

// The race detector does most of this test's work.
func TestReadsRunConcurrently(t *testing.T) {
	forEachKind(t, func(t *testing.T, k kind) {
		s := k.sized(size{8, 50, 3})
		for _, item := range workload.Zipf(1, 100, 1).Items(1000) {
			tally{}.add(t, s, row{item, 1})
		}
		want := encode(k.clone(s))
		var readers sync.WaitGroup
		for range 4 {
			readers.Go(func() {
				s.Top(3)
				s.Frequency("absent")
				if encode(s) != want || encode(k.clone(s)) != want || encode(must(k.merge(s))) != want {
					t.Error("a read changed the sketch")
				}
			})
		}
		readers.Wait()
	})
}
