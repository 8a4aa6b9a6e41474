package cluster

import (
	"context"
	"errors"
	"slices"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/model"
)

var errOutOfTurn = errors.New("its reply does not fit the request")

// link is a coordinator's way to one node for one read: a stream to a peer, or calls to its own pinnedView.
type link interface {
	// call sends some requests, and passes each reply to take.
	call(requests []*peerv1.ReadRequest, take func(int, *peerv1.ReadResponse) error) error
	// fetch asks for some pinned cells, and returns a function that gives one origin after the other.
	fetch([]piece) (next func() (model.Part, error))
	// heads is fetch for the heads that follow a reply to a pin.
	heads(origins int) (next func() (model.Part, error))
	bytesReceived() int
}

// piece is some slots of an origin.
type piece struct {
	origin model.Origin
	slots  model.Spans
	// since leaves out the cells up to a stamp. Only a peer is given one.
	since uint64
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
	parts   []model.Part
	heads   [][]model.Cell
	marks   map[model.MarkName]bool
	horizon int64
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
	pin = &peerv1.Pin{Name: pin.GetName(), NowUnixMs: pin.GetNowUnixMs(), Question: pin.GetQuestion(), NoCells: pin.GetNoCells(), Marks: pin.GetMarks(), Share: h.share}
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
	if err := h.readFigures(pinned); err != nil || !pinned.GetHeads() {
		return err
	}
	// headBytes is about the memory of a head and its stand-in.
	const headBytes = 384
	account := budget.Of(ctx)
	next := h.link.heads(len(h.parts))
	h.heads = make([][]model.Cell, len(h.parts))
	for i := range h.parts {
		part, err := expect(next, h.parts[i])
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

// find returns the place of an origin among the parts, or -1.
func (h *holder) find(origin model.Origin) int {
	if i, found := slices.BinarySearchFunc(h.parts, origin, comparePart); found {
		return i
	}
	return -1
}

func comparePart(part model.Part, origin model.Origin) int { return part.Origin.Compare(origin) }
