package service

import (
	"context"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/catalog"
	"github.com/summaryd/summaryd/service/internal/query"
)

func (s *summaryServer) Query(_ context.Context, request *summaryv1.QueryRequest) (*summaryv1.QueryResponse, error) {
	summary, err := s.catalog.Find(request.GetName())
	if err != nil {
		return nil, err
	}
	return s.answer(summary, request)
}

func (s *summaryServer) answer(summary *catalog.Summary, request *summaryv1.QueryRequest) (*summaryv1.QueryResponse, error) {
	question, err := query.New(summary.Spec, request, s.catalog.NowMs())
	if err != nil {
		return nil, err
	}
	return question.Answer(summary.View(question.Filter))
}
