package service_test

import (
	"bytes"
	"fmt"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

func (w *world) checkNode(n *modelNode) {
	w.checkAnswers(n.node, &n.modelSummary, n.holdings, false)
	w.checkBytes(n)
}

func (w *world) checkAnswers(n *node, asked *modelSummary, held holdings, cluster bool) {
	w.checkDescription(n, held, cluster)
	w.checkQuery(n, held, modelQuestion{timeRange: allTime, cluster: cluster})
	questions := 2
	if cluster {
		questions = 6 // A cluster is slow to start, so it is seldom asked.
	}
	for range questions {
		q := w.drawQuestion()
		q.cluster = cluster
		w.checkQuery(n, held, q)
		w.checkSeries(n, asked, held, q)
	}
}

func (w *world) checkDescription(n *node, held holdings, cluster bool) {
	want, got := map[string]modelSize{}, map[string]modelSize{}
	for _, origin := range w.origins {
		if rows := passing(held.rows, func(r heldRow) bool { return r.origin == origin }); len(rows) > 0 {
			want[origin.id] = sizeOf(rows)
		}
	}
	response, err := n.GetSummary(w.t.Context(), &summaryv1.GetSummaryRequest{Name: modelName, Cluster: cluster})
	must(w.t, err)
	summary := response.GetSummary()
	for _, origin := range summary.GetOrigins() {
		if found := (modelSize{origin.GetCount(), origin.GetCells()}); found != (modelSize{}) {
			got[origin.GetId()] = found
		}
	}
	wantEqual(w.t, got, want)
	wantEqual(w.t, int(summary.GetCount()), len(held.counted()))
	w.wantCovered(rangeOf(summary.GetStart(), summary.GetEnd()), held.counted())
}

func (w *world) checkResult(result *summaryv1.Result, rows []modelRow) {
	wantEqual(w.t, int(result.GetCount()), len(rows))
	var sorted []int
	sum, counts := 0, map[string]uint64{}
	for _, r := range rows {
		sorted = append(sorted, r.value)
		sum += r.value
		counts[fmt.Sprint(r.value)]++
	}
	slices.Sort(sorted)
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

// checkBytes compares the cells of the node's own origin with those that never left memory.
func (w *world) checkBytes(n *modelNode) {
	if n.own == nil {
		return
	}
	want := w.cellBytes(w.twin.serialize(n.own.id), w.twin.ownOrigin(n.own.id))
	for key, cell := range w.cellBytes(n.serialize(modelName), n.own.id) {
		wantEqual(w.t, cell, want[key])
	}
}

func (w *world) cellBytes(snapshot []byte, origin string) map[model.CellKey]string {
	cells := map[model.CellKey]string{}
	reader, err := model.OpenSnapshot(bytes.NewReader(snapshot), func(*model.Spec, model.Size) error { return nil })
	must(w.t, err)
	view := reader.View()
	must(w.t, view.Parts(func(part model.Part) error {
		return part.Cells(w.t.Context(), func(cell model.Cell) error {
			data, err := view.Spec.AppendSketch(nil, cell)
			text := string(data)
			for _, page := range cell.Pages() {
				text += fmt.Sprint(page.GetValues())
			}
			if part.Origin.String() == origin {
				cells[cell.CellKey] = text
			}
			return err
		})
	}))
	return cells
}
