package query

import (
	"time"

	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/summaries/outlier"
)

// Coarser is the answer to a question that needs cells that are gone. It says what to ask instead.
type Coarser struct {
	Selection *summaryv1.Selection
	Interval  *summaryv1.Interval

	// given was asked at nowMs. CutMs is a multiple of the width of each cell that it cuts, or 1.
	given        *summaryv1.Selection
	nowMs, cutMs int64
}

// Then adds what asking again has found. Where the levels of origins do not nest, a wider range may cut other cells.
func (c *Coarser) Then(next *Coarser) *Coarser {
	if c != nil {
		next.given, next.cutMs = c.given, commonMultiple(c.cutMs, next.cutMs)
	}
	return next
}

// CheckCut applies the rule for ranges to the one that was first asked, with all the cells that it came to cut.
func (c *Coarser) CheckCut() error {
	if c == nil || c.cutMs == 1 {
		return nil
	}
	if err := checkWidening(model.Grid{WidthMs: c.cutMs}, c.given, c.nowMs); err != nil {
		return invalid("only buckets of %s are left of that time, and %w", model.DurationText(c.cutMs), err)
	}
	return nil
}

func (*Coarser) Error() string {
	return "the question needs cells that a rollup has taken the place of"
}

// anyWidth and noWidth are a filter's Fits for the coarsest cells, and for the finest.
func anyWidth(int64, model.Span) bool { return true }

func noWidth(int64, model.Span) bool { return false }

// settle fits the range, and an interval unless it is nil, to what a view still has. It reads no cell.
func (s *Selection) settle(view *model.View, i *interval) error {
	// pinned is the range that the view was taken for.
	pinned := s.Filter.Span
	span, oldest := &s.Filter.Span, oldestOf(view)
	// What has expired is not covered, and must not read as a stretch with no rows.
	if span.From != model.AllBuckets.From && span.From < oldest {
		span.From = min(oldest, span.To)
	}
	s.horizon = view.Horizon
	if i == nil {
		return s.widenEdges(view.Coarse)
	}
	if err := s.checkInterval(view, i, pinned); err != nil || span.Empty() {
		return err
	}
	*span = i.widen(*span)
	if asked, closed := s.covered(model.Span{}); closed {
		return i.checkCount(asked)
	}
	return nil
}

// oldestOf returns the bucket before which a view's rows have expired.
func oldestOf(view *model.View) int64 {
	if view.Span.Empty() {
		return view.Horizon
	}
	return min(view.Horizon, view.Span.From)
}

// widenEdges asks again, for all origins alike, if an edge of the range cuts the only cells that are left.
func (s *Selection) widenEdges(coarse []model.Coarse) error {
	span, cutMs := s.Filter.Span, int64(1)
	for _, c := range coarse {
		span, cutMs = span.Union(c.Buckets), commonMultiple(cutMs, c.Width*s.Spec.Grid.WidthMs)
	}
	if span == s.Filter.Span || s.Filter.Span.Empty() {
		return nil
	}
	return &Coarser{Selection: s.widenedTo(span), given: s.given, nowMs: s.nowMs, cutMs: cutMs}
}

func (s *Selection) widenedTo(span model.Span) *summaryv1.Selection {
	wider := proto.CloneOf(s.given)
	wider.Last = nil
	if span.From != model.AllBuckets.From {
		wider.From = model.Timestamp(s.Spec.Grid.StartMs(span.From))
	}
	if span.To != model.AllBuckets.To {
		wider.To = model.Timestamp(s.Spec.Grid.StartMs(span.To))
	}
	return wider
}

// checkInterval refuses an interval that is finer than the cells that are left. If none was given, it
// asks again with the finest that covers the range.
func (s *Selection) checkInterval(view *model.View, i *interval, pinned model.Span) error {
	span, width, gone := s.Filter.Span, int64(1), model.Span{}
	if i.byDefault && span.From != model.AllBuckets.From && !span.Empty() {
		width = s.Spec.Covering(span.From, s.nowMs)
	}
	for _, c := range view.Coarse {
		if !i.fits(c.Width, c.Buckets) {
			width, gone = commonMultiple(width, c.Width), gone.Union(c.Buckets)
		}
	}
	ms := width * s.Spec.Grid.WidthMs
	switch {
	case width == 1:
		return nil
	case i.byDefault:
		again := &Coarser{Selection: s.given, Interval: &summaryv1.Interval{}, given: s.given, nowMs: s.nowMs, cutMs: 1}
		if span.Union(gone) != span {
			again.cutMs = ms
		}
		// Whole intervals may take in cells of another width, so the range is settled before the interval.
		whole := interval{ruler: even(ms), bucket: i.bucket}
		if wider := pinned.Union(whole.widen(span)); wider != pinned && ms <= maxInterval.Milliseconds() {
			again.Selection = s.widenedTo(wider)
		} else {
			again.Interval.Length = &summaryv1.Interval_Duration{Duration: model.Duration(ms)}
		}
		return again
	default:
		return i.tooFine(ms, gone)
	}
}

// tooFine refuses the interval because, in some buckets, the cells that are left are so long.
func (i *interval) tooFine(ms int64, buckets model.Span) error {
	return invalid("only buckets of %s are left%s, and the interval would cut them; ask for the interval %[1]s%[3]s, or for a later range",
		model.DurationText(ms), i.grid.RangeText(buckets), i.inUTC())
}

func (i *interval) inUTC() string {
	if i.zone.Location == time.UTC {
		return ""
	}
	return ", which is aligned to UTC"
}

// commonMultiple stops growing past the longest interval, which is then refused.
func commonMultiple(a, b int64) int64 {
	limit := maxInterval.Milliseconds()
	factor := a / outlier.CellWidth(a, b)
	if factor > limit/b {
		return limit + 1
	}
	return factor * b
}
