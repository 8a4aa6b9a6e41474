package cluster

import (
	"slices"
	"sync"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/narrow"
	"github.com/summaryd/summaryd/summaries/quantile"
)

// searches finds the quantiles of many sets of cells in shared rounds.
type searches struct {
	all []*search
	// Once done, quantiles hands out the results in the order in which they were asked for.
	done bool
	next int
}

type search struct {
	*narrow.Search
	number int
	// cells has the set's cells on each node that holds any, as Survey.cells.
	cells map[int][]uint32

	// This round's intervals, and each one's reports.
	intervals []*peerv1.Interval
	lock      sync.Mutex
	reports   [][]narrow.Report
}

func (s *searches) quantiles(set *model.Remote, qs []float64) []quantile.Estimate {
	if s.done {
		s.next++
		return s.all[s.next-1].Estimates()
	}
	figures, _ := set.Figures()
	s.all = append(s.all, &search{
		Search: narrow.NewSearch(set.Count(), figures.Min, figures.Max, qs), number: len(s.all), cells: runsByNode(set.Locations),
	})
	return make([]quantile.Estimate, len(qs))
}

func runsByNode(places []model.Location) map[int][]uint32 {
	byNode := map[int][]uint32{}
	for _, place := range places {
		runs, cell := byNode[place.Node], uint32(place.Cell)
		if n := len(runs); n > 0 && runs[n-2]+runs[n-1] == cell {
			runs[n-1]++
		} else {
			byNode[place.Node] = append(runs, cell, 1)
		}
	}
	return byNode
}

func (s *searches) run(r *read) error {
	open := slices.Clone(s.all)
	for first := true; ; first = false {
		if open = slices.DeleteFunc(open, func(one *search) bool { return !one.startRound() }); len(open) == 0 {
			s.done = true
			return nil
		}
		if err := r.fullRound(func(node int, h *holder) error { return h.survey(node, open, first) }); err != nil {
			return err
		}
		for _, one := range open {
			if err := one.Advance(one.reports); err != nil {
				return fault.New(fault.Internal, "the nodes' reports do not add up: %w", err)
			}
		}
	}
}

// startRound reports whether the search needs another.
func (s *search) startRound() bool {
	s.intervals = nil
	for _, interval := range s.Open() {
		s.intervals = append(s.intervals, &peerv1.Interval{Low: interval.Low, High: interval.High})
	}
	s.reports = make([][]narrow.Report, len(s.intervals))
	return len(s.intervals) > 0
}

// survey asks a node about every open search that it has cells of.
func (h *holder) survey(node int, open []*search, first bool) error {
	open = slices.DeleteFunc(slices.Clone(open), func(s *search) bool { return s.cells[node] == nil })
	if len(open) == 0 {
		return nil
	}
	requests := make([]*peerv1.ReadRequest, len(open))
	for i, s := range open {
		survey := &peerv1.Survey{Set: uint32(s.number), Intervals: s.intervals}
		if first {
			survey.Cells = s.cells[node]
		}
		requests[i] = &peerv1.ReadRequest{Step: &peerv1.ReadRequest_Survey{Survey: survey}}
	}
	return h.call(requests, func(i int, response *peerv1.ReadResponse) error {
		return open[i].addReports(response.GetSurveyed().GetReports())
	})
}

func (s *search) addReports(reports []*peerv1.Report) error {
	if len(reports) != len(s.intervals) {
		return errOutOfTurn
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	for i, r := range reports {
		s.reports[i] = append(s.reports[i], narrow.Report{
			BelowLow: r.GetBelowLow(), AtLow: r.GetAtLow(), BelowHigh: r.GetBelowHigh(), AtHigh: r.GetAtHigh(),
			Samples: r.GetSamples(), Slack: r.GetSlack(),
		})
	}
	return nil
}
