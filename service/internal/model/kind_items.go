package model

import (
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/summaries/cms"
	"github.com/summaryd/summaryd/summaries/distinct"
	"github.com/summaryd/summaryd/summaries/hybrid"
	"github.com/summaryd/summaryd/summaries/spacesaving"
	"github.com/summaryd/summaryd/summaries/topn"
)

func init() {
	register("cms", cmsKind)
	register("spacesaving", spaceSavingKind)
	register("hybrid", hybridKind)
	register("distinct", distinctKind)
}

func cmsKind(spec *summaryv1.Spec) (*Kind, error) {
	given := spec.GetCms()
	options := cms.Options{Counters: int(given.GetCounters()), Error: given.GetError(), Confidence: given.GetConfidence()}
	empty, err := cms.New(options)
	return topKind("cms", empty, cms.Merge, func(s *cms.Sketch) bool { return s.Options() == options }), err
}

func spaceSavingKind(spec *summaryv1.Spec) (*Kind, error) {
	options := spacesaving.Options{Counters: int(spec.GetSpacesaving().GetCounters())}
	empty, err := spacesaving.New(options)
	return topKind("spacesaving", empty, spacesaving.Merge, func(s *spacesaving.Sketch) bool { return s.Options() == options }), err
}

func hybridKind(spec *summaryv1.Spec) (*Kind, error) {
	given := spec.GetHybrid()
	options := hybrid.Options{Counters: int(given.GetCounters()), Width: int(given.GetWidth()), Depth: int(given.GetDepth())}
	empty, err := hybrid.New(options)
	return topKind("hybrid", empty, hybrid.Merge, func(s *hybrid.Sketch) bool { return s.Options() == options }), err
}

// topKind adapts a library of top lists, whose cells stage their rows.
func topKind[T any, S topSketch[T]](name string, empty S, merge func(...S) (S, error), fits func(S) bool) *Kind {
	return adapter[staged[T, S], *staged[T, S]]{
		name: name, empty: emptyStaged(empty), add: (*staged[T, S]).add,
		fits: func(s *staged[T, S]) bool { return fits(s.sketch) },
		merge: func(inputs ...*staged[T, S]) (*staged[T, S], error) {
			sketches := make([]S, len(inputs))
			for i, input := range inputs {
				sketches[i] = input.whole()
			}
			merged, err := merge(sketches...)
			if err != nil {
				return nil, err
			}
			return newStaged(merged), nil
		},
		answer: func(s *staged[T, S], ask Ask, result *summaryv1.Result) error {
			return answerTop(s.whole(), ask, result)
		},
	}.kind()
}

func distinctKind(*summaryv1.Spec) (*Kind, error) {
	return adapter[distinct.Sketch, *distinct.Sketch]{
		name: "distinct", empty: new(distinct.Sketch), merge: distinct.Merge,
		add: func(s *distinct.Sketch, rows []row) (err error) {
			for i := 0; i < len(rows) && err == nil; i++ {
				err = s.Add(rows[i].item)
			}
			return err
		},
		answer: func(s *distinct.Sketch, _ Ask, result *summaryv1.Result) error {
			if s.Count() > 0 {
				result.Distinct = &summaryv1.Distinct{Estimate: s.Estimate()}
			}
			return nil
		},
	}.kind(), nil
}

func answerTop[T any, S topSketch[T]](s S, ask Ask, result *summaryv1.Result) error {
	if sketch, isHybrid := Sketch(s).(*hybrid.Sketch); isHybrid {
		result.Reliability = new(sketch.Reliability())
	}
	list := s.Top(ask.Top)
	result.UnlistedHigh = &list.UnlistedHigh
	for _, item := range list.Items {
		result.Top = append(result.Top, itemMessage(item))
	}
	for _, text := range ask.CountOf {
		item := s.Frequency(text)
		item.Certain = item.Low > 0 && item.Low >= list.UnlistedHigh
		result.Frequencies = append(result.Frequencies, itemMessage(item))
	}
	return nil
}

func itemMessage(item topn.Item) *summaryv1.ItemCount {
	return &summaryv1.ItemCount{Item: item.Item, Estimate: item.Estimate, Low: item.Low, High: item.High, Certain: item.Certain}
}
