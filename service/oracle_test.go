package service_test

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// A kind is one line of the table that every property runs over.
type kind struct {
	name, spec     string
	items, weights bool
	// timed marks a kind that always has time buckets. Its spec makes them a second wide.
	timed bool
	ask   string
	// check compares an answer with the rows behind it. There is at least one cell, each in the
	// order of arrival, and no row has weight 0.
	check func(t tester, got *summaryv1.Result, cells [][]row)
}

const (
	askQuantiles = `quantiles:[0, 0.01, 0.25, 0.5, 0.75, 0.9, 0.99, 1]`
	askTop       = `top:3 count_of:["0", "1", "7", "29", "never sent"]`
)

var kinds = []kind{
	{name: "median", spec: `median{}`, check: checkBoundedMedian},
	{name: "running median", spec: `median{learning_rate:0.7}`, check: checkRunningMedian},
	{name: "stats", spec: `stats{}`, check: checkStats},
	{name: "quantile", spec: `quantile{}`, weights: true, ask: askQuantiles, check: checkQuantiles(0.01)},
	{name: "coarse quantile", spec: `quantile{accuracy:0.5}`, weights: true, ask: askQuantiles, check: checkQuantiles(0.5)},
	{name: "exact", spec: `exact{}`, ask: askQuantiles, check: checkQuantiles(0)},
	{name: "outlier", spec: `outlier{window{seconds:3} slide{seconds:2}}`, timed: true, check: checkStats},
	{name: "distinct", spec: `distinct{}`, items: true, check: checkDistinct},
	topKind("cms", `cms{}`),
	topKind("tiny cms", `cms{counters:2 error:0.9 confidence:0.5}`),
	topKind("spacesaving", `spacesaving{}`),
	topKind("tiny spacesaving", `spacesaving{counters:1}`),
	topKind("hybrid", `hybrid{}`),
	topKind("small hybrid", `hybrid{counters:4 width:8 depth:2}`),
	topKind("tiny hybrid", `hybrid{counters:1 width:1 depth:1}`),
}

func topKind(name, spec string) kind {
	return kind{name: name, spec: spec, items: true, weights: true, ask: askTop, check: checkTop}
}

func (k kind) checkResult(t tester, got *summaryv1.Result, cells [][]row) {
	wantEqual(t, got.GetCount(), totalWeight(slices.Concat(cells...)))
	if len(cells) > 0 {
		k.check(t, got, cells)
	} else if got.GetStats() != nil || got.GetMedian() != nil || got.GetDistinct() != nil || len(got.GetQuantiles())+len(got.GetTop()) > 0 {
		t.Fatalf("no rows give a value: %v", got)
	}
}

func totalWeight(rows []row) (total uint64) {
	for _, r := range rows {
		total += r.weight
	}
	return total
}

func wantNear(t tester, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Fatalf("%s is %v, want %v within %v", what, got, want, tolerance)
	}
}

// checkDistinct wants the true number, which the kind promises for so few items.
func checkDistinct(t tester, got *summaryv1.Result, cells [][]row) {
	items := map[string]bool{}
	for _, r := range slices.Concat(cells...) {
		items[r.item] = true
	}
	wantEqual(t, got.GetDistinct().GetEstimate(), uint64(len(items)))
}

func checkTop(t tester, got *summaryv1.Result, cells [][]row) {
	truth := map[string]uint64{}
	for _, r := range slices.Concat(cells...) {
		truth[r.item] += r.weight
	}
	checkItemBounds(t, got, truth)
	wantEqual(t, len(got.GetFrequencies()), 5)
	if listed := len(got.GetTop()); listed < 1 || listed > 3 {
		t.Fatalf("%d items are listed, want 1 to 3", listed)
	}
}

func checkItemBounds(t tester, got *summaryv1.Result, truth map[string]uint64) {
	t.Helper()
	for _, c := range slices.Concat(got.GetTop(), got.GetFrequencies()) {
		if weight := truth[c.GetItem()]; min(weight, c.GetEstimate()) < c.GetLow() || max(weight, c.GetEstimate()) > c.GetHigh() {
			t.Fatalf("%v does not enclose its estimate and the true %d", c, weight)
		}
	}
	listed := map[string]bool{}
	for i, c := range got.GetTop() {
		before := got.GetTop()[max(i-1, 0)]
		order := cmp.Or(cmp.Compare(c.GetEstimate(), before.GetEstimate()), cmp.Compare(before.GetItem(), c.GetItem()))
		if listed[c.GetItem()] || order > 0 || c.GetCertain() != (c.GetLow() >= got.GetUnlistedHigh()) {
			t.Fatalf("%v is listed twice, out of order or wrongly certain in %v", c, got)
		}
		listed[c.GetItem()] = true
	}
	for item, weight := range truth {
		if !listed[item] && weight > got.GetUnlistedHigh() {
			t.Fatalf("%q weighs %d and is missing from %v", item, weight, got)
		}
	}
}

