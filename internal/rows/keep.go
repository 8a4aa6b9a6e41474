package rows

import (
	"fmt"

	"github.com/summaryd/summaryd/internal/notation"
)

// Filter keeps the rows in which one field satisfies a matcher.
type Filter struct {
	column string
	// condition is the comparison and its value.
	condition string
	match     func(string) bool
}

func parseFilters(text string) ([]Filter, error) {
	matchers, err := notation.Matchers(text)
	if err != nil {
		return nil, err
	}
	filters := make([]Filter, len(matchers))
	for i, matcher := range matchers {
		matcher.Value = notation.Text(matcher.GetValue())
		match, err := notation.Match(matcher)
		if err != nil {
			return nil, err
		}
		filters[i] = Filter{matcher.GetName(), fmt.Sprintf("%d %s", matcher.GetType(), matcher.GetValue()), match}
	}
	return filters, nil
}
