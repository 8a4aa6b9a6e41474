package metrics

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/notation"
	"github.com/summaryd/summaryd/internal/question"
)

// outlierGauges has a series for each group that is an outlier in the last so much time.
func outlierGauges(ctx context.Context, client summaryv1.SummaryServiceClient, name, last string, params *web.Params) (*gauges, error) {
	length, err := notation.Duration(last)
	params.Check("outliers", err)
	request := params.Question(name, question.Outliers|question.Selection).Outliers
	if err := params.Err(); err != nil {
		return nil, err
	}
	s := request.GetSelection()
	if s.Last != nil || s.From != nil || s.To != nil || s.FromBin != nil || s.ToBin != nil {
		return nil, status.Error(codes.InvalidArgument, "outliers gives the range itself, so it takes no last, from or to; ask for quantiles in a scrape of their own")
	}
	s.Last, request.EpisodesOnly = durationpb.New(length), true
	reply, err := client.QueryOutliers(ctx, request)
	if err != nil {
		return nil, err
	}
	g, names := newAnswer(name, reply.GetUnreachable()), web.LabelNames(reply.GetBy(), reservedLabels)
	groups := furthest(reply.GetEpisodes())
	whole := prometheus.Labels{"summary": name}
	g.set("answer_judged", "1 if any window could be judged, else 0.", whole, oneIf(reply.GetStart() != nil))
	g.set("answer_outliers", "How many groups are outliers.", whole, float64(len(groups)))
	// To refuse would silence the alert in the worst of incidents, and answer_outliers shows the cut.
	for _, episode := range groups[:min(len(groups), maxSeries)] {
		g.set("answer_outlier", "The measure of a group that is an outlier, divided by its baseline.", groupLabels(name, names, episode.GetLabels()), episode.GetRatio())
	}
	return g, nil
}

// furthest returns each group's episode that is furthest from its baseline, up or down, and the furthest of those first.
func furthest(episodes []*summaryv1.Episode) (groups []*summaryv1.Episode) {
	factor := func(e *summaryv1.Episode) float64 { return max(e.GetRatio(), 1/max(e.GetRatio(), 0)) }
	for _, episode := range episodes {
		if last := len(groups) - 1; last < 0 || !maps.Equal(groups[last].GetLabels(), episode.GetLabels()) {
			groups = append(groups, episode)
		} else if factor(episode) > factor(groups[last]) {
			groups[last] = episode
		}
	}
	slices.SortStableFunc(groups, func(a, b *summaryv1.Episode) int { return cmp.Compare(factor(b), factor(a)) })
	return groups
}
