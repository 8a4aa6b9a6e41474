package dashboard

import (
	"context"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/chart"
	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/internal/question"
)

func (p *summaryPage) showOutliers(ctx context.Context, client summaryv1.SummaryServiceClient, q *question.Question) error {
	request := q.Outliers
	request.EpisodesOnly = true
	reply, err := client.QueryOutliers(ctx, request)
	if err != nil {
		return err
	}
	t := newTable("Episodes", slices.Concat(reply.GetBy(), []string{"Start (" + p.zone.String() + ")", "Length", "Ratio", "Value", "Baseline"})...)
	var windows uint64
	for _, e := range reply.GetEpisodes() {
		windows += e.GetWindows()
		t.add(p.labelCells(reply.GetBy(), e.GetLabels()), moment(e.GetStart(), p.zone),
			word(printable.Duration(e.GetEnd().AsTime().Sub(e.GetStart().AsTime()))), number(e.GetRatio()), number(e.GetValue()), number(e.GetBaseline()))
	}
	p.addTable(t)
	p.Unreachable = reply.GetUnreachable()
	p.Figures = present(field{"Episodes", count(len(reply.GetEpisodes()))}, field{"Windows", count(windows)},
		field{"Judged from", moment(reply.GetStart(), p.zone)}, field{"Judged until", moment(reply.GetEnd(), p.zone)})
	picture, err := chart.Outliers(request, reply, func(series *summaryv1.QuerySeriesRequest) (*summaryv1.QuerySeriesResponse, error) {
		return client.QuerySeries(ctx, series)
	}, p.zone)
	if err != nil {
		return err
	}
	return p.draw(picture)
}
