package service

import (
	"context"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/catalog"
	"github.com/summaryd/summaryd/service/internal/cluster"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/query"
)

func (s *summaryServer) Query(ctx context.Context, request *summaryv1.QueryRequest) (*summaryv1.QueryResponse, error) {
	response, cost, err := cluster.Answer(ctx, s.cluster, queryQuestion(request))
	if err != nil {
		return nil, err
	}
	response.Unreachable, response.NodesCovered, response.NodesKnown = cost.Unreachable, cost.Covered, cost.Known
	return response, nil
}

// queryHere answers a query from one summary of this node.
func (s *summaryServer) queryHere(ctx context.Context, summary *catalog.Summary, request *summaryv1.QueryRequest) (*summaryv1.QueryResponse, error) {
	response, cost, err := cluster.AnswerFrom(ctx, s.cluster, summary, queryQuestion(request))
	if err != nil {
		return nil, err
	}
	response.NodesCovered, response.NodesKnown = cost.Covered, cost.Known
	return response, nil
}

func queryQuestion(request *summaryv1.QueryRequest) cluster.Question[*summaryv1.QueryResponse] {
	return cluster.Question[*summaryv1.QueryResponse]{
		Pin:       &peerv1.Pin{Name: request.GetName(), Question: &peerv1.Pin_Query{Query: request}},
		Selection: request.GetSelection(),
		Plan: func(spec *model.Spec, nowMs int64) (query.Plan[*summaryv1.QueryResponse], error) {
			return query.New(spec, request, nowMs)
		},
	}
}
