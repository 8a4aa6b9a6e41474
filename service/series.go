package service

import (
	"context"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/cluster"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/query"
)

func (s *summaryServer) QuerySeries(ctx context.Context, request *summaryv1.QuerySeriesRequest) (*summaryv1.QuerySeriesResponse, error) {
	response, cost, err := cluster.Answer(ctx, s.cluster, cluster.Question[*summaryv1.QuerySeriesResponse]{
		Pin:       &peerv1.Pin{Name: request.GetName(), Question: &peerv1.Pin_Series{Series: request}},
		Selection: request.GetSelection(),
		Plan: func(spec *model.Spec, nowMs int64) (query.Plan[*summaryv1.QuerySeriesResponse], error) {
			return query.NewSeries(spec, request, nowMs)
		},
	})
	if err != nil {
		return nil, err
	}
	response.Unreachable, response.NodesCovered, response.NodesKnown = cost.Unreachable, cost.Covered, cost.Known
	return response, nil
}
