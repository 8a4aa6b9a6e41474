package service

import (
	"context"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/cluster"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/query"
)

func (s *summaryServer) QueryOutliers(ctx context.Context, request *summaryv1.QueryOutliersRequest) (*summaryv1.QueryOutliersResponse, error) {
	response, cost, err := cluster.Answer(ctx, s.cluster, cluster.Question[*summaryv1.QueryOutliersResponse]{
		Pin:       &peerv1.Pin{Name: request.GetName(), Question: &peerv1.Pin_Outliers{Outliers: request}},
		Selection: request.GetSelection(),
		Plan: func(spec *model.Spec, nowMs int64) (query.Plan[*summaryv1.QueryOutliersResponse], error) {
			return query.NewOutliers(spec, request, nowMs)
		},
	})
	if err != nil {
		return nil, err
	}
	response.Unreachable, response.NodesCovered, response.NodesKnown = cost.Unreachable, cost.Covered, cost.Known
	return response, nil
}
