package dashboard

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/chart"
	"github.com/summaryd/summaryd/internal/printable"
)

const (
	// bucketsPerCall is the most points that a series may have.
	bucketsPerCall = 100_000
	// maxChecked bounds the work for a page. A year of minutes is within it.
	maxChecked = 6 * bucketsPerCall
	// gapContext is how many buckets a gap's link shows on each side of it.
	gapContext = 10
	// gapsTimeout is shorter than the page's. A series may read rollups, while its gaps need every bucket.
	gapsTimeout = pageTimeout / 2
)

// showGaps says how many buckets of the range have no rows, and where, whatever the interval.
func (p *summaryPage) showGaps(ctx context.Context, selection *summaryv1.Selection) ([]chart.Span, error) {
	checked := p.checkedSpan()
	if !checked.From.Before(checked.To) {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, gapsTimeout)
	defer cancel()
	gaps, err := p.findGaps(ctx, selection, checked)
	switch status.Code(err) {
	case codes.OK:
	case codes.InvalidArgument, codes.ResourceExhausted, codes.DeadlineExceeded:
		p.Notes = append(p.Notes, "The empty buckets of this range cannot be counted: "+status.Convert(err).Message())
		return nil, nil
	default:
		return nil, err
	}
	p.Notes = append(p.Notes, p.gapsText(gaps, checked, len(selection.GetBy()) > 0))
	around := p.address.without("interval", "order")
	p.Gaps = tabulate(p.visit, layout{ID: "gaps", Title: "Empty buckets", order: "-from"}, gaps,
		timeColumn("From", p.zone, func(gap chart.Span) *timestamppb.Timestamp { return timestamppb.New(gap.From) }).linked(func(gap chart.Span) string {
			margin := gapContext * p.bucket()
			return around.during(p.snapped(chart.Span{From: gap.From.Add(-margin), To: gap.To.Add(margin)}), p.zone).link()
		}),
		timeColumn("To", p.zone, func(gap chart.Span) *timestamppb.Timestamp { return timestamppb.New(gap.To) }),
		col("Buckets", func(gap chart.Span) cell { return count(p.bucketsIn(gap)) }))
	return gaps, nil
}

// checkedSpan leaves out the buckets that are not over and those that have expired, which are no gaps.
func (p *summaryPage) checkedSpan() chart.Span {
	span, bucket := p.span, p.bucket()
	if span.To.IsZero() {
		return span
	}
	if over := floorTime(p.now, bucket); span.To.After(over) {
		span.To = over
	}
	if retain := p.summary.GetSpec().GetRetain(); retain != nil {
		// The oldest bucket may expire while the page is made.
		if kept := ceilTime(p.now.Add(pageTimeout-retain.AsDuration()), bucket); span.From.Before(kept) {
			span.From = kept
		}
	}
	if p.bucketsIn(span) > maxChecked {
		span.From = p.bucketsAfter(span.To, -maxChecked)
	}
	return span
}

// findGaps returns the runs of empty buckets, in order.
func (p *summaryPage) findGaps(ctx context.Context, selection *summaryv1.Selection, span chart.Span) (gaps []chart.Span, _ error) {
	interval := &summaryv1.Interval{Length: &summaryv1.Interval_Duration{Duration: p.summary.GetSpec().GetBucket()}}
	for rest := span; rest.From.Before(rest.To); {
		part := chart.Span{From: rest.From, To: p.bucketsAfter(rest.From, min(bucketsPerCall, p.bucketsIn(rest)))}
		rest.From = part.To
		request := &summaryv1.QuerySeriesRequest{Name: p.Name, Selection: moved(selection, part), Interval: interval}
		request.Selection.By = nil
		reply, err := p.summaries.QuerySeries(ctx, request)
		if err != nil {
			return nil, err
		}
		for _, series := range reply.GetSeries() {
			for _, point := range slices.DeleteFunc(series.GetPoints(), func(point *summaryv1.Point) bool { return point.GetValue() > 0 }) {
				if n := len(gaps); n > 0 && gaps[n-1].To.Equal(point.GetStart().AsTime()) {
					gaps[n-1].To = point.GetEnd().AsTime()
				} else {
					gaps = append(gaps, chart.SpanOf(point))
				}
			}
		}
	}
	return gaps, nil
}

func (p *summaryPage) gapsText(gaps []chart.Span, checked chart.Span, grouped bool) string {
	var empty int
	for _, gap := range gaps {
		empty += p.bucketsIn(gap)
	}
	text := fmt.Sprintf("Empty buckets: %s of %s", printable.Count(empty), printable.Count(p.bucketsIn(checked)))
	if checked.From.After(p.span.From) {
		text += " since " + timeText(checked.From, p.zone)
	}
	if empty > 0 {
		text += ", in " + printable.Plural(uint64(len(gaps)), "gap")
	}
	if grouped {
		text += ", over all groups together"
	}
	return text + "."
}
