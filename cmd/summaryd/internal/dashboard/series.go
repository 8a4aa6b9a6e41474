package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/chart"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/internal/notation"
	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/internal/question"
)

const (
	// counterChoice is the value of derivative that stands for the option counter.
	counterChoice = "counter"
	// seriesGroups is the most that a series has unless the reader gives a limit.
	seriesGroups = 100
)

// seriesOptions leaves out what the page reads itself, since a request for series has no such option.
func seriesOptions(a address) address {
	if slices.Equal(a["derivative"], []string{counterChoice}) {
		a = a.without("derivative")
	}
	return a.without("versus")
}

func (p *summaryPage) showSeries(ctx context.Context, q *question.Question) (err error) {
	request := q.Series
	request.Counter = p.address.get("derivative") == counterChoice
	p.versus, err = p.seriesVersus()
	if err != nil {
		return err
	}
	reply, err := p.querySeries(ctx, request)
	if err != nil {
		return err
	}
	p.hasRows = hasValues(reply)
	if all, kept := reply.GetGroups(), request.GetLimit(); all > kept {
		p.Notes = append(p.Notes, fmt.Sprintf("This series has the first %s of %s groups, by %s. Raise Limit for more, or see them all under Answer.",
			printable.Count(int(kept)), printable.Count(int(all)), cmp.Or(request.GetSort(), "count")))
	}
	earlier, err := p.queryEarlier(ctx, request, reply.GetSeries())
	if err != nil {
		return err
	}
	p.showPoints(request, reply.GetSeries(), earlier)
	gaps, err := p.showGaps(ctx, request.GetSelection())
	if err != nil {
		return err
	}
	return p.draw(chart.SeriesOver(chart.Backdrop{Gaps: gaps, Earlier: earlier, Versus: p.versus}, p.Name, request, reply, p.zone))
}

// querySeries fills in what the reader has left to the page: the metric, the interval and the groups.
func (p *summaryPage) querySeries(ctx context.Context, request *summaryv1.QuerySeriesRequest) (*summaryv1.QuerySeriesResponse, error) {
	named := p.address.params().List("metric")
	guessed := len(named) == 0 && !request.Counter
	if guessed {
		p.useMetric(request, defaultMetric(p.summary.GetSpec()))
	}
	if len(request.GetSelection().GetBy()) > 0 {
		request.Limit = cmp.Or(request.Limit, seriesGroups)
		if len(named) > 0 {
			request.Sort = cmp.Or(request.Sort, notation.Text(named[0]))
		}
	}
	reply, err := p.queryFitting(ctx, request)
	if err != nil || !guessed || hasValues(reply) {
		return reply, err
	}
	if bare, err := p.onlyCounts(ctx, request.GetSelection()); err != nil || !bare {
		return reply, err
	}
	p.useMetric(request, "count")
	return p.summaries.QuerySeries(ctx, request)
}

// useMetric asks for one metric, and ranks the groups by it unless the reader has chosen their order.
func (p *summaryPage) useMetric(request *summaryv1.QuerySeriesRequest, name string) {
	metric, _ := notation.Metric(name) // It is the page's own.
	request.Metrics = []*summaryv1.Metric{metric}
	if len(request.GetSelection().GetBy()) > 0 {
		request.Sort = cmp.Or(p.address.get("sort"), name)
	}
}

// queryFitting gives a request with no interval one that suits its range.
func (p *summaryPage) queryFitting(ctx context.Context, request *summaryv1.QuerySeriesRequest) (*summaryv1.QuerySeriesResponse, error) {
	text := p.fittingInterval()
	if text == "" || request.Interval.Length != nil {
		return p.summaries.QuerySeries(ctx, request)
	}
	fitting, err := notation.Interval(text)
	if err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "interval: %v", err)
	}
	request.Interval.Length = fitting.Length
	reply, err := p.summaries.QuerySeries(ctx, request)
	// Only the service knows where the finer cells are gone, and so refuses the round interval.
	for _, length := range p.rollupIntervals() {
		if status.Code(err) == codes.InvalidArgument {
			request.Interval.Length = &summaryv1.Interval_Duration{Duration: durationpb.New(length)}
			reply, err = p.summaries.QuerySeries(ctx, request)
		}
	}
	return reply, err
}

// defaultMetric makes a histogram of bins.
func defaultMetric(spec *summaryv1.Spec) string {
	if spec.GetBin() != 0 {
		return "count"
	}
	return question.Metrics(spec)[0]
}

func hasValues(reply *summaryv1.QuerySeriesResponse) bool {
	return slices.ContainsFunc(reply.GetSeries(), func(series *summaryv1.Series) bool {
		return slices.ContainsFunc(series.GetPoints(), func(point *summaryv1.Point) bool { return point.Value != nil && !point.GetFilled() })
	})
}

// onlyCounts reports whether the summary has rows, and none with a value. It asks about all of them, so that
// the metric does not depend on the range.
func (p *summaryPage) onlyCounts(ctx context.Context, selection *summaryv1.Selection) (bool, error) {
	if !kinds.Of(p.summary.GetSpec()).Has(kinds.TakesBareRows) {
		return false, nil
	}
	everything := &summaryv1.Selection{Cluster: selection.GetCluster(), AllowPartial: selection.GetAllowPartial()}
	reply, err := p.summaries.Query(ctx, &summaryv1.QueryRequest{Name: p.Name, Selection: everything})
	return slices.ContainsFunc(reply.GetResults(), func(r result) bool { return r.GetCount() > 0 && r.GetStats() == nil }), err
}
