package question

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const (
	// Near values are sought among so many of the heaviest, by so many of their first characters.
	maxCandidates, maxCompared = 10_000, 64
	maxNear                    = 5
	// patternMarks are what make a value look like a list or a glob.
	patternMarks = ",|*?"
)

// Miss is a filter that no label set in a range passes.
type Miss struct {
	Label, Value string
	// Match is the matcher that was meant, if the filter would pass some as a list or a glob.
	Match string
	// Near has the values most like it. It is empty if there is a Match.
	Near []string
}

// condition is one value of a filter, or one matcher.
type condition struct {
	*summaryv1.LabelMatcher
	// alternatives has all the values of its filter.
	alternatives []string
}

// Misses finds the filters of a selection that pass nothing. If its answer had rows, it checks only
// the values that look like patterns and stand beside others.
func Misses(ctx context.Context, client summaryv1.SummaryServiceClient, name string, selection *summaryv1.Selection, hadRows bool) (misses []Miss, _ error) {
	list := func(label string, limit uint32, only ...*summaryv1.LabelMatcher) ([]*summaryv1.LabelValue, error) {
		alone := proto.CloneOf(selection)
		alone.Where, alone.By, alone.Match = nil, nil, only
		reply, err := client.ListLabelValues(ctx, &summaryv1.ListLabelValuesRequest{Name: name, Label: label, Selection: alone, Limit: limit})
		return reply.GetValues(), err
	}
	for _, c := range conditionsOf(selection) {
		if hadRows && (len(c.alternatives) < 2 || !strings.ContainsAny(c.GetValue(), patternMarks)) {
			continue
		}
		miss, err := c.miss(list)
		if err != nil {
			return nil, err
		}
		if miss != nil {
			misses = append(misses, *miss)
		}
	}
	return misses, nil
}

func conditionsOf(selection *summaryv1.Selection) (conditions []condition) {
	for _, filter := range selection.GetWhere() {
		for _, value := range filter.GetValues() {
			conditions = append(conditions, condition{&summaryv1.LabelMatcher{Name: filter.GetName(), Value: value}, filter.GetValues()})
		}
	}
	for _, matcher := range selection.GetMatch() {
		if kind := matcher.GetType(); kind != summaryv1.MatchType_MATCH_TYPE_NOT_EQUAL && kind != summaryv1.MatchType_MATCH_TYPE_NOT_REGEXP {
			conditions = append(conditions, condition{matcher, []string{matcher.GetValue()}})
		}
	}
	return conditions
}

// lister lists the heaviest values of a label, among those that pass some matchers.
type lister func(label string, limit uint32, only ...*summaryv1.LabelMatcher) ([]*summaryv1.LabelValue, error)

// miss returns nil if the condition passes some label set, or the range has none.
func (c condition) miss(list lister) (*Miss, error) {
	label := c.GetName()
	if found, err := list(label, 1, c.LabelMatcher); err != nil || len(found) > 0 {
		return nil, err
	}
	miss := &Miss{Label: label, Value: c.GetValue()}
	if strings.ContainsAny(c.GetValue(), patternMarks) {
		found, err := list(label, 1, &summaryv1.LabelMatcher{Name: label, Type: summaryv1.MatchType_MATCH_TYPE_REGEXP, Value: asPattern(c.GetValue())})
		if err != nil || len(found) > 0 {
			miss.Match = matcherText(label, asPattern(c.alternatives...))
			return miss, err
		}
	}
	all, err := list(label, maxCandidates)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	miss.Near = nearest(c.GetValue(), all)
	return miss, nil
}

var globs = strings.NewReplacer(`\\`, `\\`, `\*`, `.*`, `\?`, `.`)

// asPattern returns the regular expression for some lists of globs.
func asPattern(lists ...string) string {
	var choices []string
	for _, list := range lists {
		for choice := range strings.FieldsFuncSeq(strings.Trim(list, "{}()[]"), func(r rune) bool { return r == ',' || r == '|' }) {
			choices = append(choices, globs.Replace(regexp.QuoteMeta(strings.TrimSpace(choice))))
		}
	}
	return strings.Join(choices, "|")
}

func matcherText(label, pattern string) string {
	if strings.ContainsAny(label, "=!~,{}\"'`") {
		label = strconv.Quote(label)
	}
	return fmt.Sprintf("%s=~%q", label, pattern)
}

// nearest returns the values that take the fewest edits to reach, the heavier first.
func nearest(value string, all []*summaryv1.LabelValue) (near []string) {
	start := func(text string) []rune {
		runes := []rune(strings.ToLower(text))
		return runes[:min(len(runes), maxCompared)]
	}
	wanted, edits := start(value), map[*summaryv1.LabelValue]int{}
	for _, candidate := range all {
		edits[candidate] = editDistance(wanted, start(candidate.GetValue()))
	}
	slices.SortStableFunc(all, func(a, b *summaryv1.LabelValue) int { return cmp.Compare(edits[a], edits[b]) })
	for _, candidate := range all[:min(len(all), maxNear)] {
		near = append(near, candidate.GetValue())
	}
	return near
}

// editDistance is Levenshtein's.
func editDistance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i, x := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j, y := range b {
			if x != y {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
