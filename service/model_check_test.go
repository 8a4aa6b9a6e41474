package service_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// rows returns those that have not expired, in an order that does not depend on the origins' ids.
func (h holdings) rows() []modelRow {
	return keptRows(slices.Concat(slices.SortedFunc(maps.Values(h), compareRows)...))
}

func compareRows(a, b []modelRow) int {
	return slices.CompareFunc(a, b, func(a, b modelRow) int { return cmp.Or(a.at.Compare(b.at), a.value-b.value) })
}

func (w *world) checkNode(n *modelNode) {
	w.checkAnswers(n.node, n.held, false)
	w.checkBytes(n)
}

func (w *world) checkAnswers(n *node, held holdings, cluster bool) {
	w.checkDescription(n, held, cluster)
	w.checkQuery(n, &summaryv1.Selection{Cluster: cluster}, held.rows())
	selection, rows := w.drawSelection(held.rows())
	selection.Cluster = cluster
	w.checkQuery(n, selection, rows)
	w.checkSeries(n, selection, rows)
}

// drawSelection returns random filters and a range of whole buckets, and the rows that they cover.
func (w *world) drawSelection(rows []modelRow) (*summaryv1.Selection, []modelRow) {
	selection := &summaryv1.Selection{}
	keep := func(passes func(modelRow) bool) {
		rows = slices.DeleteFunc(rows, func(r modelRow) bool { return !passes(r) })
	}
	if w.IntN(2) == 0 {
		routes := []string{oneOf(w, modelRoutes), oneOf(w, modelRoutes)}
		selection.Where = append(selection.Where, &summaryv1.LabelFilter{Name: "route", Values: routes})
		keep(func(r modelRow) bool { return slices.Contains(routes, r.route) })
	}
	if w.IntN(2) == 0 {
		class := oneOf(w, modelClasses)
		selection.Where = append(selection.Where, &summaryv1.LabelFilter{Name: "class", Values: []string{class}})
		keep(func(r modelRow) bool { return r.class == class })
	}
	if w.IntN(3) > 0 {
		from := time.Now().Truncate(time.Minute).Add(-time.Duration(w.IntN(70)) * time.Minute)
		to := from.Add(time.Duration(1+w.IntN(40)) * time.Minute)
		selection.From, selection.To = timestamppb.New(from), timestamppb.New(to)
		keep(func(r modelRow) bool { return !r.at.Before(from) && r.at.Before(to) })
	}
	return selection, rows
}

func (w *world) checkDescription(n *node, held holdings, cluster bool) {
	type size struct{ Count, Cells uint64 }
	want, got := map[string]size{}, map[string]size{}
	for origin, rows := range held {
		cells := map[modelRow]bool{}
		rows = keptRows(rows)
		for _, r := range rows {
			cells[modelRow{at: r.at.Truncate(time.Minute), route: r.route, class: r.class}] = true
		}
		if len(rows) > 0 {
			want[origin] = size{uint64(len(rows)), uint64(len(cells))}
		}
	}
	response, err := n.GetSummary(w.t.Context(), &summaryv1.GetSummaryRequest{Name: modelName, Cluster: cluster})
	must(w.t, err)
	for _, origin := range response.GetSummary().GetOrigins() {
		if found := (size{origin.GetCount(), origin.GetCells()}); found != (size{}) {
			got[origin.GetId()] = found
		}
	}
	wantEqual(w.t, got, want)
	wantEqual(w.t, int(response.GetSummary().GetCount()), len(held.rows()))
}

func (w *world) checkQuery(n *node, selection *summaryv1.Selection, rows []modelRow) {
	selection.By = []string{"route"}
	response, err := n.Query(w.t.Context(), &summaryv1.QueryRequest{Name: modelName, Selection: selection})
	must(w.t, err)
	values := map[string][]int{}
	for _, r := range rows {
		values[r.route] = append(values[r.route], r.value)
	}
	wantEqual(w.t, len(response.GetResults()), len(values))
	for _, result := range response.GetResults() {
		w.checkResult(result, slices.Sorted(slices.Values(values[result.GetLabels()["route"]])))
	}
}

func (w *world) checkResult(result *summaryv1.Result, sorted []int) {
	wantEqual(w.t, int(result.GetCount()), len(sorted))
	sum, counts := 0, map[string]uint64{}
	for _, value := range sorted {
		sum += value
		counts[fmt.Sprint(value)]++
	}
	if !w.kind.items {
		stats := result.GetStats()
		wantEqual(w.t, []float64{stats.GetSum(), stats.GetMin(), stats.GetMax()}, []float64{float64(sum), float64(sorted[0]), float64(sorted[len(sorted)-1])})
	}
	for _, q := range result.GetQuantiles() {
		// These two ranks hold the quantile between them, however it is interpolated.
		rank := int(q.GetQuantile() * float64(len(sorted)-1))
		if q.GetHigh() < float64(sorted[rank]) || q.GetLow() > float64(sorted[min(rank+1, len(sorted)-1)]) {
			w.t.Fatalf("%v is not a quantile of %v", q, sorted)
		}
	}
	for _, item := range result.GetTop() {
		if count := counts[item.GetItem()]; count < item.GetLow() || count > item.GetHigh() {
			w.t.Fatalf("%v has the true count %d", item, count)
		}
	}
}

func (w *world) checkSeries(n *node, selection *summaryv1.Selection, rows []modelRow) {
	request := parse[summaryv1.QuerySeriesRequest](w.t, "metrics{figure{statistic:STATISTIC_COUNT}}")
	request.Name, request.Selection = modelName, selection
	response, err := n.QuerySeries(w.t.Context(), request)
	must(w.t, err)
	want, got := map[string]float64{}, map[string]float64{}
	for _, r := range rows {
		want[fmt.Sprint(r.route, r.at.Truncate(time.Minute).UTC())]++
	}
	for _, series := range response.GetSeries() {
		for _, point := range series.GetPoints() {
			if point.GetValue() != 0 {
				got[fmt.Sprint(series.GetLabels()["route"], point.GetStart().AsTime())] += point.GetValue()
			}
		}
	}
	wantEqual(w.t, got, want)
}

// checkBytes compares the cells of the node's own origin with those that never left memory.
func (w *world) checkBytes(n *modelNode) {
	for _, origin := range n.describe(modelName).GetOrigins() {
		if id := origin.GetId(); origin.GetOwn() && len(n.held[id]) > 0 {
			wantEqual(w.t, w.cellBytes(n.serialize(modelName), id), w.cellBytes(w.twin.serialize(id), w.twin.ownOrigin(id)))
		}
	}
}

func (w *world) cellBytes(snapshot []byte, origin string) (cells []string) {
	reader, err := model.OpenSnapshot(bytes.NewReader(snapshot), func(*model.Spec, model.Size) error { return nil })
	must(w.t, err)
	view := reader.View()
	must(w.t, view.Parts(func(part model.Part) error {
		return part.Cells(w.t.Context(), func(cell model.Cell) error {
			data, err := view.Spec.AppendSketch(nil, cell)
			text := fmt.Sprintf("%q %d %x", cell.Labels, cell.Bucket, data)
			for _, page := range cell.Pages() {
				text += fmt.Sprint(page.GetValues())
			}
			if part.Origin.String() == origin {
				cells = append(cells, text)
			}
			return err
		})
	}))
	return cells
}
