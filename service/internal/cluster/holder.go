package cluster

import (
	"context"
	"errors"
	"slices"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/model"
)

var errOutOfTurn = errors.New("its reply does not fit the request")

// link is a coordinator's way to one node for one read: a stream to a peer, or calls to its own pinnedView.
type link interface {
	// call sends some requests, and passes each reply to take.
	call(requests []*peerv1.ReadRequest, take func(int, *peerv1.ReadResponse) error) error
	// fetch asks for some pinned origins, and returns a function that gives one after the other.
	fetch(origins []model.Origin) (next func() (model.Part, error))
	// heads is fetch for the heads that follow a reply to a pin.
	heads(origins int) (next func() (model.Part, error))
	bytesReceived() int
}

// holder is one node in a read, and what it has pinned.
type holder struct {
	member
	link
	// namePeersTo, if set, asks the node for its neighbours.
	namePeersTo string
	neighbours  map[string]string

	// spec is nil if the node has no such summary.
	spec *model.Spec
	// parts have neither places nor cells. heads has the heads of each, if they came.
	parts []model.Part
	heads [][]model.Cell
	// assigned holds the origins that are to be read from this node.
	assigned []model.Origin
}

// newHolder returns a holder whose link lasts as long as the context.
func (c *Cluster) newHolder(ctx context.Context, m member) *holder {
	if m.address == "" {
		return &holder{member: m, link: &pinnedView{ctx: ctx, server: c.server}}
	}
	return &holder{member: m, link: newStream(ctx, m, c.config.Accept)}
}

// open sends the first request, notes who answers, and returns the reply.
func (h *holder) open(request *peerv1.ReadRequest) (reply *peerv1.ReadResponse, err error) {
	request.NamePeersTo = h.namePeersTo
	err = h.call([]*peerv1.ReadRequest{request}, func(_ int, response *peerv1.ReadResponse) error {
		node := response.GetNode()
		h.identity = identity{node.GetId(), node.GetProcessId()}
		h.neighbours = node.GetPeers()
		reply = response
		return checkProtocol(node.GetProtocol())
	})
	return reply, err
}

func (h *holder) pin(ctx context.Context, pin *peerv1.Pin) error {
	pin = &peerv1.Pin{Name: pin.GetName(), NowUnixMs: pin.GetNowUnixMs(), Question: pin.GetQuestion(), NoCells: pin.GetNoCells(), Share: h.share}
	response, err := h.open(&peerv1.ReadRequest{Step: &peerv1.ReadRequest_Pin{Pin: pin}})
	pinned := response.GetPinned()
	switch {
	case err != nil:
		return err
	case pinned == nil:
		return errOutOfTurn
	case pinned.GetSpec() == nil:
		return nil
	}
	if err := h.readOrigins(pinned.GetSpec(), pinned.GetOrigins()); err != nil || !pinned.GetHeads() {
		return err
	}
	// headBytes is about the memory of a head and its stand-in.
	const headBytes = 384
	account := budget.Of(ctx)
	next := h.link.heads(len(h.parts))
	h.heads = make([][]model.Cell, len(h.parts))
	for i := range h.parts {
		part, err := h.expect(next, h.parts[i])
		if err == nil {
			err = part.Cells(ctx, func(cell model.Cell) error {
				h.heads[i] = append(h.heads[i], cell)
				return account.Take(headBytes + len(cell.Labels))
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h *holder) readOrigins(spec *summaryv1.Spec, origins []*peerv1.PinnedOrigin) (err error) {
	if h.spec, err = model.NewSpec(spec); err != nil {
		return err
	}
	for _, origin := range origins {
		part := model.Part{
			Span: model.Span{From: origin.GetFirstBucket(), To: origin.GetEndBucket()},
			Size: model.Size{
				Cells: int(origin.GetContribution().GetCells()), Weight: origin.GetWeight(),
				Bytes: int(origin.GetMemoryBytes()), DiskBytes: int(origin.GetDiskBytes()),
			},
		}
		if part.History, err = model.HistoryOf(origin.GetContribution()); err != nil {
			return err
		}
		h.parts = append(h.parts, part)
	}
	return nil
}

func (h *holder) has(origin model.Origin) bool {
	_, found := slices.BinarySearchFunc(h.assigned, origin, model.Origin.Compare)
	return found
}

func (h *holder) assignedParts() []model.Part {
	return slices.DeleteFunc(slices.Clone(h.parts), func(part model.Part) bool { return !h.has(part.Origin) })
}

// expect adds places and cells to a pinned part, which must be the one that comes next.
func (h *holder) expect(next func() (model.Part, error), pinned model.Part) (model.Part, error) {
	part, err := next()
	if err == nil && (part.Origin != pinned.Origin || part.Version != pinned.Version) {
		err = errOutOfTurn
	}
	pinned.Places, pinned.Cells = part.Places, part.Cells
	return pinned, err
}

// fetch returns the view of every holder's assigned origins. The nodes send their cells as it is read.
func (r *read) fetch() *model.View {
	r.rounds++
	var pinned []model.Part
	readers := map[model.Origin]func(model.Part) (model.Part, error){}
	for _, h := range r.holders {
		if len(h.assigned) == 0 {
			continue
		}
		next := h.fetch(h.assigned)
		pinned = append(pinned, h.assignedParts()...)
		for _, origin := range h.assigned {
			readers[origin] = func(part model.Part) (model.Part, error) { return h.read(next, part) }
		}
	}
	view := model.ViewOf(r.spec, pinned)
	eachPinned := view.Parts
	view.Parts = func(yield func(model.Part) error) error {
		return eachPinned(func(part model.Part) error {
			part, err := readers[part.Origin](part)
			if err != nil {
				return err
			}
			return yield(part)
		})
	}
	return view
}

// read is expect, and lays the node's errors at its door. Those of the reader of the cells stay as they are.
func (h *holder) read(next func() (model.Part, error), pinned model.Part) (model.Part, error) {
	part, err := h.expect(next, pinned)
	if err != nil {
		return part, lostPeers{{h.name(), err}}
	}
	cells := part.Cells
	part.Cells = func(ctx context.Context, yield func(model.Cell) error) error {
		var refused error
		err := cells(ctx, func(cell model.Cell) error {
			refused = yield(cell)
			return refused
		})
		if err != nil && refused == nil {
			return lostPeers{{h.name(), err}}
		}
		return err
	}
	return part, nil
}
