package query

import (
	"context"
	"fmt"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/summaries/outlier"
)

// anyTime has every bucket that can hold a row, and is short enough for a detector.
var anyTime = model.Span{From: -1 << 56, To: 1 << 56}

// Outliers is a search for outliers that is valid for a spec.
type Outliers struct {
	Selection
	overrides             *summaryv1.OutlierRule
	episodesOnly, overlap bool
	// settled is, for a question about now, the first bucket that does not count for a fall.
	settled int64
}

// RuleNeeded is the answer to a search whose cells depend on the summary's rule, in which nodes may
// differ. It says with what rule to ask again.
type RuleNeeded struct{ Rule *summaryv1.OutlierRule }

func (*RuleNeeded) Error() string { return "the question must state its whole rule" }

// NewOutliers checks a request against a spec. The rule is left to Answer: the nodes of a cluster
// may store different ones, and only the one that is applied has to fit the overrides.
func NewOutliers(spec *model.Spec, request *summaryv1.QueryOutliersRequest, nowMs int64) (*Outliers, error) {
	if !spec.Grid.Timed() {
		return nil, invalid("outliers are windows of time, and the summary has no time buckets; create one with a bucket width, or of kind outlier")
	}
	// The range picks windows, so it may be of any length.
	selection, err := selectWidened(spec, request.GetSelection(), nowMs)
	if err != nil {
		return nil, err
	}
	if len(selection.By) == 0 {
		for label := range spec.Labels {
			selection.By = append(selection.By, label)
		}
	}
	o := &Outliers{Selection: selection, overrides: request.GetRule(), episodesOnly: request.GetEpisodesOnly(), overlap: request.GetOverlap()}
	return o, o.setLateness(request)
}

func (o *Outliers) setLateness(request *summaryv1.QueryOutliersRequest) error {
	ms := o.Spec.Grid.WidthMs
	if given := request.GetLateness(); given != nil {
		if !o.live() {
			return invalid("lateness is for a question about now; give last too")
		}
		if !given.IsValid() || given.AsDuration() < 0 || given.AsDuration() > maxInterval {
			return invalid("lateness is %v; it must be from 0 to %s", given.AsDuration(), model.DurationText(maxInterval.Milliseconds()))
		}
		ms = given.AsDuration().Milliseconds()
	}
	o.settled = o.Spec.Grid.BucketAt(o.nowMs - ms)
	return nil
}

// live reports whether the question is about now.
func (o *Outliers) live() bool { return o.given.GetLast() != nil }

// needsRule reports whether the cells to read depend on some part of the rule that was not given.
func (o *Outliers) needsRule() bool {
	given := o.overrides
	looksBack := given.GetBaseline() == summaryv1.Baseline_BASELINE_AGO || given.GetBaseline() == summaryv1.Baseline_BASELINE_TRAILING
	whole := given.GetWindow() != nil && given.GetSlide() != nil && given.GetBaseline() != 0 && given.GetDirection() != 0 &&
		(given.GetLookback() != nil || !looksBack)
	return o.Filter.Span != model.AllBuckets && !whole
}

// Cells passes the buckets of the windows that the range picks, and those of their baselines.
func (o *Outliers) Cells() model.Filter {
	filter := model.Filter{Span: model.AllBuckets, Where: o.Filter.Where, Fits: noWidth, FindsBusy: true}
	if o.Filter.Span == model.AllBuckets {
		return filter
	}
	rule, err := o.Spec.Rule(o.overrides)
	if err != nil || o.needsRule() {
		return model.Filter{}
	}
	detector, err := o.detector(rule, anyTime)
	if err != nil {
		return model.Filter{}
	}
	baselines, windows := detector.Needs()
	if rule.Baseline != outlier.Overall {
		filter.Pieces = model.Spans{}.Append(model.Span(baselines)).Append(model.Span(windows))
		filter.Span = model.Span(baselines).Union(model.Span(windows))
	}
	return filter
}

// detector returns one for the windows that the range picks, in data that covers some buckets.
func (o *Outliers) detector(rule model.Rule, whole model.Span) (*outlier.Detector, error) {
	grid, starts := o.Spec.Grid, o.Filter.Span
	now := grid.BucketAt(o.nowMs)
	elapsed := float64(o.nowMs+1-grid.StartMs(now)) / float64(grid.WidthMs)
	detector, err := outlier.New(rule.Rule, outlier.Span(o.upToNow(whole)))
	switch {
	case err != nil:
		return nil, err
	case o.live():
		return detector.AsOf(now, elapsed).Live(starts.From, o.settled), nil
	case o.overlap && starts.From != model.AllBuckets.From:
		starts.From -= rule.Window - 1
	}
	return detector.Starting(outlier.Span(starts)).AsOf(now, elapsed), nil
}

// upToNow makes the data of a question about now end at the clock, however long before that its last row came.
func (o *Outliers) upToNow(data model.Span) model.Span {
	if o.live() && !data.Empty() {
		data.To = o.Filter.Span.To
		data.From = min(data.From, data.To)
	}
	return data
}

