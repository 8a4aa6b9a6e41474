package question

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/notation"
)

const baselineChoices = "overall, previous, ago:D or trailing:D"

// parsed is the setter that reads a value and stores it.
func parsed[T any](parse func(string) (T, error), store func(*Question, T)) setter {
	return func(q *Question, text string) error {
		value, err := parse(text)
		if err != nil {
			return fmt.Errorf("%.220q: %w", text, err)
		}
		store(q, value)
		return nil
	}
}

func verbatim(text string) (string, error) { return text, nil }

func boolean(text string) (bool, error) {
	yes, err := strconv.ParseBool(text)
	if err != nil {
		return false, errors.New("use true or false")
	}
	return yes, nil
}

func whole(text string) (uint32, error) {
	n, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return 0, errors.New("use a whole number, such as 2")
	}
	return uint32(n), nil
}

func positive(text string) (uint32, error) {
	n, err := whole(text)
	if err != nil || n == 0 {
		return 0, errors.New("use a whole number above 0, such as 10")
	}
	return n, nil
}

func sortMetric(text string) (string, error) {
	_, _, err := notation.Sort(text)
	return text, err
}

func number(text string) (float64, error) {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, errors.New("use a number, such as 2.5")
	}
	return x, nil
}

func duration(text string) (*durationpb.Duration, error) {
	d, err := notation.Duration(text)
	return durationpb.New(d), err
}

func durationOrZero(text string) (*durationpb.Duration, error) {
	if d, err := time.ParseDuration(text); err == nil && d == 0 {
		return durationpb.New(0), nil
	}
	return duration(text)
}

// baseline reads a name and, for some, a colon and a duration.
func baseline(text string) (*summaryv1.OutlierRule, error) {
	name, lookback, hasLookback := strings.Cut(text, ":")
	kind, err := notation.Enum[summaryv1.Baseline](name)
	rule := &summaryv1.OutlierRule{Baseline: kind}
	looksBack := kind == summaryv1.Baseline_BASELINE_AGO || kind == summaryv1.Baseline_BASELINE_TRAILING
	switch {
	case err != nil:
		err = errors.New("use " + baselineChoices)
	case looksBack && hasLookback:
		rule.Lookback, err = duration(lookback)
	case looksBack:
		err = errors.New("say how far back, such as " + name + ":24h")
	case hasLookback:
		err = errors.New(name + " takes no duration")
	}
	return rule, err
}

func setBaseline(q *Question, rule *summaryv1.OutlierRule) {
	q.Outliers.Rule.Baseline = rule.GetBaseline()
	q.Outliers.Rule.Lookback = rule.GetLookback()
}

func setPer(q *Question, unit *summaryv1.Interval) {
	if unit.GetDuration() != nil {
		q.Series.PerUnit = &summaryv1.QuerySeriesRequest_Per{Per: unit.GetDuration()}
	} else {
		q.Series.PerUnit = &summaryv1.QuerySeriesRequest_PerBin{PerBin: unit.GetBin()}
	}
}

func setZone(q *Question, name string) error {
	if strings.EqualFold(name, "UTC") {
		name = "UTC"
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return fmt.Errorf("%.220q is not a known zone; give a name such as Europe/Berlin, or UTC", name)
	}
	q.Zone = zone
	return nil
}

func addQuantile(q *Question, x float64) { q.Query.Quantiles = append(q.Query.Quantiles, x) }

// addFilter keeps one filter a label, since two filters on one label would pass nothing.
func addFilter(q *Question, condition string) error {
	name, value, ok := strings.Cut(condition, "=")
	if !ok || name == "" {
		return fmt.Errorf("%.220q is not LABEL=VALUE, such as status=500", condition)
	}
	s, name, value := q.Selection, notation.Text(name), notation.Text(value)
	if i := slices.IndexFunc(s.Where, func(f *summaryv1.LabelFilter) bool { return f.GetName() == name }); i >= 0 {
		s.Where[i].Values = append(s.Where[i].Values, value)
	} else {
		s.Where = append(s.Where, &summaryv1.LabelFilter{Name: name, Values: []string{value}})
	}
	return nil
}

func addMatchers(q *Question, matchers []*summaryv1.LabelMatcher) {
	q.Selection.Match = append(q.Selection.Match, matchers...)
}

func setFrom(q *Question, text string) error { return q.setBound(&q.from, text) }

func setTo(q *Question, text string) error { return q.setBound(&q.to, text) }

func (q *Question) setBound(bound *notation.Bound, text string) (err error) {
	if *bound, err = notation.ParseBound(text, q.now); err != nil {
		return fmt.Errorf("%.220q: %w", text, err)
	}
	return nil
}
