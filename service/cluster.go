package service

import (
	"context"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/cluster"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/jetstream"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/query"
)

// clusterServer is summary.v1.ClusterService.
type clusterServer struct {
	summaryv1.UnimplementedClusterServiceServer
	cluster *cluster.Cluster
	// stream is nil unless the node is on NATS.
	stream *jetstream.Node
}

func (s *clusterServer) DistributedMedian(ctx context.Context, request *summaryv1.DistributedMedianRequest) (*summaryv1.DistributedMedianResponse, error) {
	asked := &summaryv1.QueryRequest{Name: request.GetName(), Selection: request.GetSelection(), Quantiles: request.GetQuantiles()}
	if len(asked.Quantiles) == 0 {
		asked.Quantiles = []float64{0.5}
	}
	question := queryQuestion(asked)
	plan := question.Plan
	question.Plan = func(spec *model.Spec, nowMs int64) (query.Plan[*summaryv1.QueryResponse], error) {
		if !spec.Kind.Has(model.KeepsValues) {
			return nil, fault.New(fault.InvalidQuery, "an exact median needs the kind exact, and %s is of kind %s; "+
				"for its own answer over all nodes, use query", asked.GetName(), spec.Kind.Name)
		}
		return plan(spec, nowMs)
	}
	question.Selection = &summaryv1.Selection{Cluster: !request.GetLocal(), AllowPartial: request.GetSelection().GetAllowPartial()}
	response, cost, err := cluster.Answer(ctx, s.cluster, question)
	if err != nil {
		return nil, err
	}
	return &summaryv1.DistributedMedianResponse{
		Results: response.GetResults(), Rounds: uint32(cost.Rounds), BytesReceived: uint64(cost.BytesReceived),
		Unreachable: cost.Unreachable, NodesCovered: cost.Covered, NodesKnown: cost.Known,
	}, nil
}

func (s *clusterServer) MergePeers(ctx context.Context, request *summaryv1.MergePeersRequest) (*summaryv1.MergePeersResponse, error) {
	if s.stream != nil {
		return nil, fault.New(fault.InvalidRequest, "nodes on NATS share their summaries already, so there is nothing to merge from peers")
	}
	return s.cluster.Merge(ctx, request.GetName(), request.GetAllowPartial())
}

func (s *clusterServer) ListPeers(ctx context.Context, _ *summaryv1.ListPeersRequest) (*summaryv1.ListPeersResponse, error) {
	response := &summaryv1.ListPeersResponse{Peers: s.cluster.Peers(ctx)}
	if s.stream != nil {
		response.PartitionCount = s.stream.PartitionCount()
	}
	return response, nil
}
