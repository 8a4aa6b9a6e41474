package cluster

import (
	"bytes"
	"context"
	"io"
	"slices"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/chunks"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/narrow"
	"github.com/summaryd/summaryd/service/internal/query"
)

var errBadStep = fault.New(fault.InvalidRequest, "the step does not fit the pinned view")

// pinnedView is a node's side of one read.
type pinnedView struct {
	ctx    context.Context
	server *Server
	send   func(*peerv1.ReadResponse) error

	view *model.View
	// heads holds the view's sketches in the order in which their heads were sent.
	heads []model.Sketch
	// sets holds the sorted runs of each set that has been surveyed.
	sets map[uint32][][]float64
}

func (p *pinnedView) serve(receive func() (*peerv1.ReadRequest, error)) error {
	for first := true; ; first = false {
		request, err := receive()
		switch {
		case err != nil:
		case first && request.GetPin() != nil:
			err = p.pin(request.GetPin(), p.server.introduce(p.ctx, request))
		case first && request.GetList() != nil:
			err = p.list(request.GetList(), p.server.introduce(p.ctx, request))
		case p.view != nil && request.GetFetch() != nil:
			err = p.fetch(request.GetFetch())
		case p.view != nil && request.GetSurvey() != nil:
			err = p.survey(request.GetSurvey())
		default:
			err = errBadStep
		}
		if err != nil {
			return err
		}
	}
}

func (p *pinnedView) pin(pin *peerv1.Pin, self *peerv1.Node) error {
	pinned, err := p.hold(pin)
	if err != nil {
		return err
	}
	if err := p.send(&peerv1.ReadResponse{Node: self, Reply: &peerv1.ReadResponse_Pinned{Pinned: pinned}}); err != nil || !pinned.Heads {
		return err
	}
	p.sets = map[uint32][][]float64{}
	for _, part := range p.view.Parts {
		for _, cell := range part.Cells {
			p.heads = append(p.heads, cell.Sketch)
		}
	}
	return p.sendSnapshot(p.view.Heads())
}

func (p *pinnedView) hold(pin *peerv1.Pin) (*peerv1.Pinned, error) {
	pinned := &peerv1.Pinned{}
	spec, err := p.server.source.Spec(pin)
	if fault.ReasonOf(err) == fault.SummaryNotFound {
		return pinned, nil
	}
	if err != nil {
		return nil, err
	}
	pinned.Spec = spec.Proto()
	// A question that does not suit the spec pins nothing. The coordinator will find why itself.
	if filter, unsuited := filterOf(spec, pin); unsuited == nil {
		if p.view, err = p.server.source.View(p.ctx, pin, spec, filter); err != nil {
			return nil, err
		}
		if pin.GetQuestion() != nil {
			for i := range p.view.Parts {
				p.view.Parts[i].Places = nil // No answer needs them.
			}
		}
		pinned.Origins, pinned.Heads = describe(p.view), pin.GetQuestion() != nil && spec.Kind.Has(model.KeepsValues)
	}
	return pinned, nil
}

func filterOf(spec *model.Spec, pin *peerv1.Pin) (model.Filter, error) {
	var (
		plan interface{ Cells() model.Filter }
		err  error
	)
	switch question := pin.GetQuestion().(type) {
	case *peerv1.Pin_Query:
		plan, err = query.New(spec, question.Query, pin.GetNowUnixMs())
	case *peerv1.Pin_Series:
		plan, err = query.NewSeries(spec, question.Series, pin.GetNowUnixMs())
	case *peerv1.Pin_Outliers:
		plan, err = query.NewOutliers(spec, question.Outliers, pin.GetNowUnixMs())
	default:
		if pin.GetNoCells() {
			return model.Filter{}, nil
		}
		return model.Everything, nil
	}
	if err != nil {
		return model.Filter{}, err
	}
	return plan.Cells(), nil
}

func describe(view *model.View) (origins []*peerv1.PinnedOrigin) {
	for _, part := range view.Parts {
		origins = append(origins, describePart(part, part.Size()))
	}
	return origins
}

func describePart(part model.Part, size model.Size) *peerv1.PinnedOrigin {
	return &peerv1.PinnedOrigin{
		Contribution: part.Proto(size.Cells), FirstBucket: part.Span.From, EndBucket: part.Span.To,
		Weight: size.Weight, MemoryBytes: uint64(size.Bytes),
	}
}

func (p *pinnedView) fetch(request *peerv1.Fetch) error {
	wanted := &model.View{Spec: p.view.Spec}
	for _, part := range p.view.Parts {
		if slices.ContainsFunc(request.GetOrigins(), func(origin []byte) bool { return bytes.Equal(origin, part.Origin[:]) }) {
			wanted.Parts = append(wanted.Parts, part)
		}
	}
	return p.sendSnapshot(wanted)
}

func (p *pinnedView) sendSnapshot(view *model.View) error {
	sendChunk := func(chunk []byte) error {
		return p.send(&peerv1.ReadResponse{Reply: &peerv1.ReadResponse_Chunk{Chunk: chunk}})
	}
	if err := chunks.Send(sendChunk, func(w io.Writer) error { return model.WriteSnapshot(w, view) }); err != nil {
		return err
	}
	return sendChunk(nil)
}

func (p *pinnedView) survey(request *peerv1.Survey) error {
	if len(request.GetCells()) > 0 {
		if err := p.gather(request.GetSet(), request.GetCells()); err != nil {
			return err
		}
	}
	runs, known := p.sets[request.GetSet()]
	if !known {
		return errBadStep
	}
	surveyed := &peerv1.Surveyed{}
	for _, interval := range request.GetIntervals() {
		if !(interval.GetLow() <= interval.GetHigh()) {
			return errBadStep
		}
		r := narrow.Survey(runs, narrow.Interval{Low: interval.GetLow(), High: interval.GetHigh()})
		surveyed.Reports = append(surveyed.Reports, &peerv1.Report{
			BelowLow: r.BelowLow, AtLow: r.AtLow, BelowHigh: r.BelowHigh, AtHigh: r.AtHigh, Samples: r.Samples, Slack: r.Slack,
		})
	}
	return p.send(&peerv1.ReadResponse{Reply: &peerv1.ReadResponse_Surveyed{Surveyed: surveyed}})
}

func (p *pinnedView) gather(set uint32, cells []uint32) error {
	var sketches []model.Sketch
	for pair := range slices.Chunk(cells, 2) {
		if len(pair) < 2 || int(pair[0])+int(pair[1]) > len(p.heads) || len(sketches)+int(pair[1]) > len(p.heads) {
			return errBadStep
		}
		sketches = append(sketches, p.heads[pair[0]:][:pair[1]]...)
	}
	if len(sketches) == 0 {
		return errBadStep
	}
	merged, err := p.view.Spec.Kind.Merge(sketches)
	if err == nil {
		p.sets[set] = model.SortedRuns(merged)
	}
	return err
}
