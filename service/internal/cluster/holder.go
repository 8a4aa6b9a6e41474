package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/chunks"
	"github.com/summaryd/summaryd/service/internal/model"
)

var errOutOfTurn = errors.New("its reply does not fit the request")

// holder is a coordinator's stream to one node, and what that node has pinned.
type holder struct {
	member
	ctx    context.Context
	cancel context.CancelCauseFunc
	stream peerv1.PeerService_ReadClient
	accept func(*model.Spec, model.Size) error
	// namePeersTo, if set, asks the node for its neighbours.
	namePeersTo string
	neighbours  map[string]string

	// spec is nil if the node has no such summary.
	spec *model.Spec
	// parts have cells only if they came as heads.
	parts []model.Part
	sizes []model.Size
	heads bool
	// assigned holds the origins that are to be read from this node.
	assigned      []model.Origin
	bytesReceived int
}

// patiently ends the stream if a step takes too long.
func (h *holder) patiently(step func() error) error {
	limit := patience(h.ctx)
	timer := time.AfterFunc(limit, func() { h.cancel(fmt.Errorf("no reply in %v", limit.Round(time.Millisecond))) })
	defer timer.Stop()
	err := step()
	if err != nil && h.ctx.Err() != nil {
		return context.Cause(h.ctx)
	}
	return err
}

// send reports nothing: the cause of a broken stream comes from the receive that follows.
func (h *holder) send(request *peerv1.ReadRequest) { _ = h.stream.Send(request) }

func (h *holder) receive() (response *peerv1.ReadResponse, err error) {
	err = h.patiently(func() error {
		response, err = h.stream.Recv()
		return err
	})
	if errors.Is(err, io.EOF) {
		return nil, errors.New("it ended the call early")
	}
	h.bytesReceived += proto.Size(response)
	return response, err
}

// open starts the stream with a request, notes who answers, and returns the reply.
func (h *holder) open(request *peerv1.ReadRequest) (*peerv1.ReadResponse, error) {
	h.wake(h.ctx)
	err := h.patiently(func() (err error) {
		h.stream, err = peerv1.NewPeerServiceClient(h.conn).Read(h.ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	request.NamePeersTo = h.namePeersTo
	h.send(request)
	response, err := h.receive()
	if err != nil {
		return nil, err
	}
	node := response.GetNode()
	h.identity = identity{node.GetId(), node.GetProcessId()}
	h.neighbours = node.GetPeers()
	return response, checkProtocol(node.GetProtocol())
}

func (h *holder) pin(pin *peerv1.Pin) error {
	pin = &peerv1.Pin{Name: pin.GetName(), NowUnixMs: pin.GetNowUnixMs(), Question: pin.GetQuestion(), NoCells: pin.GetNoCells(), Share: h.share}
	response, err := h.open(&peerv1.ReadRequest{Step: &peerv1.ReadRequest_Pin{Pin: pin}})
	if err != nil {
		return err
	}
	if err := h.readPinned(response.GetPinned()); err != nil || !h.heads {
		return err
	}
	h.parts, err = h.receiveParts(h.spec.Heads(), h.parts)
	return err
}

func (h *holder) readPinned(pinned *peerv1.Pinned) error {
	if pinned == nil {
		return errOutOfTurn
	}
	if pinned.GetSpec() == nil {
		return nil
	}
	h.heads = pinned.GetHeads()
	return h.readOrigins(pinned.GetSpec(), pinned.GetOrigins())
}

func (h *holder) readOrigins(spec *summaryv1.Spec, origins []*peerv1.PinnedOrigin) (err error) {
	h.spec, err = model.NewSpec(spec)
	if err != nil {
		return err
	}
	for _, origin := range origins {
		history, err := model.HistoryOf(origin.GetContribution())
		if err != nil {
			return err
		}
		h.parts = append(h.parts, model.Part{History: history, Span: model.Span{From: origin.GetFirstBucket(), To: origin.GetEndBucket()}})
		h.sizes = append(h.sizes, model.Size{Cells: int(origin.GetContribution().GetCells()), Weight: origin.GetWeight(), Bytes: int(origin.GetMemoryBytes())})
	}
	return nil
}

// fetch returns the assigned parts, with their cells.
func (h *holder) fetch() ([]model.Part, error) {
	if len(h.assigned) == 0 {
		return nil, nil
	}
	request := &peerv1.Fetch{}
	for _, origin := range h.assigned {
		request.Origins = append(request.Origins, origin[:])
	}
	h.send(&peerv1.ReadRequest{Step: &peerv1.ReadRequest_Fetch{Fetch: request}})
	return h.receiveParts(h.spec, slices.DeleteFunc(slices.Clone(h.parts), func(p model.Part) bool { return !h.has(p.Origin) }))
}

func (h *holder) has(origin model.Origin) bool {
	_, found := slices.BinarySearchFunc(h.assigned, origin, model.Origin.Compare)
	return found
}

// receiveParts fills in the cells of parts from a snapshot, which must have just those.
func (h *holder) receiveParts(spec *model.Spec, parts []model.Part) ([]model.Part, error) {
	view, err := model.ReadSnapshot(chunks.Reader(h.receiveChunk), h.accept)
	if err != nil {
		return nil, err
	}
	same := func(a, b model.Part) bool { return a.Origin == b.Origin && a.Version == b.Version }
	if spec.Match(view.Spec, "", "") != nil || !slices.EqualFunc(parts, view.Parts, same) {
		return nil, errOutOfTurn
	}
	for i := range parts {
		parts[i].Places = view.Parts[i].Places
		parts[i].Cells = view.Parts[i].Cells
	}
	return parts, nil
}

func (h *holder) receiveChunk() ([]byte, error) {
	response, err := h.receive()
	if err == nil && len(response.GetChunk()) == 0 {
		return nil, io.EOF
	}
	return response.GetChunk(), err
}
