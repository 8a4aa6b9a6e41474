package quantile_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/summaryd/summaryd/summaries/quantile"
)

func TestRebinningMovesNoValueByMoreThanTheAccuracy(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	rebinner := quantile.NewRebinner(func(value float64) float64 { return value })
	for _, accuracy := range []float64{0.01, 0.0001, 0.01} {
		sketch, err := quantile.New(quantile.Options{Accuracy: accuracy})
		values := []float64{0}
		for range 2000 {
			values = append(values, math.Copysign(math.Exp(40*random.NormFloat64()), random.NormFloat64()))
		}
		for i := 0; err == nil && i < len(values); i++ {
			err = sketch.Add(values[i], 1, 0)
		}
		if err != nil {
			t.Fatal(err)
		}
		slices.Sort(values)
		data, _ := sketch.AppendBinary(nil)

		var moved []float64
		add := func(value float64, weight uint64) {
			moved = append(moved, slices.Repeat([]float64{value}, int(weight))...)
		}
		totals, err := rebinner.RebinBinary(data, add)
		rebinner.Rebin(sketch, add)
		near := func(got, want float64) bool { return math.Abs(got-want) <= accuracy*math.Abs(want) }
		if err != nil || totals.Count() != sketch.Count() || !slices.EqualFunc(moved, slices.Concat(values, values), near) {
			t.Errorf("at accuracy %v, %d values became %d, or one moved too far; the error is %v", accuracy, 2*len(values), len(moved), err)
		}
		if _, err := rebinner.RebinBinary(data[:len(data)-1], add); err == nil {
			t.Error("a sketch that is cut short is taken")
		}
	}
}
