package cli

import (
	"context"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/question"
	"github.com/summaryd/summaryd/internal/rows"
	"github.com/summaryd/summaryd/summaries/outlier"
)

// scanQuestion is what scan asks once the rows are read.
type scanQuestion struct {
	*question.Question
	// series takes the place of the query, and outliers come beside either.
	series, outliers bool
	// kept is the rows to read. With cuts it is the range asked, and the summary holds nothing else.
	kept scanRange
	cuts bool
}

// newScanQuestion takes the flags that were given, and adds to the spec what the question implies.
func newScanQuestion(q *question.Question, given []string, spec *summaryv1.Spec) (_ *scanQuestion, err error) {
	ofQuery, ofSeries := onlyOf(question.Query, question.Series, given), onlyOf(question.Series, question.Query, given)
	s := &scanQuestion{Question: q, series: ofSeries != "", outliers: spec.GetOutlier() != nil, cuts: true}
	if ofQuery != "" && s.series {
		return nil, usagef("--%s asks for series and --%s for a query; give one or the other", ofSeries, ofQuery)
	}
	if ofWindows := onlyOf(question.Windows, 0, given); ofWindows != "" && !s.outliers {
		return nil, usagef("--%s is for the kind outlier", ofWindows)
	}
	implyLabels(spec, q.Selection)
	if spec.GetBin() == 0 {
		q.ReadUnixTimes()
	}
	// A comparison and a baseline both need rows from outside the range.
	now, compares := time.Now(), q.Query.GetVersus() != nil
	if compares || s.outliers && !s.series && q.Query.GetInterval() == nil {
		s.cuts, now = false, now.Truncate(time.Second).Add(time.Second-time.Millisecond)
	}
	if s.kept, err = newScanRange(q.Selection, now); err != nil || s.cuts || s.kept.times == nil {
		return s, err
	}
	s.fitBuckets(spec, now)
	return s, nil
}

// onlyOf returns the first of some flags that one scope has and another lacks, or "".
func onlyOf(scope, other question.Scope, given []string) string {
	has := func(scope question.Scope, name string) bool {
		return slices.ContainsFunc(question.Options(scope), func(o question.Option) bool { return o.Name == name })
	}
	for _, name := range given {
		if has(scope, name) && !has(other, name) {
			return name
		}
	}
	return ""
}

func implyLabels(spec *summaryv1.Spec, selection *summaryv1.Selection) {
	names := slices.Clone(selection.GetBy())
	for _, filter := range selection.GetWhere() {
		names = append(names, filter.GetName())
	}
	for _, matcher := range selection.GetMatch() {
		names = append(names, matcher.GetName())
	}
	for _, name := range names {
		if !slices.Contains(spec.Labels, name) {
			spec.Labels = append(spec.Labels, name)
		}
	}
}

// fitBuckets makes the buckets so fine that the range is whole ones, which cuts it exactly with all rows kept.
func (s *scanQuestion) fitBuckets(spec *summaryv1.Spec, now time.Time) {
	asked, versus, rule := *s.kept.times, s.Query.GetVersus().AsDuration().Milliseconds(), spec.GetOutlier()
	s.Outliers.Selection = proto.CloneOf(s.Selection)
	if versus != 0 && asked.To == math.MaxInt64 {
		asked.To = now.UnixMilli() + 1
	}
	var lengths []int64
	for _, length := range []*durationpb.Duration{spec.GetBucket(), rule.GetWindow(), rule.GetSlide(), s.Query.GetVersus(), s.Query.GetInterval().GetDuration()} {
		lengths = append(lengths, length.AsDuration().Milliseconds())
	}
	s.Selection.Last = nil
	if asked.From != math.MinInt64 {
		s.Selection.From = timestampOf(asked.From)
		lengths = append(lengths, max(asked.From, -asked.From))
	}
	if asked.To != math.MaxInt64 {
		s.Selection.To = timestampOf(asked.To)
		lengths = append(lengths, max(asked.To, -asked.To))
	}
	if spec.GetBin() == 0 {
		spec.Buckets = &summaryv1.Spec_Bucket{Bucket: durationpb.New(time.Duration(outlier.CellWidth(lengths...)) * time.Millisecond)}
	}
	s.kept.times = nil
	if !s.outliers && s.Query.GetInterval() == nil && asked.From != math.MinInt64 {
		s.kept.times = &rows.Range[int64]{From: asked.From - versus, To: asked.To}
	}
}

// try asks the empty summary, which finds a wrong question before the files are read.
func (s *scanQuestion) try(ctx context.Context, client summaryv1.SummaryServiceClient) (err error) {
	if s.series {
		_, err = client.QuerySeries(ctx, s.Series)
	} else {
		_, err = client.Query(ctx, s.Query)
	}
	if err == nil && s.outliers {
		_, err = client.QueryOutliers(ctx, s.Outliers)
	}
	return err
}
