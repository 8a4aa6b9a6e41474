package service

import (
	"cmp"
	"context"
	"errors"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/cluster"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/query"
)

// question is the request of a read.
type question interface {
	GetName() string
	GetSelection() *summaryv1.Selection
}

// ask answers a request by the plan that newPlan makes of it. The pin holds the request for other nodes.
func ask[Q question, R any, P query.Plan[R]](ctx context.Context, b backend, request Q, pin *peerv1.Pin,
	newPlan func(*model.Spec, Q, int64) (P, error),
) (response R, cost cluster.Cost, err error) {
	pin.Name = request.GetName()
	var coarser *query.Coarser
	for {
		response, cost, err = askOnce(ctx, b, request, request.GetSelection(), pin, newPlan)
		if needed, again := errors.AsType[*query.RuleNeeded](err); again {
			pin.GetOutliers().Rule = needed.Rule
			continue
		}
		next, again := errors.AsType[*query.Coarser](err)
		if !again {
			return response, cost, cmp.Or(coarser.CheckCut(), err)
		}
		coarser = coarser.Then(next)
		// Each time the range grows, or the interval is settled.
		switch asked := pin.GetQuestion().(type) {
		case *peerv1.Pin_Query:
			asked.Query.Selection, asked.Query.Interval = coarser.Selection, coarser.Interval
		case *peerv1.Pin_Series:
			asked.Series.Selection, asked.Series.Interval = coarser.Selection, coarser.Interval
		}
	}
}

func askOnce[Q, R any, P query.Plan[R]](ctx context.Context, b backend, request Q, selection *summaryv1.Selection, pin *peerv1.Pin,
	newPlan func(*model.Spec, Q, int64) (P, error),
) (response R, cost cluster.Cost, err error) {
	cost, err = b.Answer(ctx, cluster.Question{
		Pin: pin, Selection: selection,
		Plan: func(spec *model.Spec, nowMs int64) (cluster.Plan, error) {
			plan, err := newPlan(spec, request, nowMs)
			if err != nil {
				return cluster.Plan{}, err
			}
			return cluster.Plan{Cells: plan.Cells(), Answer: func(ctx context.Context, view *model.View) (err error) {
				response, err = plan.Answer(ctx, view)
				return err
			}}, nil
		},
	})
	return response, cost, err
}

func (s *summaryServer) Query(ctx context.Context, request *summaryv1.QueryRequest) (*summaryv1.QueryResponse, error) {
	response, cost, err := ask(ctx, s.backend, request, &peerv1.Pin{Question: &peerv1.Pin_Query{Query: request}}, query.New)
	if err != nil {
		return nil, err
	}
	response.Unreachable, response.NodesCovered, response.NodesKnown = cost.Unreachable, cost.Covered, cost.Known
	return response, nil
}

func (s *summaryServer) QuerySeries(ctx context.Context, request *summaryv1.QuerySeriesRequest) (*summaryv1.QuerySeriesResponse, error) {
	response, cost, err := ask(ctx, s.backend, request, &peerv1.Pin{Question: &peerv1.Pin_Series{Series: request}}, query.NewSeries)
	if err != nil {
		return nil, err
	}
	response.Unreachable, response.NodesCovered, response.NodesKnown = cost.Unreachable, cost.Covered, cost.Known
	return response, nil
}

func (s *summaryServer) ListLabelValues(ctx context.Context, request *summaryv1.ListLabelValuesRequest) (*summaryv1.ListLabelValuesResponse, error) {
	asked, err := query.LabelValuesQuery(request)
	if err != nil {
		return nil, err
	}
	response, cost, err := ask(ctx, s.backend, asked, &peerv1.Pin{Question: &peerv1.Pin_Query{Query: asked}}, query.NewLabelValues)
	if err != nil {
		return nil, err
	}
	response.Unreachable, response.NodesCovered, response.NodesKnown = cost.Unreachable, cost.Covered, cost.Known
	return response, nil
}

func (s *summaryServer) QueryOutliers(ctx context.Context, request *summaryv1.QueryOutliersRequest) (*summaryv1.QueryOutliersResponse, error) {
	response, cost, err := ask(ctx, s.backend, request, &peerv1.Pin{Question: &peerv1.Pin_Outliers{Outliers: request}}, query.NewOutliers)
	if err != nil {
		return nil, err
	}
	response.Unreachable, response.NodesCovered, response.NodesKnown = cost.Unreachable, cost.Covered, cost.Known
	return response, nil
}
