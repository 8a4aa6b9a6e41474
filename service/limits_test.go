package service_test

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

func TestWeightLimitHoldsForUpdatesAndMerges(t *testing.T) {
	for _, k := range kinds {
		if !k.weights {
			continue
		}
		t.Run(k.name, func(t *testing.T) {
			n, limit := start(t), uint64(math.MaxInt64)
			if strings.HasPrefix(k.spec, "quantile") {
				limit = 1<<53 - 1
			}
			batch := func(a, b uint64) string { return fmt.Sprintf(`batch{%s weights:[%d, %d]}`, k.sevens(2), a, b) }
			n.update("s", "spec{"+k.spec+"} "+batch(limit-3, 1))
			n.wantNoChange(func() {
				wantFault(t, errorOf(n.tryUpdate("s", batch(1, 2))), fault.WeightOverflow, fmt.Sprint(limit))
				wantFault(t, errorOf(n.tryUpdate("s", batch(math.MaxUint64, 2))), fault.WeightOverflow)
				wantFault(t, errorOf(n.tryUpdate("new", "spec{"+k.spec+"} "+batch(limit, 1))), fault.WeightOverflow)
				wantFault(t, errorOf(n.tryMerge("s", n.snapshotOf(k.spec, k.sevens(3)))), fault.WeightOverflow, fmt.Sprint(limit))
			})
			n.merge("s", n.snapshotOf(k.spec, k.sevens(1)))
			wantFault(t, errorOf(n.tryUpdate("s", batch(1, 1))), fault.WeightOverflow)
			n.update("s", batch(1, 0))
			n.crash()
			n.wantCount("s", limit)
		})
	}
}

func TestCellLimitCountsOnlyNewCells(t *testing.T) {
	const spec = `quantile{} bin:1`
	n := startWith(t, service.Config{MaxCells: 3})
	n.update("s", `spec{`+spec+`} batch{values:[1, 2, 1, 2, 1, 2]}`)
	n.wantNoChange(func() {
		wantFault(t, errorOf(n.tryUpdate("s", `batch{values:[1, 3, 4]}`)), fault.LimitExceeded, "4 cells", "limit of 3", "--max-cells")
		wantFault(t, errorOf(n.tryMerge("s", n.snapshotOf(spec, `values:[1, 2]`))), fault.LimitExceeded, "4 cells")
		wantFault(t, errorOf(n.tryMerge("new", start(t).snapshotOf(spec, `values:[1, 2, 3, 4]`))), fault.LimitExceeded, "limit of 3")
	})
	origin := n.merge("s", n.snapshotOf(spec, `values:1`)).GetOrigins()[0].GetId()
	n.update("s", `batch{values:[1, 9, 2] weights:[1, 0, 1]}`)
	must(t, n.tryForget("s", origin))

	// The second batch is refused for a cell of the first, which may not have been applied yet.
	acknowledged, err := n.tryStream(`name:"s" batch{values:3}`, `name:"s" batch{values:4}`)
	wantFault(t, err, fault.LimitExceeded)
	wantEqual(t, len(acknowledged), 1)

	n.config.MaxCells = 1
	n.crash()
	n.update("s", `batch{values:[1, 2, 3]}`)
	n.wantCount("s", 12)
}

func TestOriginLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("it holds 100,000 origins")
	}
	n := startWith(t, service.Config{InMemory: true})
	spec, err := model.NewSpec(parse[summaryv1.Spec](t, `stats{}`))
	must(t, err)
	full := model.Holding{Spec: spec}
	for range 100_000 {
		history := model.History{Origin: model.NewOrigin(), Version: 1, Runs: []model.Run{{ID: 1, FirstVersion: 1}}}
		full.Parts = append(full.Parts, model.Part{Ledger: model.Ledger{History: history}, Cells: model.CellsOf(nil)})
	}
	var snapshot bytes.Buffer
	must(t, model.WriteSnapshot(t.Context(), &snapshot, full.View()))
	last := n.merge("s", snapshot.Bytes()).GetOrigins()[0].GetId()
	wantFault(t, errorOf(n.tryMerge("s", n.snapshotOf(`stats{}`, `rows:1`))), fault.LimitExceeded, "100001 origins", "forget")
	wantFault(t, errorOf(n.tryUpdate("s", `batch{rows:1}`)), fault.LimitExceeded, "100001 origins")
	must(t, n.tryForget("s", last))
	n.update("s", `batch{rows:1}`)
	n.wantCount("s", 1)
}

func TestLargestBatchAndTextAreTaken(t *testing.T) {
	n, text := start(t), strings.Repeat("é", 2048)
	wantMessage(t, n.update("rows", `spec{stats{}} batch{rows:1000000}`), `accepted:1000000 created:true`)
	n.update("texts", fmt.Sprintf(`spec{hybrid{} labels:"l"} batch{items:%q labels{name:"l" values:%[1]q}}`, text))
	n.restart()
	got := n.result("texts", `selection{by:"l"}`)
	wantEqual(t, [2]string{got.GetLabels()["l"], got.GetTop()[0].GetItem()}, [2]string{text, text})
}
