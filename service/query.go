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
	response, unreachable, err := answer(ctx, s, queryQuestion(request))
	if err != nil {
		return nil, err
	}
	response.Unreachable = unreachable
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

// answer answers a question from this node, or from all if its selection says so.
func answer[R any](ctx context.Context, s *summaryServer, question cluster.Question[R]) (response R, unreachable []string, err error) {
	if s.partitioned || question.Selection.GetCluster() {
		response, cost, err := cluster.Answer(ctx, s.cluster, question)
		return response, cost.Unreachable, err
	}
	summary, err := s.catalog.Find(question.Pin.GetName())
	if err != nil {
		return response, nil, err
	}
	response, err = answerHere(summary, question, s.catalog.NowMs())
	return response, nil, err
}

func answerHere[R any](summary *catalog.Summary, question cluster.Question[R], nowMs int64) (response R, err error) {
	plan, err := question.Plan(summary.Spec, nowMs)
	if err != nil {
		return response, err
	}
	return plan.Answer(summary.View(plan.Cells()))
}
