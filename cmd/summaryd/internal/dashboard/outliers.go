package dashboard

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/chart"
	"github.com/summaryd/summaryd/internal/question"
)

type episode = *summaryv1.Episode

func (p *summaryPage) showOutliers(ctx context.Context, q *question.Question) error {
	request := q.Outliers
	request.EpisodesOnly, request.Overlap = true, true
	if p.summary.GetSpec().GetOutlier() == nil && request.Rule.Window == nil && p.bucket() > 0 {
		request.Rule.Window = durationpb.New(p.fittingLength(p.finestAt(p.span.From)))
	}
	reply, err := p.summaries.QueryOutliers(ctx, request)
	if err != nil {
		return err
	}
	p.hasRows = len(reply.GetEpisodes()) > 0
	var windows uint64
	for _, e := range reply.GetEpisodes() {
		windows += e.GetWindows()
	}
	p.Figures = present(named("Episodes", count(len(reply.GetEpisodes()))), named("Windows", count(windows)),
		named("Judged from", moment(reply.GetStart(), p.zone)), named("Judged until", moment(reply.GetEnd(), p.zone)))
	p.addTables(p.episodeTable(reply))
	drawing, err := chart.Outliers(request, reply, func(series *summaryv1.QuerySeriesRequest) (*summaryv1.QuerySeriesResponse, error) {
		return p.summaries.QuerySeries(ctx, series)
	}, p.zone)
	if err != nil {
		return err
	}
	return p.draw(drawing)
}

// episodeTable starts with the episode furthest from its baseline, up or down.
func (p *summaryPage) episodeTable(reply *summaryv1.QueryOutliersResponse) *table {
	episodes := slices.Clone(reply.GetEpisodes())
	slices.SortStableFunc(episodes, func(a, b episode) int { return cmp.Compare(chart.Departure(b), chart.Departure(a)) })
	l := layout{ID: "episodes", Title: "Episodes"}
	if reply.GetRule().GetDirection() == summaryv1.Direction_DIRECTION_UP {
		l.order = "-ratio"
	}
	answer := p.inView(answerView)
	return tabulate(p.visit, l, episodes, append(labelColumns[episode](p, reply.GetBy(), p.address),
		timeColumn("Start", p.zone, episode.GetStart).linked(func(e episode) string {
			return p.narrowed(answer, e.GetLabels()).during(chart.SpanOf(e), p.zone).link()
		}),
		col("Length", func(e episode) cell { return length(e.GetEnd().AsTime().Sub(e.GetStart().AsTime())) }),
		col("Ratio", func(e episode) cell { return number(e.GetRatio()) }),
		col("Value", func(e episode) cell { return number(e.GetValue()) }),
		col("Baseline", func(e episode) cell { return number(e.GetBaseline()) }))...)
}
