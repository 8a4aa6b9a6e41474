package model

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/types/known/durationpb"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// formerSpec is a spec that a summary had until it was altered.
type formerSpec struct {
	*Spec
	untilMs int64
	// first is the first bucket that the summary had ever held by then.
	first int64
}

// closed returns the bucket before which a level may have been dropped. A late row must not open such
// a bucket again, as it would pass for all of it.
func (f formerSpec) closed(grid Grid, levels Levels, level int, byMs int64) int64 {
	if oldest := f.oldest(grid, levels, level, min(f.untilMs, byMs)); f.first < oldest {
		return oldest
	}
	return AllBuckets.From
}

// StoredSpec reads a summary's spec, and those that it had before.
func StoredSpec(message *summaryv1.Spec, former []*storev1.FormerSpec) (*Spec, error) {
	var all []formerSpec
	for _, stored := range former {
		spec, err := NewSpec(stored.GetSpec())
		if err != nil {
			return nil, err
		}
		spec.former = slices.Clip(all)
		all = append(all, formerSpec{spec, stored.GetUntilUnixMs(), stored.GetFirstBucket()})
	}
	spec, err := NewSpec(message)
	if err == nil {
		spec.former = slices.Clip(all)
	}
	return spec, err
}

// Former returns the stored form of the specs that the summary had before.
func (s *Spec) Former() (stored []*storev1.FormerSpec) {
	for _, f := range s.former {
		stored = append(stored, &storev1.FormerSpec{Spec: f.message, UntilUnixMs: f.untilMs, FirstBucket: f.first})
	}
	return stored
}

// Alterations counts the specs that the summary had before.
func (s *Spec) Alterations() int { return len(s.former) }

// After returns the spec that the summary had after so many alterations.
func (s *Spec) After(alterations int) *Spec {
	if alterations < len(s.former) {
		return s.former[alterations].Spec
	}
	return s
}

// Alter returns the summary's spec with some changes, or the same one if they change nothing.
func (h Holding) Alter(request *summaryv1.AlterSummaryRequest, nowMs int64) (_ *Spec, err error) {
	s := h.Spec
	if request.GetRetention() == nil && request.GetRule() == nil && len(request.GetRollups())+len(request.GetDropRollups()) == 0 {
		return nil, fault.New(fault.InvalidRequest, "give something to alter: a retention, a rollup, or a part of an outlier rule")
	}
	message := s.Proto()
	if request.GetRetain() != nil || request.GetRetainForever() {
		message.Retain = request.GetRetain()
	}
	if request.GetRule() != nil {
		if message.GetOutlier() == nil {
			return nil, fault.New(fault.InvalidSpec, "kind %s has no outlier rule to alter", s.Kind.Name)
		}
		message.Kind = &summaryv1.Spec_Outlier{Outlier: alterRule(message.GetOutlier(), request.GetRule())}
	}
	if message.Rollups, err = alterRollups(message.GetRollups(), request); err != nil {
		return nil, err
	}
	altered, err := NewSpec(message)
	if err != nil || s.compare(altered, "", "", everyField) == nil {
		return s, err
	}
	before := formerSpec{Spec: s, untilMs: nowMs, first: AllBuckets.To}
	if !h.Dropped.Empty() {
		before.first = h.Dropped.From
	}
	for _, part := range h.Parts {
		before.first = min(before.first, part.First)
	}
	altered.former = slices.Concat(s.former, []formerSpec{before})
	return altered, nil
}

// alterRule lets windows that did not overlap stay so when only their length changes.
func alterRule(stored, given *summaryv1.OutlierRule) *summaryv1.OutlierRule {
	rule := override(stored, given)
	if given.GetSlide() == nil && stored.GetSlide().AsDuration() == stored.GetWindow().AsDuration() {
		rule.Slide = rule.GetWindow()
	}
	return rule
}

func alterRollups(rollups []*summaryv1.Rollup, request *summaryv1.AlterSummaryRequest) ([]*summaryv1.Rollup, error) {
	without := func(width *durationpb.Duration) []*summaryv1.Rollup {
		return slices.DeleteFunc(rollups, func(r *summaryv1.Rollup) bool { return r.GetWidth().AsDuration() == width.AsDuration() })
	}
	for _, width := range request.GetDropRollups() {
		before := len(rollups)
		if rollups = without(width); len(rollups) == before {
			return nil, fault.New(fault.InvalidSpec, "the summary has no rollup of %s to drop; describe lists those it has",
				DurationText(width.AsDuration().Milliseconds()))
		}
	}
	for _, rollup := range request.GetRollups() {
		rollups = without(rollup.GetWidth())
	}
	rollups = append(rollups, request.GetRollups()...)
	slices.SortFunc(rollups, func(a, b *summaryv1.Rollup) int {
		return cmp.Compare(a.GetWidth().AsDuration(), b.GetWidth().AsDuration())
	})
	return rollups, nil
}

// Dropped returns what the spec does not keep of some parts, which were captured with their totals.
func (s *Spec) Dropped(parts []Part, nowMs int64) (dropped Size, err error) {
	for _, part := range parts {
		horizons := s.Horizons(part.Levels, nowMs)
		for level := range part.Levels.Top() + 1 {
			totals, err := part.Totals(Span{LevelSlots(level).From, horizons[level]})
			if err != nil {
				return Size{}, err
			}
			_, size := totals.Sum()
			dropped = dropped.Plus(part.Levels.count(level, size))
		}
	}
	return dropped, nil
}
