package cluster

import (
	"fmt"
	"slices"
	"sync"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/narrow"
	"github.com/summaryd/summaryd/summaries/quantile"
)

// searches finds the quantiles and shares of many sets of cells in shared rounds.
type searches struct {
	// all has each by its cells and its question. Those in waiting have not run.
	all     map[string]*search
	waiting []*search
}

type search struct {
	*narrow.Search
	number int
	// cells has the set's cells on each node that holds any, as Survey.cells.
	cells map[int][]uint32
	count uint64
	// shares are found in the first round.
	shares []quantile.Share

	// This round's intervals, those of any shares last, and each one's reports.
	intervals []*peerv1.Interval
	lock      sync.Mutex
	reports   [][]narrow.Report
}

// find returns what a search has found, or zeros until it has run.
func (s *searches) find(set *model.Remote, ask model.Ask) ([]quantile.Estimate, []quantile.Share) {
	cells := runsByNode(set.Locations)
	key := fmt.Sprint(cells, ask.Quantiles, ask.Below)
	one := s.all[key]
	if one == nil {
		figures, _ := set.Figures()
		one = &search{Search: narrow.NewSearch(set.Count(), figures.Min, figures.Max, ask.Quantiles), number: len(s.all), cells: cells, count: set.Count()}
		for _, value := range ask.Below {
			one.shares = append(one.shares, quantile.Share{Value: value})
		}
		s.all[key] = one
		s.waiting = append(s.waiting, one)
	}
	if estimates := one.Estimates(); estimates != nil {
		return estimates, one.shares
	}
	return make([]quantile.Estimate, len(ask.Quantiles)), one.shares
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

// run runs the searches that are waiting.
func (s *searches) run(r *read) error {
	open := s.waiting
	s.waiting = nil
	for first := true; ; first = false {
		if open = slices.DeleteFunc(open, func(one *search) bool { return !one.startRound(first) }); len(open) == 0 {
			return nil
		}
		if err := r.fullRound(func(node int, h *holder) error { return h.survey(node, open, first) }); err != nil {
			return err
		}
		for _, one := range open {
			if err := one.endRound(); err != nil {
				return fault.New(fault.Internal, "the nodes' reports do not add up: %w", err)
			}
		}
	}
}

// startRound reports whether the search needs another.
func (s *search) startRound(first bool) bool {
	s.intervals = nil
	for _, interval := range s.Open() {
		s.intervals = append(s.intervals, &peerv1.Interval{Low: interval.Low, High: interval.High})
	}
	if first {
		for _, share := range s.shares {
			s.intervals = append(s.intervals, &peerv1.Interval{Low: share.Value, High: share.Value})
		}
	}
	s.reports = make([][]narrow.Report, len(s.intervals))
	return len(s.intervals) > 0
}

func (s *search) endRound() error {
	narrowing := len(s.Open())
	for i, reports := range s.reports[narrowing:] {
		var under uint64
		for _, report := range reports {
			under += report.BelowLow + report.AtLow
		}
		share := float64(under) / float64(s.count)
		s.shares[i] = quantile.Share{Value: s.shares[i].Value, Share: share, Low: share, High: share}
	}
	return s.Advance(s.reports[:narrowing])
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
