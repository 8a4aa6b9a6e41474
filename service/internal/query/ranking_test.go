package query

import (
	"context"
	"fmt"
	"testing"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/summaries/stats"
)

func TestALimitHoldsOnlyWhatItKeeps(t *testing.T) {
	const groups = 20_000
	spec, err := model.NewSpec(&summaryv1.Spec{Kind: &summaryv1.Spec_Stats{Stats: &summaryv1.StatsOptions{}}, Labels: []string{"client", "path"}})
	if err != nil {
		t.Fatal(err)
	}
	// Each group is better than all before it, which is the most work.
	part := model.Part{Cells: func(_ context.Context, yield func(model.Cell) error) (err error) {
		for i := 0; i < groups && err == nil; i++ {
			var sketch stats.Sketch
			if err = sketch.Add(float64(i), 1, 0); err == nil {
				err = yield(model.Cell{CellKey: model.CellKey{Labels: model.NewLabelSet([]string{fmt.Sprintf("%05d", i), "/"})}, Sketch: &sketch})
			}
		}
		return err
	}}
	answer := func(limit uint32) (*summaryv1.QueryResponse, error) {
		ctx, account := budget.New(128<<10, 0).Open(t.Context())
		defer account.Close()
		q, err := New(spec, &summaryv1.QueryRequest{Selection: &summaryv1.Selection{By: []string{"client"}}, Sort: "max", Limit: limit, Others: limit > 0}, 0)
		if err != nil {
			t.Fatal(err)
		}
		return q.Answer(ctx, model.Holding{Spec: spec, Parts: []model.Part{part, part}}.View())
	}
	if _, err := answer(0); fault.ReasonOf(err) != fault.LimitExceeded {
		t.Errorf("all groups in a small budget: got %v, want a refusal", err)
	}
	reply, err := answer(10)
	if err != nil {
		t.Fatal(err)
	}
	if first, rest := reply.GetResults()[0], reply.GetResults()[10]; first.GetSortValue() != groups-1 || first.GetCount() != 2 || rest.GetCount() != 2*(groups-10) {
		t.Errorf("got %v first and %v last", first, rest)
	}
}
