package service

import (
	"context"
	"errors"
	"io"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/chunks"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

func (s *summaryServer) Serialize(request *summaryv1.SerializeRequest, stream summaryv1.SummaryService_SerializeServer) error {
	return s.backend.Serialize(stream.Context(), request.GetName(), nil, func(chunk []byte) error {
		return stream.Send(&summaryv1.SerializeResponse{Chunk: chunk})
	})
}

func (s *summaryServer) Merge(stream summaryv1.SummaryService_MergeServer) error {
	first, err := stream.Recv()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if first.GetHeader() == nil {
		return fault.New(fault.InvalidRequest, "a merge starts with a header that names the target")
	}
	name := first.GetHeader().GetName()
	if err := model.CheckName(name); err != nil {
		return err
	}
	snapshot, err := model.OpenSnapshot(chunks.Reader(func() ([]byte, error) { return nextChunk(stream) }), s.accept)
	if err != nil {
		return err
	}
	response, err := s.backend.Merge(stream.Context(), state.Merge{Name: name, View: snapshot.View(), Confirmed: first.GetHeader().GetConfirm()})
	if err != nil {
		return err
	}
	return stream.SendAndClose(response)
}

func nextChunk(stream summaryv1.SummaryService_MergeServer) ([]byte, error) {
	request, err := stream.Recv()
	if request.GetHeader() != nil {
		return nil, fault.New(fault.InvalidRequest, "a merge has one header, and then only chunks")
	}
	return request.GetChunk(), err
}

func (s *summaryServer) ForgetOrigin(ctx context.Context, request *summaryv1.ForgetOriginRequest) (*summaryv1.ForgetOriginResponse, error) {
	ids := request.GetOrigins()
	if request.GetOrigin() != "" || len(ids) == 0 {
		ids = append(ids, request.GetOrigin())
	}
	var origins []model.Origin
	for _, id := range ids {
		origin, err := model.ParseOrigin(id)
		if err != nil {
			return nil, err
		}
		origins = append(origins, origin)
	}
	slices.SortFunc(origins, model.Origin.Compare)
	return &summaryv1.ForgetOriginResponse{}, s.backend.Forget(ctx, request.GetName(), slices.Compact(origins)...)
}
