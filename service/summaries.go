package service

import (
	"cmp"
	"context"
	"sort"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/catalog"
	"github.com/summaryd/summaryd/service/internal/cluster"
	"github.com/summaryd/summaryd/service/internal/model"
)

const (
	defaultPageSize = 100
	maxPageSize     = 1000
)

// summaryServer is summary.v1.SummaryService.
type summaryServer struct {
	summaryv1.UnimplementedSummaryServiceServer
	catalog *catalog.Catalog
	cluster *cluster.Cluster
}

func (s *summaryServer) CreateSummary(ctx context.Context, request *summaryv1.CreateSummaryRequest) (*summaryv1.CreateSummaryResponse, error) {
	spec, err := model.NewSpec(request.GetSpec())
	if err != nil {
		return nil, err
	}
	summary, created, err := s.catalog.Create(ctx, request.GetName(), spec)
	if err != nil {
		return nil, err
	}
	return &summaryv1.CreateSummaryResponse{Summary: summary.Describe(), Created: created}, nil
}

func (s *summaryServer) GetSummary(_ context.Context, request *summaryv1.GetSummaryRequest) (*summaryv1.GetSummaryResponse, error) {
	summary, err := s.catalog.Find(request.GetName())
	if err != nil {
		return nil, err
	}
	return &summaryv1.GetSummaryResponse{Summary: summary.Describe()}, nil
}

// ListSummaries uses the last name of a page as its token, so that no change makes it skip a summary.
func (s *summaryServer) ListSummaries(_ context.Context, request *summaryv1.ListSummariesRequest) (*summaryv1.ListSummariesResponse, error) {
	page := s.catalog.Names()
	page = page[sort.Search(len(page), func(i int) bool { return page[i] > request.GetPageToken() }):]
	response := &summaryv1.ListSummariesResponse{}
	if size := int(min(cmp.Or(request.GetPageSize(), defaultPageSize), maxPageSize)); len(page) > size {
		page, response.NextPageToken = page[:size], page[size-1]
	}
	for _, name := range page {
		if description := s.catalog.Entry(name); description != nil {
			description.Origins = nil
			response.Summaries = append(response.Summaries, description)
		}
	}
	return response, nil
}

func (s *summaryServer) DeleteSummary(ctx context.Context, request *summaryv1.DeleteSummaryRequest) (*summaryv1.DeleteSummaryResponse, error) {
	return &summaryv1.DeleteSummaryResponse{}, s.catalog.Delete(ctx, request.GetName())
}
