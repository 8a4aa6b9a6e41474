package dashboard

import (
	"cmp"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/chart"
	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/internal/question"
)

const day = 24 * time.Hour

// floorTime returns the start of the bucket that holds a time.
func floorTime(t time.Time, bucket time.Duration) time.Time {
	// Truncate counts from the year 1, and buckets from the Unix epoch.
	epoch := time.Unix(0, 0)
	shift := epoch.Sub(epoch.Truncate(bucket))
	return t.Add(-shift).Truncate(bucket).Add(shift)
}

func ceilTime(t time.Time, bucket time.Duration) time.Time {
	return floorTime(t.Add(bucket-1), bucket)
}

// wholeDay reads one date in both from and to as that day.
func wholeDay(a address) address {
	date, err := time.Parse(time.DateOnly, a.get("to"))
	if err != nil || a.get("from") != a.get("to") {
		return a
	}
	return a.with("to", date.AddDate(0, 0, 1).Format(time.DateOnly))
}

func (a address) unbounded() address { return a.without("from", "to", "last") }

// hasStart reports whether a range can be moved back, to be compared with.
func (a address) hasStart() bool { return a.get("from") != "" || a.get("last") != "" }

// during returns an address with another range.
func (a address) during(span chart.Span, zone *time.Location) address {
	return a.with("from", boundText(span.From, zone), "to", boundText(span.To, zone), "last", "")
}

// boundText writes a time as it is typed, in the zone, unless the clocks there showed it twice.
func boundText(t time.Time, zone *time.Location) string {
	t = t.In(zone)
	_, before := t.Add(-day).Zone()
	_, after := t.Add(day).Zone()
	switch {
	case before != after || t.Nanosecond() != 0:
		return t.UTC().Format(time.RFC3339Nano)
	case t.Second() != 0:
		return t.Format(time.DateTime)
	default:
		return t.Format("2006-01-02 15:04")
	}
}

// widenRange rewrites a range as whole buckets. The view of outliers takes any range, and the others
// refuse a short one that cuts a bucket.
func widenRange(a address, bucket time.Duration) address {
	if bucket == 0 {
		return a
	}
	q := wholeDay(a).params().Question("", question.Cells)
	q.ReadUnixTimes()
	from, to := q.Selection.GetFrom().AsTime(), q.Selection.GetTo().AsTime()
	if last := q.Selection.GetLast(); last != nil && last.AsDuration() < bucket {
		a = a.with("last", printable.Duration(bucket))
	}
	// A range that moves with the clock is to go on moving.
	if q.Selection.GetRelative() && q.Selection.GetFrom() != nil && time.Since(from) >= bucket && (q.Selection.GetTo() == nil || to.Sub(from) >= bucket) {
		return a
	}
	if q.Selection.GetFrom() != nil && !floorTime(from, bucket).Equal(from) {
		a = wholeDay(a).with("from", boundText(floorTime(from, bucket), q.Zone))
	}
	if q.Selection.GetTo() != nil && !floorTime(to, bucket).Equal(to) {
		a = a.with("to", boundText(ceilTime(to, bucket), q.Zone))
	}
	return a
}

// bucket is 0 for a summary with no time buckets.
func (p *summaryPage) bucket() time.Duration { return p.summary.GetSpec().GetBucket().AsDuration() }

func (p *summaryPage) bucketsIn(span chart.Span) int {
	return int((span.To.UnixMilli() - span.From.UnixMilli()) / p.bucket().Milliseconds())
}

// bucketsAfter counts in milliseconds, since a Duration holds only 292 years.
func (p *summaryPage) bucketsAfter(t time.Time, n int) time.Time {
	return time.UnixMilli(t.UnixMilli() + int64(n)*p.bucket().Milliseconds())
}

// finestAt returns the width of the finest level that is still kept for a time.
func (p *summaryPage) finestAt(t time.Time) time.Duration {
	spec := p.summary.GetSpec()
	width, retain := p.bucket(), spec.GetRetain()
	for _, rollup := range spec.GetRollups() {
		if retain == nil || p.now.Sub(t) <= retain.AsDuration() {
			break
		}
		width = rollup.GetWidth().AsDuration()
		retain = rollup.GetRetain()
	}
	return width
}

// snapped widens a span to whole buckets of the finest level that is kept for it.
func (p *summaryPage) snapped(span chart.Span) chart.Span {
	width := p.finestAt(span.From)
	return chart.Span{From: floorTime(span.From, width), To: ceilTime(span.To, width)}
}

// moved returns a copy of a selection with another range.
func moved(selection *summaryv1.Selection, span chart.Span) *summaryv1.Selection {
	changed := proto.CloneOf(selection)
	changed.From, changed.To = timestamppb.New(span.From), timestamppb.New(span.To)
	changed.Last, changed.Relative = nil, false
	return changed
}

// spanOf returns the whole buckets of a selection. An end that it lacks is that of the summary's data.
func (p *summaryPage) spanOf(selection *summaryv1.Selection) (span chart.Span) {
	if p.bucket() == 0 {
		return span
	}
	from, to := cmp.Or(selection.GetFrom(), p.summary.GetStart()), cmp.Or(selection.GetTo(), p.summary.GetEnd())
	switch {
	case selection.GetLast() != nil:
		span = chart.Span{From: p.now.Add(-selection.GetLast().AsDuration()), To: p.now}
	case from != nil && to != nil && from.AsTime().Before(to.AsTime()):
		span = chart.Span{From: from.AsTime(), To: to.AsTime()}
	default:
		return span
	}
	return chart.Span{From: floorTime(span.From, p.bucket()), To: ceilTime(span.To, p.bucket())}
}

// Span says which time the figures cover, whatever the form has in its fields. It is empty if there is none.
func (p *summaryPage) Span() string {
	if p.span.To.IsZero() || p.Problem != nil {
		return ""
	}
	from, to := timeText(p.span.From, p.zone), timeText(p.span.To, p.zone)
	date, _, _ := strings.Cut(from, " ")
	return from + " to " + strings.TrimPrefix(to, date+" ") + " " + p.zone.String()
}

// isRecent reports whether rows that arrive now may still fall in a selection. They may be late, so a range
// stays recent for a bucket and a few minutes.
func (p *summaryPage) isRecent(selection *summaryv1.Selection) bool {
	const lateness = 5 * time.Minute
	return selection.GetTo() == nil || selection.GetRelative() || p.now.Sub(selection.GetTo().AsTime()) < p.bucket()+lateness
}
