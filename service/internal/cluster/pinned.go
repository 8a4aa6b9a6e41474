package cluster

import (
	"context"
	"io"
	"slices"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/chunks"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/query"
)

var errBadStep = fault.New(fault.InvalidRequest, "the step does not fit the pinned view")

// pinnedView is a node's side of one read. It is also the link to a coordinator's own node.
type pinnedView struct {
	ctx    context.Context
	server *Server

	model.Holding
	filter model.Filter
	// sketches holds those of an exact summary, in the order of their heads.
	sketches []model.Sketch
	// sets holds the sorted runs of each set that has been surveyed.
	sets map[uint32][][]float64
}

func (p *pinnedView) serve(receive func() (*peerv1.ReadRequest, error), send func(*peerv1.ReadResponse) error) error {
	for {
		request, err := receive()
		if err == nil {
			err = p.reply(request, send)
		}
		if err != nil {
			return err
		}
	}
}

func (p *pinnedView) reply(request *peerv1.ReadRequest, send func(*peerv1.ReadResponse) error) error {
	if fetch := request.GetFetch(); fetch != nil && p.Spec != nil {
		parts := make([]model.Part, len(fetch.GetPieces()))
		for i, wanted := range fetch.GetPieces() {
			part, err := p.part(wanted.GetOrigin())
			if err != nil {
				return err
			}
			parts[i] = part
			parts[i].Cells = part.Select(spansOf(wanted.GetSlots())).Since(wanted.GetSince())
		}
		return p.sendSnapshot(p.Spec, parts, send)
	}
	response, err := p.step(request)
	if err != nil {
		return err
	}
	if err := send(response); err != nil || !response.GetPinned().GetHeads() {
		return err
	}
	return p.sendSnapshot(p.Spec.Heads(), p.headParts(), send)
}

// step answers any request but a fetch.
func (p *pinnedView) step(request *peerv1.ReadRequest) (*peerv1.ReadResponse, error) {
	switch {
	case p.Spec == nil && request.GetPin() != nil:
		pinned, err := p.pin(request.GetPin())
		return &peerv1.ReadResponse{Node: p.server.introduce(p.ctx, request), Reply: &peerv1.ReadResponse_Pinned{Pinned: pinned}}, err
	case request.GetList() != nil:
		listed, err := p.server.source.Listed(request.GetList())
		return &peerv1.ReadResponse{Node: p.server.introduce(p.ctx, request), Reply: &peerv1.ReadResponse_Listed{Listed: listed}}, err
	case p.Spec != nil && request.GetSurvey() != nil:
		surveyed, err := p.survey(request.GetSurvey())
		return &peerv1.ReadResponse{Reply: &peerv1.ReadResponse_Surveyed{Surveyed: surveyed}}, err
	case p.Spec != nil && request.GetWeigh() != nil:
		weighed, err := p.weigh(request.GetWeigh())
		return &peerv1.ReadResponse{Reply: &peerv1.ReadResponse_Weighed{Weighed: weighed}}, err
	case p.Spec != nil && request.GetFetchMarks() != nil:
		return &peerv1.ReadResponse{Reply: &peerv1.ReadResponse_Marks{Marks: p.fetchMarks(request.GetFetchMarks())}}, nil
	default:
		return nil, errBadStep
	}
}

func (p *pinnedView) call(requests []*peerv1.ReadRequest, take func(int, *peerv1.ReadResponse) error) error {
	for i, request := range requests {
		response, err := p.step(request)
		if err == nil {
			err = take(i, response)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pinnedView) fetch(pieces []piece) func() (model.Part, error) {
	return func() (model.Part, error) {
		wanted := pieces[0]
		pieces = pieces[1:]
		part, err := p.part(wanted.origin[:])
		if err == nil {
			part.Cells = part.Select(wanted.slots)
		}
		return part, err
	}
}

func (p *pinnedView) heads(int) func() (model.Part, error) { return oneByOne(p.headParts()) }

func (p *pinnedView) bytesReceived() int { return 0 }

func oneByOne(parts []model.Part) func() (model.Part, error) {
	return func() (model.Part, error) {
		part := parts[0]
		parts = parts[1:]
		return part, nil
	}
}

func (p *pinnedView) pin(pin *peerv1.Pin) (*peerv1.Pinned, error) {
	marks, err := model.MarksOf(pin.GetMarks()...)
	if err != nil {
		return nil, errBadStep
	}
	p.Holding, err = model.Afford(p.ctx, func() (model.Holding, error) {
		return p.server.source.Hold(p.ctx, pin, func(spec *model.Spec) model.Filter {
			p.filter = filterOf(spec, pin).Applying(marks)
			p.filter.AmongCopies = true
			return p.filter
		})
	})
	if p.Spec == nil || err != nil {
		return &peerv1.Pinned{}, err
	}
	p.Marks = p.Marks.With(marks)
	slices.SortFunc(p.Parts, func(a, b model.Part) int { return a.Origin.Compare(b.Origin) })
	pinned := describe(p.Holding)
	if pin.GetQuestion() != nil {
		for i := range p.Parts {
			p.Parts[i].Places = nil // No answer needs them.
		}
		pinned.Heads = p.Spec.Kind.Has(model.KeepsValues) && len(p.Parts) > 0
	}
	return pinned, nil
}

func (p *pinnedView) part(stored []byte) (model.Part, error) {
	origin, err := model.OriginOf(stored)
	i, found := slices.BinarySearchFunc(p.Parts, origin, comparePart)
	if err != nil || !found {
		return model.Part{}, errBadStep
	}
	return p.Parts[i], nil
}

// headParts returns the parts without their values. Reading them numbers their cells for surveys.
func (p *pinnedView) headParts() []model.Part {
	p.sets = map[uint32][][]float64{}
	heads := slices.Clone(p.Parts)
	for i, part := range p.Parts {
		heads[i].Cells = func(ctx context.Context, yield func(model.Cell) error) error {
			return part.Cells(ctx, func(cell model.Cell) error {
				p.sketches = append(p.sketches, cell.Sketch)
				return yield(cell.Head())
			})
		}
	}
	return heads
}

// filterOf passes nothing for a question that does not suit the spec. The coordinator will find why itself.
func filterOf(spec *model.Spec, pin *peerv1.Pin) model.Filter {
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
	case *peerv1.Pin_Erase:
		plan, err = query.NewErase(spec, question.Erase, pin.GetNowUnixMs())
	default:
		if pin.GetNoCells() {
			return model.OnlyTotals
		}
		return model.Everything
	}
	if err != nil {
		return model.Filter{}
	}
	return plan.Cells()
}

func (p *pinnedView) sendSnapshot(spec *model.Spec, parts []model.Part, send func(*peerv1.ReadResponse) error) error {
	account := budget.Of(p.ctx)
	if err := account.Take(chunks.SendBytes); err != nil {
		return err
	}
	defer account.Give(chunks.SendBytes)
	sendChunk := func(chunk []byte) error {
		return send(&peerv1.ReadResponse{Reply: &peerv1.ReadResponse_Chunk{Chunk: chunk}})
	}
	if err := chunks.Send(sendChunk, func(w io.Writer) error {
		return model.WriteSnapshot(p.ctx, w, model.Holding{Spec: spec, Parts: parts}.View())
	}); err != nil {
		return err
	}
	return sendChunk(nil)
}
