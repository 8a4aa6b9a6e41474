package query

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/types/known/timestamppb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/summaries/outlier"
)

// The limits of a reply keep it under 256 MiB. Each window and episode repeats the labels of its group.
const (
	maxOutliers          = 1_000_000
	maxOutlierLabelBytes = 100 << 20
)

// Outliers is a search for outliers that is valid for a spec.
type Outliers struct {
	Selection
	overrides    *summaryv1.OutlierRule
	episodesOnly bool
}

// NewOutliers checks a request against a spec. The rule is left to Answer: the nodes of a cluster
// may store different ones, and only the one that is applied has to fit the overrides.
func NewOutliers(spec *model.Spec, request *summaryv1.QueryOutliersRequest, nowMs int64) (*Outliers, error) {
	if _, err := spec.Rule(nil); err != nil {
		return nil, invalid("%w", err)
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
	return &Outliers{selection, request.GetRule(), request.GetEpisodesOnly()}, nil
}

// Cells passes every bucket of the selected label sets. The range asked only picks windows, whose
// baselines lie outside it.
func (o *Outliers) Cells() model.Filter {
	return model.Filter{Span: model.AllBuckets, Where: o.Filter.Where, Fits: noWidth}
}

// Answer judges a view of the cells that pass the filter.
func (o *Outliers) Answer(ctx context.Context, view *model.View) (*summaryv1.QueryOutliersResponse, error) {
	whole, err := o.judgeable(view)
	if err != nil {
		return nil, err
	}
	var hasRows, hasValues bool
	account := budget.Of(ctx)
	groups, err := readGroups(ctx, o.Selection, view, decoding(o.Spec, func(cells *[]outlier.Cell, cell model.Cell) error {
		if cell.Bucket < whole.From {
			return nil
		}
		totals := cell.Totals()
		hasRows, hasValues = true, hasValues || totals.Values > 0
		*cells = append(*cells, totals)
		return account.Take(cellBytes)
	}))
	if err != nil {
		return nil, err
	}
	rule, err := o.ruleFor(hasRows, hasValues)
	if err != nil {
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
	detector, err := outlier.New(rule.Rule, outlier.Span(whole))
	if err != nil {
		return nil, err
	}
	detector = detector.Starting(outlier.Span(o.Filter.Span))
	if _, ok := detector.Covered(); !ok {
		response.NotJudged = fmt.Sprintf("none starts in the range asked and lies, with its baseline, between the summary's first and last bucket (%s to %s)",
			bucketText(o.Spec.Grid, whole.From), bucketText(o.Spec.Grid, whole.To))
		return response, nil
	}
	detector = o.asOfNow(detector)
	found, judged, err := o.judge(account, detector, groups)
	if err != nil {
		return nil, err
	}
	covered, over := detector.Covered()
	switch {
	case judged:
		response.Start, response.End = o.startOf(covered.From), o.startOf(covered.To)
	case !over:
		response.NotJudged = "none in the range is over yet, and a window that is still filling cannot show a fall"
	case !hasRows:
		response.NotJudged = "no rows match the filter"
	default:
		response.NotJudged = fmt.Sprintf("none in the range has both enough rows (the min count is %d, and a mean needs a value) and a baseline above 0", rule.MinCount)
	}
	for _, group := range found {
		o.report(group, response)
	}
	return response, nil
}

// judgeable returns the span of a view from the last cell on that is too coarse for the rule.
func (o *Outliers) judgeable(view *model.View) (whole model.Span, err error) {
	rule, err := o.Spec.Rule(o.overrides)
	if err != nil {
		return whole, invalid("rule: %w", err)
	}
	whole = view.Span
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

func (o *Outliers) asOfNow(detector *outlier.Detector) *outlier.Detector {
	grid := o.Spec.Grid
	now := grid.BucketAt(o.nowMs)
	return detector.AsOf(now, float64(o.nowMs+1-grid.StartMs(now))/float64(grid.WidthMs))
}

func (o *Outliers) ruleFor(hasRows, hasValues bool) (model.Rule, error) {
	rule, err := o.Spec.Rule(o.overrides)
	if err != nil {
		return rule, invalid("rule: %w", err)
	}
	if rule = rule.Settled(hasValues); hasRows && !hasValues && rule.Measure != outlier.Count {
		return rule, invalid("no selected row has a value, so there is no sum or mean to judge; use the measure count, or load values")
	}
	return rule, nil
}

// groupEpisodes is the episodes of a group that has some.
type groupEpisodes struct {
	labels   map[string]string
	episodes []outlier.Episode
}

// judge builds no message, so that a reply that is too large is refused at little cost.
func (o *Outliers) judge(account *budget.Account, detector *outlier.Detector, groups []*group[[]outlier.Cell]) (found []groupEpisodes, judged bool, err error) {
	var size outliersSize
	for _, group := range groups {
		judged = judged || detector.Judges(group.kept)
		var episodes []outlier.Episode
		for episode := range detector.Episodes(group.kept) {
			windows, labelBytes := o.windowsOf(episode), o.labelBytes(group.values)
			if err := size.add(windows, labelBytes); err != nil {
				return nil, false, err
			}
			if err := account.Take(int((1 + windows) * (pointBytes + labelBytes))); err != nil {
				return nil, false, err
			}
			episodes = append(episodes, episode)
		}
		if len(episodes) > 0 {
			found = append(found, groupEpisodes{o.labelMap(group.values), episodes})
		}
	}
	return found, judged, nil
}

// windowsOf returns how many of an episode's windows go into the reply.
func (o *Outliers) windowsOf(episode outlier.Episode) int64 {
	if o.episodesOnly {
		return 0
	}
	return episode.Count
}

type outliersSize struct{ episodes, windows, labelBytes int64 }

// add counts one episode, and refuses a reply that has outgrown its limits.
func (s *outliersSize) add(windows, labelBytes int64) error {
	const wayOut = "raise the ratio or the min count, or select fewer labels or less time"
	s.episodes, s.windows = s.episodes+1, s.windows+windows
	if s.windows > maxOutliers {
		return fault.New(fault.LimitExceeded, "at least %d windows break the rule, over the limit of %d; ask for episodes only, %s",
			s.windows, maxOutliers, wayOut)
	}
	if s.episodes > maxOutliers {
		return fault.New(fault.LimitExceeded, "the outliers form more episodes than the limit of %d; %s", maxOutliers, wayOut)
	}
	if s.labelBytes += (1 + windows) * labelBytes; s.labelBytes > maxOutlierLabelBytes {
		return fault.New(fault.LimitExceeded, "the labels of the outliers are over the limit of %d MiB; %s", maxOutlierLabelBytes>>20, wayOut)
	}
	return nil
}

func (o *Outliers) report(group groupEpisodes, response *summaryv1.QueryOutliersResponse) {
	for _, e := range group.episodes {
		response.Episodes = append(response.Episodes, &summaryv1.Episode{
			Labels: group.labels, Start: o.startOf(e.Start), End: o.startOf(e.End),
			Value: e.Peak.Value, Baseline: e.Peak.Baseline, Ratio: e.Peak.Ratio, Windows: uint64(e.Count),
		})
		if o.episodesOnly {
			continue
		}
		for w := range e.Windows() {
			response.Outliers = append(response.Outliers, &summaryv1.Outlier{
				Labels: group.labels, Start: o.startOf(w.Start), End: o.startOf(w.End),
				Value: w.Value, Baseline: w.Baseline, Ratio: w.Ratio,
			})
		}
	}
}

func (o *Outliers) startOf(bucket int64) *timestamppb.Timestamp {
	return model.Timestamp(o.Spec.Grid.StartMs(bucket))
}
