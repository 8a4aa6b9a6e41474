package dashboard

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/chart"
	"github.com/summaryd/summaryd/internal/printable"
)

func parseRatio(text string) (*float64, error) {
	ratio, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return nil, errors.New("use a number from 1 up")
	}
	return &ratio, nil
}

func (p *summaryPage) showOutliers(ctx context.Context, client summaryv1.SummaryServiceClient) error {
	request := &summaryv1.QueryOutliersRequest{
		Name: p.Name, Selection: p.params.Selection(), Rule: &summaryv1.OutlierRule{Ratio: web.Parse(p.params, "ratio", parseRatio)}, EpisodesOnly: true,
	}
	if err := p.params.Err(); err != nil {
		return err
	}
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
	p.addTables(t)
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
