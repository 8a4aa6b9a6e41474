package dashboard

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/chart"
	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/internal/question"
)

// earlierSeries has, for a series, the same one in the range that the page compares with.
type earlierSeries map[*summaryv1.Series]*summaryv1.Series

// seriesVersus reads the parameter versus, which only a request for an answer has.
func (p *summaryPage) seriesVersus() (time.Duration, error) {
	q, err := p.ask(address{"versus": p.address["versus"]}, question.Query|question.Nodes)
	if err != nil {
		return 0, err
	}
	versus := q.Query.GetVersus().AsDuration()
	switch {
	case versus == 0:
		return 0, nil
	case p.bucket() == 0:
		return 0, status.Error(codes.InvalidArgument, "versus compares two ranges of time, and the summary has no time buckets")
	case versus%p.bucket() != 0:
		return 0, status.Errorf(codes.InvalidArgument, "versus must be a multiple of the bucket, %s", printable.Duration(p.bucket()))
	default:
		return versus, nil
	}
}

func (p *summaryPage) queryEarlier(ctx context.Context, request *summaryv1.QuerySeriesRequest, current []*summaryv1.Series) (earlierSeries, error) {
	if p.versus == 0 || len(current) == 0 || p.span.To.IsZero() {
		return nil, nil
	}
	// Other groups may have led then, so these are asked for by name.
	selection := onlyGroups(request.GetSelection(), current)
	asked := proto.CloneOf(request)
	asked.Selection = moved(selection, chart.Span{From: p.span.From.Add(-p.versus), To: p.span.To.Add(-p.versus)})
	asked.Sort, asked.Limit, asked.Others = "", 0, false
	reply, err := p.summaries.QuerySeries(ctx, asked)
	if err != nil {
		return nil, err
	}
	key := func(series *summaryv1.Series) [2]string {
		return [2]string{series.GetMetric(), groupKey(selection.GetBy(), series)}
	}
	found := map[[2]string]*summaryv1.Series{}
	for _, series := range reply.GetSeries() {
		found[key(series)] = series
	}
	earlier := earlierSeries{}
	for _, series := range current {
		earlier[series] = found[key(series)]
	}
	return earlier, nil
}

// valueAt has no value unless one of the series' points starts at that time.
func valueAt(series *summaryv1.Series, start time.Time) cell {
	i, found := slices.BinarySearchFunc(series.GetPoints(), start, func(point *summaryv1.Point, t time.Time) int {
		return point.GetStart().AsTime().Compare(t)
	})
	if !found {
		return cell{}
	}
	return optional(series.GetPoints()[i].Value, number)
}
