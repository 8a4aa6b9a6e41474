package service

import (
	"context"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/query"
	"github.com/summaryd/summaryd/service/internal/state"
)

func (s *summaryServer) AlterSummary(ctx context.Context, request *summaryv1.AlterSummaryRequest) (*summaryv1.AlterSummaryResponse, error) {
	return s.backend.Alter(ctx, request)
}

// EraseCells finds the marks with a read, and applies them with a merge.
func (s *summaryServer) EraseCells(ctx context.Context, request *summaryv1.EraseCellsRequest) (*summaryv1.EraseCellsResponse, error) {
	pin := &peerv1.Pin{Name: request.GetName(), Question: &peerv1.Pin_Erase{Erase: request}}
	found, _, err := askOnce(ctx, s.backend, request, nil, pin, query.NewErase)
	if err != nil {
		return nil, err
	}
	if !request.GetDryRun() && len(found.Marks) > 0 {
		marks := model.Holding{Spec: found.Spec, Marks: found.Marks}.View()
		_, err = s.backend.Merge(ctx, state.Merge{Name: request.GetName(), View: marks, Confirmed: true, MustExist: true})
	}
	return &summaryv1.EraseCellsResponse{Cells: uint64(found.Size.Cells), Count: found.Size.Weight}, err
}
