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
	backend backend
	// partitioned means that every read covers the cluster, and that the catalog stays empty.
	partitioned bool
	catalog     *catalog.Catalog
	cluster     *cluster.Cluster
}

// asksPeers reports whether a list or description needs more than the backend holds.
func (s *summaryServer) asksPeers(wholeCluster bool) bool {
	return wholeCluster && !s.partitioned && !s.cluster.Alone()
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
	if s.asksPeers(request.GetCluster()) {
		return s.cluster.Get(ctx, request.GetName())
	}
	summary, err := s.backend.Describe(ctx, request.GetName())
	if err != nil {
		return nil, err
	}
	here := s.cluster.Here(ctx)
	return &summaryv1.GetSummaryResponse{Summary: summary, NodesCovered: here.Covered, NodesKnown: here.Known}, nil
}

// ListSummaries uses the last name of a page as its token, so that no change makes it skip a summary.
func (s *summaryServer) ListSummaries(ctx context.Context, request *summaryv1.ListSummariesRequest) (*summaryv1.ListSummariesResponse, error) {
	size := int(min(cmp.Or(request.GetPageSize(), defaultPageSize), maxPageSize))
	if s.asksPeers(request.GetCluster()) {
		return s.cluster.List(ctx, request.GetPageToken(), size)
	}
	names, err := s.backend.Names(ctx)
	if err != nil {
		return nil, err
	}
	here := s.cluster.Here(ctx)
	response := &summaryv1.ListSummariesResponse{NodesCovered: here.Covered, NodesKnown: here.Known}
	for _, name := range names[sort.Search(len(names), func(i int) bool { return names[i] > request.GetPageToken() }):] {
		if len(response.Summaries) == size {
			response.NextPageToken = response.Summaries[size-1].GetName()
			break
		}
		description, err := s.backend.Entry(ctx, name)
		if err != nil {
			return nil, err
		}
		if description != nil {
			description.Origins = nil
			response.Summaries = append(response.Summaries, description)
		}
	}
	return response, nil
}

func (s *summaryServer) DeleteSummary(ctx context.Context, request *summaryv1.DeleteSummaryRequest) (*summaryv1.DeleteSummaryResponse, error) {
	return &summaryv1.DeleteSummaryResponse{}, s.backend.Delete(ctx, request.GetName())
}
