package model

import (
	"math"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/summaries/quantile"
	"github.com/summaryd/summaryd/summaries/stats"
)

func init() {
	register("quantile", quantileKind)
	for _, name := range []string{"stats", "outlier"} {
		register(name, func(*summaryv1.Spec) (*Kind, error) { return statsKind(name), nil })
	}
}

func quantileKind(spec *summaryv1.Spec) (*Kind, error) {
	a, err := quantileAdapter(quantile.Options{Accuracy: spec.GetQuantile().GetAccuracy()})
	return a.kind(), err
}

func quantileAdapter(options quantile.Options) (adapter[quantile.Sketch, *quantile.Sketch], error) {
	empty, err := quantile.New(options)
	return adapter[quantile.Sketch, *quantile.Sketch]{
		name: "quantile", maxWeight: quantile.MaxWeight,
		empty: empty, merge: quantile.Merge, absorb: (*quantile.Sketch).AbsorbBinary,
		fits:   func(s *quantile.Sketch) bool { return s.Options() == options },
		add:    addQuantiles,
		answer: answerQuantiles[*quantile.Sketch],
	}, err
}

func addQuantiles(s *quantile.Sketch, rows []row) (err error) {
	var some [32]quantile.Row
	for ; len(rows) > 0 && err == nil; rows = rows[min(len(rows), len(some)):] {
		n := min(len(rows), len(some))
		for i := range n {
			r := &rows[i]
			some[i] = quantile.Row{Value: r.value, Weight: r.weight, At: r.at, Number: r.number}
		}
		err = s.AddRows(some[:n])
	}
	return err
}

type quantileSketch interface {
	Quantiles([]float64) ([]quantile.Estimate, error)
	Below([]float64) ([]quantile.Share, error)
	Stats() stats.Sketch
}

func answerQuantiles[S quantileSketch](s S, ask Ask, result *summaryv1.Result) error {
	result.Stats = statsMessage(s.Stats())
	if len(ask.Below) > 0 {
		shares, err := s.Below(ask.Below)
		if err != nil {
			return err
		}
		result.Below = shareMessages(shares)
	}
	if len(ask.Quantiles) == 0 {
		return nil
	}
	estimates, err := s.Quantiles(ask.Quantiles)
	result.Quantiles = quantileMessages(estimates)
	return err
}

func statsKind(name string) *Kind {
	return adapter[stats.Sketch, *stats.Sketch]{
		name: name, empty: new(stats.Sketch), merge: stats.Merge,
		absorb: func(s *stats.Sketch, data []byte) error {
			var other stats.Sketch
			if err := other.UnmarshalBinary(data); err != nil {
				return err
			}
			return s.Absorb(&other)
		},
		add: func(s *stats.Sketch, rows []row) (err error) {
			for i := 0; i < len(rows) && err == nil; i++ {
				if r := &rows[i]; math.IsNaN(r.value) {
					err = s.AddRows(1)
				} else {
					err = s.AddNumbered(r.value, 1, r.at, r.number)
				}
			}
			return err
		},
		answer: func(s *stats.Sketch, _ Ask, result *summaryv1.Result) error {
			result.Stats = statsMessage(*s)
			return nil
		},
	}.kind()
}

func quantileMessages(estimates []quantile.Estimate) []*summaryv1.Quantile {
	messages := make([]*summaryv1.Quantile, len(estimates))
	for i, e := range estimates {
		messages[i] = &summaryv1.Quantile{Quantile: e.Quantile, Value: e.Value, Low: e.Low, High: e.High}
	}
	return messages
}

func shareMessages(shares []quantile.Share) []*summaryv1.Share {
	messages := make([]*summaryv1.Share, len(shares))
	for i, s := range shares {
		messages[i] = &summaryv1.Share{Value: s.Value, Share: s.Share, Low: s.Low, High: s.High}
	}
	return messages
}

func statsMessage(s stats.Sketch) *summaryv1.Stats {
	f, ok := s.Figures()
	if !ok {
		return nil
	}
	return &summaryv1.Stats{Sum: f.Sum, Min: f.Min, Max: f.Max, Mean: f.Mean, Variance: f.Variance, Last: f.Last}
}
