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
	return adapter[cms.Sketch, *cms.Sketch]{
		name: "cms", empty: empty, merge: cms.Merge,
		fits: func(s *cms.Sketch) bool { return s.Options() == options },
		add:  addItems[*cms.Sketch], answer: answerTop[*cms.Sketch],
	}.kind(), err
}

func spaceSavingKind(spec *summaryv1.Spec) (*Kind, error) {
	options := spacesaving.Options{Counters: int(spec.GetSpacesaving().GetCounters())}
	empty, err := spacesaving.New(options)
	return adapter[spacesaving.Sketch, *spacesaving.Sketch]{
		name: "spacesaving", empty: empty, merge: spacesaving.Merge,
		fits: func(s *spacesaving.Sketch) bool { return s.Options() == options },
		add:  addItems[*spacesaving.Sketch], answer: answerTop[*spacesaving.Sketch],
	}.kind(), err
}

func hybridKind(spec *summaryv1.Spec) (*Kind, error) {
	given := spec.GetHybrid()
	options := hybrid.Options{Counters: int(given.GetCounters()), Width: int(given.GetWidth()), Depth: int(given.GetDepth())}
	empty, err := hybrid.New(options)
	return adapter[hybrid.Sketch, *hybrid.Sketch]{
		name: "hybrid", empty: empty, merge: hybrid.Merge,
		fits:      func(s *hybrid.Sketch) bool { return s.Options() == options },
		addToEach: addHybridItems,
		answer: func(s *hybrid.Sketch, ask Ask, result *summaryv1.Result) error {
			result.Reliability = new(s.Reliability())
			return answerTop(s, ask, result)
		},
	}.kind(), err
}

func addHybridItems(sketches []Sketch, batch *Batch, from, to int, version uint64) (err error) {
	if len(sketches) == 1 {
		return addItems(sketches[0].(*hybrid.Sketch), batch, from, to, version)
	}
	levels := appendAs(make([]*hybrid.Sketch, 0, MaxLevels), sketches)
	for row := from; row < to && err == nil; row++ {
		err = hybrid.AddToEach(levels, batch.items.at(row), batch.weight(row))
	}
	return err
}

func distinctKind(*summaryv1.Spec) (*Kind, error) {
	return adapter[distinct.Sketch, *distinct.Sketch]{
		name: "distinct", empty: new(distinct.Sketch), merge: distinct.Merge,
		add: func(s *distinct.Sketch, batch *Batch, from, to int, _ uint64) (err error) {
			for row := from; row < to && err == nil; row++ {
				err = s.Add(batch.items.at(row))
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

type topSketch interface {
	Add(item string, weight uint64) error
	Top(n int) topn.List
	Frequency(item string) topn.Item
}

func addItems[S topSketch](s S, batch *Batch, from, to int, _ uint64) (err error) {
	for row := from; row < to && err == nil; row++ {
		err = s.Add(batch.items.at(row), batch.weight(row))
	}
	return err
}

func answerTop[S topSketch](s S, ask Ask, result *summaryv1.Result) error {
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
