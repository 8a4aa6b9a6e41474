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
}

func (*Coarser) Error() string {
	return "the question needs cells that a rollup has taken the place of"
}

// anyWidth and noWidth are a filter's Fits for the coarsest cells, and for the finest.
func anyWidth(int64, model.Span) bool { return true }

func noWidth(int64, model.Span) bool { return false }

// settle fits the range, and an interval unless it is nil, to what a view still has. It reads no cell.
func (s *Selection) settle(view *model.View, i *interval) error {
	// pinned is the range that the view was taken for. A second question keeps all of it, since a short one may be refused.
	pinned := s.Filter.Span
	span, oldest := &s.Filter.Span, view.Horizon
	if !view.Span.Empty() {
		oldest = min(oldest, view.Span.From)
	}
	// What has expired is not covered, and must not read as a stretch with no rows.
	if span.From != model.AllBuckets.From && span.From < oldest {
		span.From = min(oldest, span.To)
	}
	s.horizon = view.Horizon
	if i == nil {
		return s.widenEdges(view.Coarse, pinned)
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

// widenEdges asks again, for all origins alike, if an edge of the range cuts the only cells that are left.
func (s *Selection) widenEdges(coarse []model.Coarse, pinned model.Span) error {
	span, width := s.Filter.Span, int64(1)
	for _, c := range coarse {
		span, width = span.Union(c.Buckets), max(width, c.Width)
	}
	if span == s.Filter.Span || s.Filter.Span.Empty() {
		return nil
	}
	if err := s.checkCut(span, width); err != nil {
		return err
	}
	return &Coarser{Selection: s.widenedTo(pinned.Union(span))}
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

// checkCut applies the rule for ranges with cells of a width, if they make the range wider.
func (s *Selection) checkCut(wider model.Span, width int64) error {
	if wider == s.Filter.Span {
		return nil
	}
	grid := model.Grid{WidthMs: s.Spec.Grid.WidthMs * width}
	if err := checkWidening(grid, s.given, s.nowMs); err != nil {
		return invalid("only buckets of %s are left of that time, and %w", model.DurationText(grid.WidthMs), err)
	}
	return nil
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
		if err := s.checkCut(span.Union(gone), width); err != nil {
			return err
		}
		// Whole intervals may take in cells of another width, so the range is settled before the interval.
		whole := interval{ruler: even(ms), bucket: i.bucket}
		if wider := pinned.Union(whole.widen(span)); wider != pinned && ms <= maxInterval.Milliseconds() {
			return &Coarser{Selection: s.widenedTo(wider), Interval: &summaryv1.Interval{}}
		}
		length := &summaryv1.Interval_Duration{Duration: model.Duration(ms)}
		return &Coarser{Selection: s.given, Interval: &summaryv1.Interval{Length: length}}
	default:
		return invalid("only buckets of %s are left%s, and the interval would cut them; ask for the interval %[1]s%[3]s, or for a later range",
			model.DurationText(ms), s.Spec.Grid.RangeText(gone), i.inUTC())
	}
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
