package upstream

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/chunks"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

// Target is the backend of an upstream.
type Target interface {
	// Epoch changes after whatever may have changed a standing, other than a push.
	Epoch(context.Context) (uint64, error)
	// Standing says what a summary has had from a source.
	Standing(context.Context, *peerv1.Outline) (*peerv1.Standing, error)
	Merge(context.Context, state.Merge) (*summaryv1.MergeResponse, error)
	// Serialize sends the snapshot of a summary's origins that began in some homes, or of all if that is nil.
	Serialize(ctx context.Context, name string, homes map[model.Home]bool, send func(chunk []byte) error) error
}

// Server is summary.peer.v1.SyncService.
type Server struct {
	peerv1.UnimplementedSyncServiceServer
	Target Target
	// Accept can refuse what a source sends, by its size.
	Accept func(*model.Spec, model.Size) error
}

// Compare says what the upstream has had of some summaries.
func (s *Server) Compare(ctx context.Context, request *peerv1.CompareRequest) (*peerv1.CompareResponse, error) {
	if len(request.GetSummaries()) > summariesAtOnce {
		return nil, fault.New(fault.InvalidRequest, "one call compares at most %d summaries", summariesAtOnce)
	}
	epoch, err := s.Target.Epoch(ctx)
	if err != nil {
		return nil, err
	}
	response := &peerv1.CompareResponse{Epoch: epoch}
	for _, outline := range request.GetSummaries() {
		standing, err := s.Target.Standing(ctx, outline)
		switch {
		case fault.ReasonOf(err) == fault.SummaryNotFound:
			standing = &peerv1.Standing{LackedMarks: outline.GetMarks()}
		case err != nil:
			standing = &peerv1.Standing{Error: strings.ToValidUTF8(err.Error(), "?")}
		}
		response.Summaries = append(response.Summaries, standing)
	}
	return response, nil
}

// Push merges what has changed in one summary.
func (s *Server) Push(stream peerv1.SyncService_PushServer) error {
	first, err := stream.Recv()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	merge, err := mergeOf(first.GetHeader())
	if err != nil {
		return err
	}
	rest := chunks.Reader(func() ([]byte, error) {
		request, err := stream.Recv()
		return request.GetChunk(), err
	})
	snapshot, err := model.OpenSnapshot(io.MultiReader(bytes.NewReader(first.GetChunk()), rest), s.Accept)
	if err != nil {
		return err
	}
	merge.View = snapshot.View()
	merge.View.Spec = merge.View.Spec.ForUpstream()
	_, err = s.Target.Merge(stream.Context(), merge)
	if err != nil && !errors.Is(err, model.ErrStale) {
		return err
	}
	return stream.SendAndClose(&peerv1.PushResponse{Stale: err != nil})
}

func mergeOf(header *peerv1.PushHeader) (state.Merge, error) {
	merge := state.Merge{Name: header.GetName(), Confirmed: true, Pushed: true, Deltas: map[model.Origin][]model.Delta{}}
	if err := model.CheckName(merge.Name); err != nil {
		return merge, err
	}
	merge.Oldest = oldestOf(header.Oldest)
	for _, delta := range header.GetDeltas() {
		origin, err := model.OriginOf(delta.GetOrigin())
		if err != nil {
			return merge, fault.New(fault.InvalidRequest, "the push is malformed: %w", err)
		}
		merge.Deltas[origin] = []model.Delta{{Since: model.ReceiptOf(delta.GetSince()), Until: model.ReceiptOf(delta.GetUntil())}}
	}
	return merge, nil
}

// Recall sends the snapshot of the origins that began on a source.
func (s *Server) Recall(request *peerv1.RecallRequest, stream peerv1.SyncService_RecallServer) error {
	homes := map[model.Home]bool{}
	for _, stored := range request.GetHomes() {
		home, err := model.OriginOf(stored)
		if err != nil {
			return fault.New(fault.InvalidRequest, "the request is malformed: %w", err)
		}
		homes[home] = true
	}
	return s.Target.Serialize(stream.Context(), request.GetName(), homes, func(chunk []byte) error {
		return stream.Send(&peerv1.RecallResponse{Chunk: chunk})
	})
}
