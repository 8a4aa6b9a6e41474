package dashboard

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/chart"
	"github.com/summaryd/summaryd/internal/notation"
	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/internal/question"
)

const (
	// fittingPoints is the most that a series has unless the reader chooses its interval.
	fittingPoints = 400
	day           = 24 * time.Hour
	// counterChoice is the value of derivative that stands for the option counter.
	counterChoice = "counter"
)

var roundIntervals = []time.Duration{
	time.Second, 10 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour, day, 7 * day, 30 * day, 90 * day, 365 * day,
}

// calendarUnits stand in for the round intervals that are about as long.
var calendarUnits = map[time.Duration]string{7 * day: "week", 30 * day: "month", 90 * day: "quarter", 365 * day: "year"}

func (p *summaryPage) showSeries(ctx context.Context, client summaryv1.SummaryServiceClient, q *question.Question) error {
	request := q.Series
	request.Counter = p.values.Get("derivative") == counterChoice
	var fallbacks []time.Duration
	if text := fittingInterval(p.summary, q.Selection); text != "" && request.Interval.Length == nil {
		fitting, err := notation.Interval(text)
		if err != nil {
			return status.Errorf(codes.InvalidArgument, "interval: %v", err)
		}
		request.Interval.Length = fitting.Length
		fallbacks = rollupIntervals(p.summary, q.Selection)
	}
	guessed := len(request.Metrics) == 0 && !request.Counter
	if guessed {
		metric, _ := notation.Metric(defaultMetric(p.summary.GetSpec())) // It is valid.
		request.Metrics = []*summaryv1.Metric{metric}
	}
	reply, err := client.QuerySeries(ctx, request)
	// Only the service knows where the finer cells are gone, and so refuses the round interval.
	for _, length := range fallbacks {
		if status.Code(err) == codes.InvalidArgument {
			request.Interval.Length = &summaryv1.Interval_Duration{Duration: durationpb.New(length)}
			reply, err = client.QuerySeries(ctx, request)
		}
	}
	if err == nil && guessed && !hasValues(reply) {
		// The rows are merely counted.
		request.Metrics[0].Figure = &summaryv1.Figure{Statistic: summaryv1.Statistic_STATISTIC_COUNT}
		reply, err = client.QuerySeries(ctx, request)
	}
	if err != nil {
		return err
	}
	p.Unreachable = reply.GetUnreachable()
	p.tabulateSeries(request, reply)
	return p.draw(chart.Series(p.Name, request, reply, p.zone))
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

// fittingInterval returns a round interval that gives a readable number of points, or "" for one bucket.
func fittingInterval(summary *summaryv1.Summary, selection *summaryv1.Selection) string {
	bucket := summary.GetSpec().GetBucket().AsDuration()
	least := leastInterval(summary, selection)
	if bucket == 0 || least <= bucket {
		return ""
	}
	for _, length := range roundIntervals {
		if length >= least && min(length, day)%bucket == 0 {
			return cmp.Or(calendarUnits[length], printable.Duration(length))
		}
	}
	return printable.Duration(least.Truncate(bucket) + bucket)
}

// rollupIntervals returns a fitting multiple of each width that an origin has rollups of, shortest first.
func rollupIntervals(summary *summaryv1.Summary, selection *summaryv1.Selection) (lengths []time.Duration) {
	least := leastInterval(summary, selection)
	for _, origin := range summary.GetOrigins() {
		for _, rollup := range origin.GetRollups() {
			width := rollup.AsDuration()
			lengths = append(lengths, least.Truncate(width)+width)
		}
	}
	slices.Sort(lengths)
	return slices.Compact(lengths)
}

func leastInterval(summary *summaryv1.Summary, selection *summaryv1.Selection) time.Duration {
	span := cmp.Or(selection.GetTo(), summary.GetEnd()).AsTime().Sub(cmp.Or(selection.GetFrom(), summary.GetStart()).AsTime())
	return cmp.Or(selection.GetLast().AsDuration(), span) / fittingPoints
}

func (p *summaryPage) tabulateSeries(request *summaryv1.QuerySeriesRequest, reply *summaryv1.QuerySeriesResponse) {
	by, groups := request.GetSelection().GetBy(), slices.Collect(slices.Chunk(reply.GetSeries(), max(1, len(request.GetMetrics()))))
	if len(groups) == 0 {
		return
	}
	header := slices.Concat(by, []string{"Start (" + p.zone.String() + ")", "Bin"})
	for _, series := range groups[0] {
		header = append(header, series.GetMetric(), "Change", "Note")
	}
	t := newTable("Points", header...)
	for _, group := range groups {
		about := p.labelCells(by, group[0].GetLabels())
		for n, first := range group[0].GetPoints() {
			row := []cell{moment(first.GetStart(), p.zone), optional(first.Bin, number)}
			for _, series := range group {
				point := series.GetPoints()[n]
				row = append(row, optional(point.Value, number), optional(point.Derivative, number), marks(point))
			}
			t.add(about, row...)
		}
	}
	p.addTable(t)
}

func marks(point *summaryv1.Point) cell {
	words := printable.Marks(point)
	slices.Sort(words)
	return cell{Text: strings.Join(words, ", "), Class: "faint"}
}
