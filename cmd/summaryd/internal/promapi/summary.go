package promapi

import (
	"slices"
	"unicode/utf8"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/internal/windows"
)

// itemLabel is the label that summary_top adds.
const itemLabel = "item"

// form is a kind of series that a summary may have.
type form struct {
	suffix     string
	metricType model.MetricType
	help       string
	// needs is 0 for a form that every kind has.
	needs     kinds.Feature
	statistic summaryv1.Statistic
}

var (
	minForm = &form{"_min", model.MetricTypeGauge, "The smallest value of a bucket", kinds.AnswersStats, summaryv1.Statistic_STATISTIC_MIN}
	maxForm = &form{"_max", model.MetricTypeGauge, "The largest value of a bucket", kinds.AnswersStats, summaryv1.Statistic_STATISTIC_MAX}

	forms = []*form{
		{"", model.MetricTypeHistogram, "The values", kinds.AnswersQuantiles, 0},
		{"_count", model.MetricTypeCounter, "The weight of the rows", 0, summaryv1.Statistic_STATISTIC_COUNT},
		{"_sum", model.MetricTypeCounter, "The sum of the values", kinds.AnswersStats, summaryv1.Statistic_STATISTIC_SUM},
		minForm, maxForm,
		{"_mean", model.MetricTypeGauge, "The mean value of a bucket", kinds.AnswersStats, summaryv1.Statistic_STATISTIC_MEAN},
		{"_last", model.MetricTypeGauge, "The latest value of a bucket", kinds.AnswersStats, summaryv1.Statistic_STATISTIC_LAST},
	}
	// wholeSummary is what summaryd's own functions select.
	wholeSummary = []*form{{}}
)

func (f *form) isCounter() bool {
	return f.metricType == model.MetricTypeCounter || f.metricType == model.MetricTypeHistogram
}

// request asks for the form's value in each window.
func (f *form) request(schema int32) windows.Request {
	if f.metricType == model.MetricTypeHistogram {
		return windows.Request{Histogram: true, Schema: schema}
	}
	return windows.Request{Metric: &summaryv1.Metric{Figure: &summaryv1.Figure{Statistic: f.statistic}}}
}

// summary is a summary under Prometheus's names.
type summary struct {
	*summaryv1.Summary
	base string
	kind *kinds.Kind
	// exported has the name here of each label of the spec.
	exported map[string]string
	// levels are the widths of the buckets and the rollups, in milliseconds. There are none without time buckets.
	levels []int64
}

func newSummary(listed *summaryv1.Summary) *summary {
	s := &summary{Summary: listed, base: model.EscapeName(listed.GetName(), model.UnderscoreEscaping)}
	spec := listed.GetSpec()
	if spec.GetBucket() == nil {
		return s
	}
	s.kind = kinds.Of(spec)
	var reserved []string
	if s.kind.Has(kinds.AnswersTop) {
		reserved = []string{itemLabel}
	}
	s.exported = web.LabelNames(spec.GetLabels(), reserved)
	s.levels = []int64{spec.GetBucket().AsDuration().Milliseconds()}
	for _, rollup := range spec.GetRollups() {
		s.levels = append(s.levels, rollup.GetWidth().AsDuration().Milliseconds())
	}
	return s
}

func (s *summary) has(f *form) bool {
	return len(s.levels) > 0 && (f.needs == 0 || s.kind.Has(f.needs))
}

func (s *summary) bucket() int64 { return s.levels[0] }

// coarsest returns the width of the coarsest rollup that fits, or else that of the buckets.
func (s *summary) coarsest(fits func(width int64) bool) int64 {
	for _, width := range slices.Backward(s.levels[1:]) {
		if fits(width) {
			return width
		}
	}
	return s.bucket()
}

// labelsWhere returns the labels of the spec whose names here pass a test.
func (s *summary) labelsWhere(passes func(name string) bool) []string {
	return slices.DeleteFunc(slices.Clone(s.GetSpec().GetLabels()), func(label string) bool { return !passes(s.exported[label]) })
}

func anyLabel(string) bool { return true }

// labelSet names a group's series, and adds pairs of names and values. In Prometheus an empty label is none.
func (s *summary) labelSet(group windows.Group, pairs ...string) labels.Labels {
	set := labels.NewBuilder(labels.EmptyLabels())
	for label, value := range group.Labels {
		set.Set(s.exported[label], value)
	}
	for pair := range slices.Chunk(pairs, 2) {
		set.Set(pair[0], pair[1])
	}
	return set.Labels()
}

var matchTypes = map[labels.MatchType]summaryv1.MatchType{
	labels.MatchEqual:     summaryv1.MatchType_MATCH_TYPE_EQUAL,
	labels.MatchNotEqual:  summaryv1.MatchType_MATCH_TYPE_NOT_EQUAL,
	labels.MatchRegexp:    summaryv1.MatchType_MATCH_TYPE_REGEXP,
	labels.MatchNotRegexp: summaryv1.MatchType_MATCH_TYPE_NOT_REGEXP,
}

// match returns the matchers on the summary's labels, and false if a label that it lacks rules it out.
func (s *summary) match(matchers []*labels.Matcher) (match []*summaryv1.LabelMatcher, possible bool) {
	for _, m := range matchers {
		own := s.labelsWhere(func(name string) bool { return name == m.Name })
		switch {
		case m.Name == model.MetricNameLabel:
		case len(own) > 0:
			match = append(match, &summaryv1.LabelMatcher{Name: own[0], Type: matchTypes[m.Type], Value: m.Value})
		case !m.Matches(""):
			return nil, false
		}
	}
	return match, true
}

func checkText(matchers []*labels.Matcher) error {
	for _, m := range matchers {
		if !utf8.ValidString(m.Value) {
			return badData("the value that is given for %s is not UTF-8", m.Name)
		}
	}
	return nil
}