// Answer judges a view of the cells that pass the filter.
func (o *Outliers) Answer(ctx context.Context, view *model.View) (*summaryv1.QueryOutliersResponse, error) {
	rule, err := o.Spec.Rule(o.overrides)
	if err != nil {
		return nil, invalid("rule: %w", err)
	}
	if o.needsRule() {
		return nil, &RuleNeeded{rule.Message}
	}
	whole, err := o.judgeable(view, rule)
	if err != nil {
		return nil, err
	}
	var hasRows, hasValues bool
	account := budget.Of(ctx)
	groups, err := readGroups(ctx, o.Selection, view, func(cells *[]outlier.Cell, cell model.Cell) error {
		totals, err := o.Spec.Totals(cell)
		if err != nil || cell.Bucket < whole.From {
			return err
		}
		hasRows, hasValues = true, hasValues || totals.Values > 0
		*cells = append(*cells, totals)
		return account.Take(cellBytes)
	})
	if err != nil {
		return nil, err
	}
	rule = rule.Settled(hasValues)
	if err := o.checkMeasure(rule, hasRows && !hasValues); err != nil {
		return nil, err
	}
	response := &summaryv1.QueryOutliersResponse{Rule: rule.Message}
	for _, label := range o.By {
		response.By = append(response.By, o.Spec.Labels[label])
	}
	if whole.Empty() {
		response.NotJudged = "the summary has no rows"
		return response, nil
	}
	detector, err := o.detector(rule, whole)
	if err != nil {
		return nil, err
	}
	detector = detector.Without(outlier.Span(view.Silence(o.upToNow(whole))))
	found, judged, err := o.judge(account, detector, groups)
	if err != nil {
		return nil, err
	}
	if !judged {
		response.NotJudged = o.whyNotJudged(detector, rule, whole, hasRows)
		return response, nil
	}
	covered, _ := detector.Covered()
	response.Start, response.End = o.startOf(covered.From), o.startOf(covered.To)
	for _, group := range found {
		o.report(group, response)
	}
	return response, nil
}

func (o *Outliers) checkMeasure(rule model.Rule, onlyBareRows bool) error {
	switch kind := o.Spec.Kind; {
	case rule.Measure == outlier.Count:
		return nil
	case !kind.Has(model.AnswersStats):
		return invalid("kind %s has no sum or mean to judge; use the measure count", kind.Name)
	// In a range, that may pass: it is then a reason why nothing was judged.
	case onlyBareRows && o.Filter.Span == model.AllBuckets:
		return invalid("no selected row has a value, so there is no sum or mean to judge; use the measure count, or load values")
	default:
		return nil
	}
}

func (o *Outliers) whyNotJudged(detector *outlier.Detector, rule model.Rule, whole model.Span, hasRows bool) string {
	_, fits := detector.Covered()
	switch grid := o.Spec.Grid; {
	case !fits && o.fitsRise(rule, whole):
		return "none in the range is over yet, and a window that is still filling cannot show a fall"
	case !fits && o.live():
		return fmt.Sprintf("none in the range asked lies, with its baseline, after the summary's first bucket (%s)", bucketText(grid, whole.From))
	case !fits:
		return fmt.Sprintf("none starts in the range asked and lies, with its baseline, between the summary's first and last bucket (%s to %s)",
			bucketText(grid, whole.From), bucketText(grid, whole.To))
	case !hasRows && o.Filter.Span != model.AllBuckets:
		return "no rows match in the windows of the range or in their baselines; a source that has been silent for longer needs a longer baseline"
	case !hasRows:
		return "no rows match the filter"
	default:
		return fmt.Sprintf("none in the range has both enough rows (the min count is %d, and a mean needs a value) and a baseline above 0", rule.MinCount)
	}
}

// fitsRise reports whether the range has room for a window if that need not be over.
func (o *Outliers) fitsRise(rule model.Rule, whole model.Span) bool {
	rule.Direction = outlier.Up
	detector, err := o.detector(rule, whole)
	if err != nil {
		return false
	}
	_, fits := detector.Covered()
	return fits
}

// judgeable returns the span of a view from the last cell on that is too coarse for the rule.
func (o *Outliers) judgeable(view *model.View, rule model.Rule) (model.Span, error) {
	whole := view.Span
	var gone model.Coarse
	for _, c := range view.Coarse {
		if whole = whole.Union(c.Buckets); outlier.CellWidth(rule.Window, rule.Slide, rule.Lookback)%c.Width != 0 {
			gone = model.Coarse{Buckets: gone.Buckets.Union(c.Buckets), Width: commonMultiple(max(gone.Width, 1), c.Width)}
		}
	}
	if gone.Buckets.Empty() {
		return whole, nil
	}
	whole.From = gone.Buckets.To
	if asked := o.Filter.Span; whole.Empty() || asked.To <= whole.From || (asked.From != model.AllBuckets.From && asked.From < whole.From) {
		return whole, invalid("only buckets of %s are left%s, and the windows would cut them; give a window, slide and lookback that are multiples of %[1]s, or a later range",
			model.DurationText(gone.Width*o.Spec.Grid.WidthMs), o.Spec.Grid.RangeText(gone.Buckets))
	}
	return whole, nil
}
