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

	spec  *model.Spec
	parts []model.Part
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
	if fetch := request.GetFetch(); fetch != nil && p.spec != nil {
		wanted := map[string]bool{}
		for _, origin := range fetch.GetOrigins() {
			wanted[string(origin)] = true
		}
		return p.sendSnapshot(p.spec, p.partsOf(func(origin model.Origin) bool { return wanted[string(origin[:])] }), send)
	}
	response, err := p.step(request)
	if err != nil {
		return err
	}
	if err := send(response); err != nil || !response.GetPinned().GetHeads() {
		return err
	}
	return p.sendSnapshot(p.spec.Heads(), p.headParts(), send)
}

// step answers any request but a fetch.
func (p *pinnedView) step(request *peerv1.ReadRequest) (*peerv1.ReadResponse, error) {
	switch {
	case p.spec == nil && request.GetPin() != nil:
		pinned, err := p.pin(request.GetPin())
		return &peerv1.ReadResponse{Node: p.server.introduce(p.ctx, request), Reply: &peerv1.ReadResponse_Pinned{Pinned: pinned}}, err
	case request.GetList() != nil:
		listed, err := p.server.source.Listed(request.GetList())
		return &peerv1.ReadResponse{Node: p.server.introduce(p.ctx, request), Reply: &peerv1.ReadResponse_Listed{Listed: listed}}, err
	case p.spec != nil && request.GetSurvey() != nil:
		surveyed, err := p.survey(request.GetSurvey())
		return &peerv1.ReadResponse{Reply: &peerv1.ReadResponse_Surveyed{Surveyed: surveyed}}, err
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

func (p *pinnedView) fetch(origins []model.Origin) func() (model.Part, error) {
	return oneByOne(p.partsOf(func(origin model.Origin) bool {
		_, found := slices.BinarySearchFunc(origins, origin, model.Origin.Compare)
		return found
	}))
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

func (p *pinnedView) pin(pin *peerv1.Pin) (_ *peerv1.Pinned, err error) {
	p.parts, err = model.Afford(p.ctx, func() (parts []model.Part, err error) {
		p.spec, parts, err = p.server.source.Hold(p.ctx, pin, func(spec *model.Spec) model.Filter { return filterOf(spec, pin) })
		return parts, err
	})
	if p.spec == nil || err != nil {
		return &peerv1.Pinned{}, err
	}
	slices.SortFunc(p.parts, func(a, b model.Part) int { return a.Origin.Compare(b.Origin) })
	pinned := &peerv1.Pinned{Spec: p.spec.Proto(), Origins: describe(p.parts)}
	if pin.GetQuestion() != nil {
		for i := range p.parts {
			p.parts[i].Places = nil // No answer needs them.
		}
		pinned.Heads = p.spec.Kind.Has(model.KeepsValues) && len(p.parts) > 0
	}
	return pinned, nil
}

func (p *pinnedView) partsOf(wanted func(model.Origin) bool) []model.Part {
	return slices.DeleteFunc(slices.Clone(p.parts), func(part model.Part) bool { return !wanted(part.Origin) })
}

// headParts returns the parts without their values. Reading them numbers their cells for surveys.
func (p *pinnedView) headParts() []model.Part {
	p.sets = map[uint32][][]float64{}
	heads := slices.Clone(p.parts)
	for i, part := range p.parts {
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
	default:
		if pin.GetNoCells() {
			return model.Filter{}
		}
		return model.Everything
	}
	if err != nil {
		return model.Filter{}
	}
	return plan.Cells()
}

func describe(parts []model.Part) (origins []*peerv1.PinnedOrigin) {
	for _, part := range parts {
		origins = append(origins, &peerv1.PinnedOrigin{
			Contribution: part.Proto(part.Size.Cells), FirstBucket: part.Span.From, EndBucket: part.Span.To,
			Weight: part.Size.Weight, MemoryBytes: uint64(part.Size.Bytes), DiskBytes: uint64(part.Size.DiskBytes),
		})
	}
	return origins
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
	if err := chunks.Send(sendChunk, func(w io.Writer) error { return model.WriteSnapshot(p.ctx, w, model.ViewOf(spec, parts)) }); err != nil {
		return err
	}
	return sendChunk(nil)
}
