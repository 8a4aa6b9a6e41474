package query

import (
	"fmt"
	"regexp"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// These bound the work for each label set.
const (
	maxMatchers     = 64
	maxPatternBytes = 16 << 10
)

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
	text := given.GetValue()
	switch kind := given.GetType(); kind {
	case summaryv1.MatchType_MATCH_TYPE_UNSPECIFIED, summaryv1.MatchType_MATCH_TYPE_EQUAL:
		filter.Values = map[string]bool{text: true}
	case summaryv1.MatchType_MATCH_TYPE_NOT_EQUAL:
		filter.Match = func(value string) bool { return value != text }
	case summaryv1.MatchType_MATCH_TYPE_REGEXP, summaryv1.MatchType_MATCH_TYPE_NOT_REGEXP:
		var pattern *regexp.Regexp
		pattern, err = anchored(text)
		filter.Match = func(value string) bool {
			return pattern.MatchString(value) == (kind == summaryv1.MatchType_MATCH_TYPE_REGEXP)
		}
	default:
		err = fmt.Errorf("%v is not a comparison; give =, !=, =~ or !~", kind)
	}
	return filter, err
}

// anchored compiles a pattern that must match a whole value, line breaks included.
func anchored(pattern string) (*regexp.Regexp, error) {
	if len(pattern) > maxPatternBytes {
		return nil, fmt.Errorf("the regular expression has %d bytes, over the limit of %d; list values with where", len(pattern), maxPatternBytes)
	}
	// On its own first, or a stray bracket could pair with those around it.
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, fmt.Errorf("%w; the syntax is RE2's, in which .* stands for any text", err)
	}
	return regexp.Compile(`^(?s:` + pattern + `)$`)
}
