package query

import (
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/notation"
	"github.com/summaryd/summaryd/service/internal/model"
)

// maxMatchers bounds the work for each label set.
const maxMatchers = 64

func (s *Selection) addMatchers(matchers []*summaryv1.LabelMatcher) error {
	if len(matchers) > maxMatchers {
		return invalid("match: %d matchers are too many; the limit is %d", len(matchers), maxMatchers)
	}
	for _, matcher := range matchers {
		filter, err := newMatcher(s.Spec, matcher)
		if err != nil {
			return invalid("match: %w", err)
		}
		s.Filter.Where = append(s.Filter.Where, filter)
	}
	return nil
}

func newMatcher(spec *model.Spec, given *summaryv1.LabelMatcher) (filter model.LabelFilter, err error) {
	if filter.Label, err = spec.LabelIndex(given.GetName()); err != nil {
		return filter, err
	}
	// A plain value is looked up, where any other test is put to each label set.
	if kind := given.GetType(); kind == summaryv1.MatchType_MATCH_TYPE_UNSPECIFIED || kind == summaryv1.MatchType_MATCH_TYPE_EQUAL {
		filter.Values = map[string]bool{given.GetValue(): true}
		return filter, nil
	}
	filter.Match, err = notation.Match(given)
	return filter, err
}
