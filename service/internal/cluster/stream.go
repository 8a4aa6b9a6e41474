package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/protobuf/proto"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/chunks"
	"github.com/summaryd/summaryd/service/internal/model"
)

// stream is the link to a peer.
type stream struct {
	peer   member
	ctx    context.Context
	cancel context.CancelCauseFunc
	accept func(*model.Spec, model.Size) error
	// calls is nil until the first.
	calls    peerv1.PeerService_ReadClient
	received int
}

func newStream(ctx context.Context, peer member, accept func(*model.Spec, model.Size) error) *stream {
	s := &stream{peer: peer, accept: accept}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	return s
}

func (s *stream) bytesReceived() int { return s.received }

// patiently ends the stream if a step takes too long.
func (s *stream) patiently(step func() error) error {
	limit := patience(s.ctx)
	timer := time.AfterFunc(limit, func() { s.cancel(fmt.Errorf("no reply in %v", limit.Round(time.Millisecond))) })
	defer timer.Stop()
	err := step()
	if err != nil && s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	return err
}

// send reports nothing: the cause of a broken stream comes from the receive that follows.
func (s *stream) send(request *peerv1.ReadRequest) { _ = s.calls.Send(request) }

func (s *stream) receive() (response *peerv1.ReadResponse, err error) {
	err = s.patiently(func() error {
		response, err = s.calls.Recv()
		return err
	})
	if errors.Is(err, io.EOF) {
		return nil, errors.New("it ended the call early")
	}
	s.received += proto.Size(response)
	return response, err
}

func (s *stream) call(requests []*peerv1.ReadRequest, take func(int, *peerv1.ReadResponse) error) error {
	if s.calls == nil {
		s.peer.wake(s.ctx)
		var options []grpc.CallOption
		if pin := requests[0].GetPin(); pin != nil && isWhole(pin) {
			options = append(options, grpc.UseCompressor(gzip.Name))
		}
		err := s.patiently(func() (err error) {
			s.calls, err = peerv1.NewPeerServiceClient(s.peer.conn).Read(s.ctx, options...)
			return err
		})
		if err != nil {
			return err
		}
	}
	// Replies are read while requests are sent, or both sides could wait on full buffers.
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() {
		for _, request := range requests {
			s.send(request)
		}
	})
	for i := range requests {
		response, err := s.receive()
		if err == nil {
			err = take(i, response)
		}
		if err != nil {
			s.cancel(err)
			return err
		}
	}
	return nil
}

func (s *stream) fetch(pieces []piece) func() (model.Part, error) {
	request := &peerv1.Fetch{}
	for _, wanted := range pieces {
		request.Pieces = append(request.Pieces, &peerv1.Piece{Origin: wanted.origin[:], Slots: spanMessages(wanted.slots), Since: wanted.since})
	}
	s.send(&peerv1.ReadRequest{Step: &peerv1.ReadRequest_Fetch{Fetch: request}})
	return s.heads(len(pieces))
}

// heads reads any snapshot of so many origins. The cells of the last end with the check that it is whole.
func (s *stream) heads(origins int) func() (model.Part, error) {
	open := sync.OnceValues(func() (*model.SnapshotReader, error) {
		return model.OpenSnapshot(chunks.Reader(s.receiveChunk), s.accept)
	})
	return func() (model.Part, error) {
		snapshot, err := open()
		if err != nil {
			return model.Part{}, err
		}
		part, err := snapshot.Next()
		if origins--; origins > 0 || err != nil {
			return part, err
		}
		cells := part.Cells
		part.Cells = func(ctx context.Context, yield func(model.Cell) error) error {
			if err := cells(ctx, yield); err != nil {
				return err
			}
			return snapshot.Finish()
		}
		return part, nil
	}
}

func (s *stream) receiveChunk() ([]byte, error) {
	response, err := s.receive()
	if err == nil && len(response.GetChunk()) == 0 {
		return nil, io.EOF
	}
	return response.GetChunk(), err
}
