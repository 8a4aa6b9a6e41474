package notation

import (
	"fmt"
	"regexp"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// maxPatternBytes bounds the work for each value.
const maxPatternBytes = 16 << 10

// Match returns the test of whether a value satisfies a matcher.
func Match(matcher *summaryv1.LabelMatcher) (func(value string) bool, error) {
	text := matcher.GetValue()
	switch kind := matcher.GetType(); kind {
	case summaryv1.MatchType_MATCH_TYPE_UNSPECIFIED, summaryv1.MatchType_MATCH_TYPE_EQUAL:
		return func(value string) bool { return value == text }, nil
	case summaryv1.MatchType_MATCH_TYPE_NOT_EQUAL:
		return func(value string) bool { return value != text }, nil
	case summaryv1.MatchType_MATCH_TYPE_REGEXP, summaryv1.MatchType_MATCH_TYPE_NOT_REGEXP:
		pattern, err := anchored(text)
		if err != nil {
			return nil, err
		}
		wanted := kind == summaryv1.MatchType_MATCH_TYPE_REGEXP
		return func(value string) bool { return pattern.MatchString(value) == wanted }, nil
	default:
		return nil, fmt.Errorf("%v is not a comparison; give =, !=, =~ or !~", kind)
	}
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
