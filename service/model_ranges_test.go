package service_test

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// modelQuestion is some filters and a range of whole minutes.
type modelQuestion struct {
	timeRange
	where   []*summaryv1.LabelFilter
	cluster bool
}

func (w *world) drawQuestion() modelQuestion {
	q := modelQuestion{timeRange: allTime}
	if w.IntN(2) == 0 {
		q.where = append(q.where, &summaryv1.LabelFilter{Name: "route", Values: []string{oneOf(w, modelRoutes), oneOf(w, modelRoutes)}})
	}
	if w.IntN(2) == 0 {
		q.where = append(q.where, &summaryv1.LabelFilter{Name: "class", Values: []string{oneOf(w, modelClasses)}})
	}
	from := time.Now().Truncate(time.Minute).Add(-time.Duration(w.IntN(100)) * time.Minute)
	to := from.Add(time.Duration(1+w.IntN(oneOf(w, []int{20, 120}))) * time.Minute)
	if w.IntN(3) > 0 {
		q.from = from
	}
	if w.IntN(3) > 0 {
		q.to = to
	}
	return q
}

func (q modelQuestion) passes(labels modelLabels) bool {
	values := map[string]string{"route": labels.route, "class": labels.class}
	return !slices.ContainsFunc(q.where, func(f *summaryv1.LabelFilter) bool { return !slices.Contains(f.GetValues(), values[f.GetName()]) })
}

func (q modelQuestion) selection() *summaryv1.Selection {
	selection := &summaryv1.Selection{Where: q.where, By: []string{"route"}, Cluster: q.cluster}
	if q.from.After(allTime.from) {
		selection.From = timestamppb.New(q.from)
	}
	if q.to.Before(allTime.to) {
		selection.To = timestamppb.New(q.to)
	}
	return selection
}

// byRoute returns the rows that the question covers.
func (q modelQuestion) byRoute(held holdings) map[string][]modelRow {
	rows := map[string][]modelRow{}
	for _, r := range held.counted() {
		if q.passes(r.modelLabels) && q.holds(r.at) {
			rows[r.route] = append(rows[r.route], r)
		}
	}
	return rows
}

// tooShort reports whether a range is refused if it cuts buckets of a width.
func (r timeRange) tooShort(width time.Duration) bool {
	if r.to.Before(allTime.to) {
		return r.length() < 10*width && r.widen(width).length() > r.length()
	}
	return time.Since(r.from) < width && r.from.After(r.from.Truncate(width))
}

// widenOver returns the least range that holds r and cuts none of some buckets, and the least width that
// is a multiple of all that were cut on the way.
func (r timeRange) widenOver(buckets []timeRange) (wider timeRange, width time.Duration) {
	widths := modelWidths
	for {
		cut := passing(buckets, func(b timeRange) bool { return b.meets(r) && r.union(b).length() > r.length() })
		if len(cut) == 0 {
			return r, widths[0]
		}
		for _, b := range cut {
			r = r.union(b)
			widths = passing(widths, func(width time.Duration) bool { return width%b.length() == 0 })
		}
	}
}

func rangeOf(start, end *timestamppb.Timestamp) timeRange {
	return timeRange{start.AsTime(), end.AsTime()}
}

func (w *world) wantCovered(stated timeRange, rows []modelRow) {
	w.t.Helper()
	for _, r := range rows {
		if !stated.holds(r.at) {
			w.t.Fatalf("the stated range %v leaves out a row of %v", stated, r.at.UTC())
		}
	}
}

func (w *world) checkQuery(n *node, held holdings, q modelQuestion) {
	defer w.explain(q.selection())
	coarse := held.coarse()
	response, err := n.Query(w.t.Context(), &summaryv1.QueryRequest{Name: modelName, Selection: q.selection()})
	wider, width := q.widenOver(coarse)
	if q.tooShort(width) {
		wantFault(w.t, err, fault.InvalidQuery, "only buckets of")
		return
	}
	must(w.t, err)
	q.timeRange = wider
	rows := q.byRoute(held)
	wantEqual(w.t, len(response.GetResults()), len(rows))
	for _, result := range response.GetResults() {
		stated, covered := rangeOf(result.GetStart(), result.GetEnd()), rows[result.GetLabels()["route"]]
		w.checkResult(result, covered)
		w.wantCovered(stated, covered)
		if wider.union(stated).length() > wider.length() {
			w.t.Fatalf("the stated range %v is wider than %v", stated, wider)
		}
	}
}

// cutBy reports whether intervals over the range would cut one of some buckets.
func (r timeRange) cutBy(interval time.Duration, buckets []timeRange) bool {
	return slices.ContainsFunc(buckets, func(b timeRange) bool { return b.meets(r.widen(interval)) && interval%b.length() != 0 })
}

// defaultInterval returns the finest that the summary keeps from the range's start, and that cuts no bucket.
func (s *modelSummary) defaultInterval(r timeRange, coarse []timeRange) time.Duration {
	return modelWidths[slices.IndexFunc(modelWidths, func(interval time.Duration) bool {
		level, from := 0, r.widen(interval).from
		for r.from.After(allTime.from) && level+1 < len(s.policy) && !s.keepsLevel(s.policy.widths(), level, from) {
			level++
		}
		return interval%s.policy[level].width == 0 && !r.cutBy(interval, coarse)
	})]
}

func intervalOf(response *summaryv1.QuerySeriesResponse) time.Duration {
	if len(response.GetSeries()) == 0 {
		return time.Minute
	}
	first := response.GetSeries()[0].GetPoints()[0]
	return rangeOf(first.GetStart(), first.GetEnd()).length()
}

func (w *world) checkSeries(n *node, asked *modelSummary, held holdings, q modelQuestion) {
	request := parse[summaryv1.QuerySeriesRequest](w.t, "metrics{figure{statistic:STATISTIC_COUNT}}")
	request.Name, request.Selection = modelName, q.selection()
	defer w.explain(request)
	coarse := held.coarse()
	interval := asked.defaultInterval(q.timeRange, coarse)
	if w.IntN(3) > 0 {
		interval = oneOf(w, modelWidths)
		request.Interval = &summaryv1.Interval{Length: &summaryv1.Interval_Duration{Duration: durationpb.New(interval)}}
	}
	response, err := n.QuerySeries(w.t.Context(), request)
	mayRefuse := request.Interval == nil && q.tooShort(interval) && slices.ContainsFunc(coarse, q.widen(interval).meets)
	if q.cutBy(interval, coarse) || (err != nil && mayRefuse) {
		wantFault(w.t, err, fault.InvalidQuery, "only buckets of")
		return
	}
	must(w.t, err)
	if request.Interval == nil {
		// It may be finer, since the start of the range may have expired at every level.
		interval = min(interval, intervalOf(response))
	}
	q.timeRange = q.widen(interval)
	want, got := map[string]float64{}, map[string]float64{}
	for route, rows := range q.byRoute(held) {
		for _, r := range rows {
			want[fmt.Sprint(route, bucketAt(r.at, interval))]++
		}
	}
	for _, series := range response.GetSeries() {
		for _, point := range series.GetPoints() {
			if point.GetValue() != 0 {
				got[fmt.Sprint(series.GetLabels()["route"], rangeOf(point.GetStart(), point.GetEnd()))] += point.GetValue()
			}
		}
	}
	wantEqual(w.t, got, want)
}
