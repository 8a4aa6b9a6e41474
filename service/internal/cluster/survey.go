package cluster

import (
	"slices"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/narrow"
)

func (p *pinnedView) survey(request *peerv1.Survey) (*peerv1.Surveyed, error) {
	if len(request.GetCells()) > 0 {
		if err := p.gather(request.GetSet(), request.GetCells()); err != nil {
			return nil, err
		}
	}
	runs, known := p.sets[request.GetSet()]
	if !known {
		return nil, errBadStep
	}
	surveyed := &peerv1.Surveyed{}
	for _, interval := range request.GetIntervals() {
		if !(interval.GetLow() <= interval.GetHigh()) {
			return nil, errBadStep
		}
		r := narrow.Survey(runs, narrow.Interval{Low: interval.GetLow(), High: interval.GetHigh()})
		surveyed.Reports = append(surveyed.Reports, &peerv1.Report{
			BelowLow: r.BelowLow, AtLow: r.AtLow, BelowHigh: r.BelowHigh, AtHigh: r.AtHigh, Samples: r.Samples, Slack: r.Slack,
		})
	}
	return surveyed, nil
}

func (p *pinnedView) gather(set uint32, cells []uint32) error {
	var sketches []model.Sketch
	for pair := range slices.Chunk(cells, 2) {
		if len(pair) < 2 || int(pair[0])+int(pair[1]) > len(p.sketches) || len(sketches)+int(pair[1]) > len(p.sketches) {
			return errBadStep
		}
		sketches = append(sketches, p.sketches[pair[0]:][:pair[1]]...)
	}
	if len(sketches) == 0 {
		return errBadStep
	}
	merged, err := p.Spec.Kind.Merge(sketches)
	if err == nil {
		p.sets[set] = model.SortedRuns(merged)
	}
	return err
}