func sortedByValue(cells [][]row) []row {
	rows := slices.Concat(cells...)
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.value, b.value) })
	return rows
}

func valueAtRank(sorted []row, rank uint64) float64 {
	for rank >= sorted[0].weight {
		rank, sorted = rank-sorted[0].weight, sorted[1:]
	}
	return sorted[0].value
}

func checkQuantiles(accuracy float64) func(tester, *summaryv1.Result, [][]row) {
	return func(t tester, got *summaryv1.Result, cells [][]row) {
		checkStats(t, got, cells)
		wantEqual(t, len(got.GetQuantiles()), 8)
		sorted := sortedByValue(cells)
		previous := sorted[0].value
		for _, q := range got.GetQuantiles() {
			rank := float64(q.GetQuantile() * float64(totalWeight(sorted)-1))
			below, above := valueAtRank(sorted, uint64(rank)), valueAtRank(sorted, uint64(math.Ceil(rank)))
			if q.GetLow() > below || q.GetHigh() < above || q.GetValue() < previous || q.GetValue() > sorted[len(sorted)-1].value {
				t.Fatalf("%v after %v: the true neighbours are %v and %v", q, previous, below, above)
			}
			want := below + (above-below)*(rank-math.Floor(rank))
			wantNear(t, q.String(), q.GetValue(), want, (accuracy+1e-15)*max(math.Abs(below), math.Abs(above)))
			previous = q.GetValue()
		}
	}
}

// moments returns the sum, mean and variance, worked out in fractions and rounded once.
func moments(rows []row) (sum, mean, variance float64) {
	var total, squares, average big.Rat
	for _, r := range rows {
		value, term := new(big.Rat).SetFloat64(r.value), new(big.Rat).SetUint64(r.weight)
		total.Add(&total, term.Mul(term, value))
		squares.Add(&squares, term.Mul(term, value))
	}
	count := new(big.Rat).SetUint64(totalWeight(rows))
	sum, _ = total.Float64()
	mean, _ = average.Quo(&total, count).Float64()
	variance, _ = squares.Sub(squares.Quo(&squares, count), average.Mul(&average, &average)).Float64()
	return sum, mean, variance
}

func checkStats(t tester, result *summaryv1.Result, cells [][]row) {
	got, sorted := result.GetStats(), sortedByValue(cells)
	least, most := sorted[0].value, sorted[len(sorted)-1].value
	wantEqual(t, [2]float64{got.GetMin(), got.GetMax()}, [2]float64{least, most})
	sum, mean, variance := moments(sorted)
	rounding := 1e-14 * max(-least, most)
	wantNear(t, "the sum", got.GetSum(), sum, rounding*float64(totalWeight(sorted)))
	wantNear(t, "the mean", got.GetMean(), mean, rounding)
	wantNear(t, "the variance", got.GetVariance(), variance, 1e-13*(most-least)*(most-least))
	if !slices.Contains(possibleLasts(cells), got.GetLast()) {
		t.Fatalf("the last value is %v, want one of %v", got.GetLast(), possibleLasts(cells))
	}
}

// possibleLasts returns each cell's value of the latest time: any origin may win a tie.
func possibleLasts(cells [][]row) []float64 {
	lasts := map[int64][]float64{}
	latest := int64(math.MinInt64)
	for _, cell := range cells {
		last := cell[0]
		for _, r := range cell {
			if r.timeMs >= last.timeMs {
				last = r
			}
		}
		lasts[last.timeMs], latest = append(lasts[last.timeMs], last.value), max(latest, last.timeMs)
	}
	return lasts[latest]
}

func checkRunningMedian(t tester, result *summaryv1.Result, cells [][]row) {
	var weighted float64
	var currents []float64
	steps := map[int]float64{}
	for _, cell := range cells {
		estimate := cell[0].value
		for _, r := range cell {
			direction := cmp.Compare(r.value, estimate)
			estimate += 0.7 * float64(direction)
			steps[direction]++
		}
		weighted, currents = weighted+estimate*float64(len(cell)), append(currents, cell[len(cell)-1].value)
	}
	got := result.GetMedian()
	wantNear(t, "the estimate", got.GetEstimate(), weighted/float64(result.GetCount()), 1e-13*largestValue)
	wantEqual(t, got.GetBalance(), (steps[1]+1)/(steps[-1]+1))
	if !slices.Contains(currents, got.GetCurrent()) {
		t.Fatalf("the current value is %v, want one of %v", got.GetCurrent(), currents)
	}
}
