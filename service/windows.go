package service

import (
	"context"
	"errors"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/windows"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/cluster"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/query"
)

// ReadWindows is how summaryd's Prometheus API reads; other programs use Dial. All that use does counts
// as one call under the service's limits, and its error becomes a gRPC status. No token is checked.
func (s *Service) ReadWindows(ctx context.Context, use func(context.Context, windows.Reader) error) error {
	ctx, account := s.calls.reads.Open(ctx)
	defer account.Close()
	return s.calls.run(summaryv1.SummaryService_QuerySeries_FullMethodName, s.calls.calls, func() error {
		return use(ctx, windowsReader{s.backend, account})
	})
}

type windowsReader struct {
	backend backend
	account *budget.Account
}

func (r windowsReader) Reserve(bytes int) error { return r.account.Take(bytes) }

func (r windowsReader) Read(ctx context.Context, request windows.Request) (*windows.Answer, error) {
	var answer *windows.Answer
	question := query.NewWindowsQuestion(request)
	plan := func(spec *model.Spec, nowMs int64) (cluster.Plan, error) {
		plan, err := query.NewWindows(spec, question, nowMs)
		if err != nil {
			return cluster.Plan{}, err
		}
		return cluster.Plan{Cells: plan.Cells(), Answer: func(ctx context.Context, view *model.View) (err error) {
			answer, err = plan.Answer(ctx, view)
			return err
		}}, nil
	}
	for {
		pin := &peerv1.Pin{Name: request.Name, Question: &peerv1.Pin_Query{Query: question.Query()}}
		cost, err := r.backend.Answer(ctx, cluster.Question{Pin: pin, Selection: request.Selection, Plan: plan, NeedsValues: request.Histogram})
		switch {
		case errors.Is(err, query.ErrMoved):
		case err != nil:
			return nil, err
		default:
			answer.Unreachable = cost.Unreachable
			return answer, nil
		}
	}
}
