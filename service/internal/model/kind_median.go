package model

import (
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/summaries/median"
	"github.com/summaryd/summaryd/summaries/quantile"
)

// medianAccuracy is fixed, since no spec records it and stored cells must fit.
const medianAccuracy = 0.01

func init() { register("median", medianKind) }

func medianKind(spec *summaryv1.Spec) (*Kind, error) {
	if rate := spec.GetMedian().LearningRate; rate != nil {
		return runningMedianKind(median.Options{LearningRate: *rate})
	}
	return boundedMedianKind()
}

func boundedMedianKind() (*Kind, error) {
	a, err := quantileAdapter(quantile.Options{Accuracy: medianAccuracy})
	a.name = "median"
	a.answer = answerBoundedMedian
	return a.kind(), err
}

func answerBoundedMedian(s *quantile.Sketch, _ Ask, result *summaryv1.Result) error {
	estimates, err := s.Quantiles([]float64{0.5})
	if len(estimates) == 0 {
		return err
	}
	middle := estimates[0]
	result.Median = &summaryv1.Median{
		Estimate: middle.Value, Low: &middle.Low, High: &middle.High,
		Current: statsMessage(s.Stats()).GetLast(),
		// A balance of 1 says that the estimate has settled.
		Balance: 1,
	}
	return nil
}

func runningMedianKind(options median.Options) (*Kind, error) {
	empty, err := median.New(options)
	return adapter[median.Sketch, *median.Sketch]{
		name: "median", empty: empty, merge: median.Merge,
		fits: func(s *median.Sketch) bool { return s.Options() == options },
		add: func(s *median.Sketch, rows []row) (err error) {
			for i := 0; i < len(rows) && err == nil; i++ {
				err = s.Add(rows[i].value)
			}
			return err
		},
		answer: func(s *median.Sketch, _ Ask, result *summaryv1.Result) error {
			if r, ok := s.Result(); ok {
				result.Median = &summaryv1.Median{Estimate: r.Estimate, Current: r.Current, Balance: r.Balance}
			}
			return nil
		},
	}.kind(), err
}
