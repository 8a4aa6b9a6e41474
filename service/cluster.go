package service

import (
	"cmp"
	"context"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/query"
)

func (s *summaryServer) DistributedMedian(ctx context.Context, request *summaryv1.DistributedMedianRequest) (*summaryv1.DistributedMedianResponse, error) {
	asked := &summaryv1.QueryRequest{Name: request.GetName(), Selection: cmp.Or(request.GetSelection(), &summaryv1.Selection{}), Quantiles: request.GetQuantiles()}
	asked.Selection.Cluster = !request.GetLocal()
	if len(asked.Quantiles) == 0 {
		asked.Quantiles = []float64{0.5}
	}
	plan := func(spec *model.Spec, asked *summaryv1.QueryRequest, nowMs int64) (*query.Query, error) {
		if !spec.Kind.Has(model.KeepsValues) {
			return nil, fault.New(fault.InvalidQuery, "an exact median needs the kind exact, and %s is of kind %s; "+
				"for its own answer over all nodes, use query", asked.GetName(), spec.Kind.Name)
		}
		return query.New(spec, asked, nowMs)
	}
	response, cost, err := ask(ctx, s.backend, asked, &peerv1.Pin{Question: &peerv1.Pin_Query{Query: asked}}, plan)
	if err != nil {
		return nil, err
	}
	return &summaryv1.DistributedMedianResponse{
		Results: response.GetResults(), Rounds: uint32(cost.Rounds), BytesReceived: uint64(cost.BytesReceived),
		Unreachable: cost.Unreachable, NodesCovered: cost.Covered, NodesKnown: cost.Known,
	}, nil
}

func (s *summaryServer) MergePeers(ctx context.Context, request *summaryv1.MergePeersRequest) (*summaryv1.MergePeersResponse, error) {
	return s.backend.MergePeers(ctx, request.GetName(), request.GetAllowPartial())
}

func (s *summaryServer) ListPeers(ctx context.Context, _ *summaryv1.ListPeersRequest) (*summaryv1.ListPeersResponse, error) {
	return s.backend.Peers(ctx), nil
}
