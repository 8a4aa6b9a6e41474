package service

import (
	"cmp"
	"context"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/clock"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/upstream"
)

const (
	defaultPageSize = 100
	maxPageSize     = 1000
)

// summaryServer has the handlers of all the services of summary.v1.
type summaryServer struct {
	summaryv1.UnimplementedSummaryServiceServer
	summaryv1.UnimplementedClusterServiceServer
	summaryv1.UnimplementedAdminServiceServer
	backend backend
	source  *upstream.Source
	clock   *clock.Clock
	// accept can refuse a cell of a snapshot, by its size.
	accept func(*model.Spec, model.Size) error
}

func (s *summaryServer) CreateSummary(ctx context.Context, request *summaryv1.CreateSummaryRequest) (*summaryv1.CreateSummaryResponse, error) {
	spec, err := model.NewSpec(request.GetSpec())
	if err != nil {
		return nil, err
	}
	summary, created, err := s.backend.Create(ctx, request.GetName(), spec)
	return &summaryv1.CreateSummaryResponse{Summary: summary, Created: created}, err
}

func (s *summaryServer) GetSummary(ctx context.Context, request *summaryv1.GetSummaryRequest) (*summaryv1.GetSummaryResponse, error) {
	summary, c, err := s.backend.Describe(ctx, request.GetName(), request.GetCluster())
	return &summaryv1.GetSummaryResponse{Summary: summary, Unreachable: c.Unreachable, NodesCovered: c.Covered, NodesKnown: c.Known}, err
}

func (s *summaryServer) ListSummaries(ctx context.Context, request *summaryv1.ListSummariesRequest) (*summaryv1.ListSummariesResponse, error) {
	size := int(min(cmp.Or(request.GetPageSize(), defaultPageSize), maxPageSize))
	page, err := s.backend.ListPage(ctx, request.GetPageToken(), size, request.GetCluster())
	return &summaryv1.ListSummariesResponse{
		Summaries: page.Summaries, NextPageToken: page.Next, Unreachable: page.Unreachable, NodesCovered: page.Covered, NodesKnown: page.Known,
	}, err
}

func (s *summaryServer) DeleteSummary(ctx context.Context, request *summaryv1.DeleteSummaryRequest) (*summaryv1.DeleteSummaryResponse, error) {
	return &summaryv1.DeleteSummaryResponse{}, s.backend.Delete(ctx, request.GetName())
}
