package catalog

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/wire"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

// portionOf has one row for each label value from the first on.
func portionOf(t *testing.T, name, id string, first, rows int) state.Portion {
	spec, err := model.NewSpec(&summaryv1.Spec{Kind: statsSpec.GetKind(), Labels: []string{"user"}})
	must(t, err)
	users := &summaryv1.LabelColumn{Name: "user"}
	for user := range rows {
		users.Values = append(users.Values, strconv.Itoa(first+user))
	}
	batch := encode(t, &summaryv1.Batch{Labels: []*summaryv1.LabelColumn{users}})
	return state.Portion{Name: name, Spec: spec, RequestID: id, Batches: []wire.Batch{batch}}
}

func wantCounts(t *testing.T, c *Catalog, want map[string]uint64) {
	t.Helper()
	for name, count := range want {
		summary, err := c.Describe(name)
		must(t, err)
		if summary.GetCount() != count {
			t.Errorf("%s has %d rows, want %d", name, summary.GetCount(), count)
		}
	}
}

func TestPortionsCountInAllSummariesOrNone(t *testing.T) {
	r := newRig(t)
	update := func(want string, portions ...state.Portion) {
		t.Helper()
		var reasons []fault.Reason
		for _, outcome := range r.UpdateAll(t.Context(), portions) {
			reasons = append(reasons, fault.ReasonOf(outcome.Err))
		}
		if fmt.Sprintf("%q", reasons) != want {
			t.Errorf("got %q, want %s", reasons, want)
		}
	}
	update(`["" ""]`, portionOf(t, "b", "1", 0, 2), portionOf(t, "c", "1", 0, 3))
	// a is admitted before b is refused.
	update(`["REQUEST_ID_REUSED" "REQUEST_ID_REUSED"]`, portionOf(t, "a", "1", 0, 1), portionOf(t, "b", "1", 0, 9))
	r.full.Store(true)
	update(`["STORAGE_FAILED" "STORAGE_FAILED"]`, portionOf(t, "a", "2", 0, 1), portionOf(t, "b", "2", 0, 2))
	r.full.Store(false)
	wantCounts(t, r.Catalog, map[string]uint64{"a": 0, "b": 2, "c": 3})

	update(`["" ""]`, portionOf(t, "a", "1", 0, 1), portionOf(t, "b", "2", 0, 2))
	update(`["" "LIMIT_EXCEEDED" ""]`, portionOf(t, "a", "3", 0, 1), portionOf(t, "b", "3", 0, 101), portionOf(t, "c", "3", 0, 3))
	r.restart(true)
	update(`["" ""]`, portionOf(t, "a", "3", 0, 1), portionOf(t, "c", "3", 0, 3))
	wantCounts(t, r.Catalog, map[string]uint64{"a": 2, "b": 4, "c": 6})
}

func TestRunawayLabelLeavesMemoryForOthers(t *testing.T) {
	const budget, senders, bodies, rows = 4 << 20, 4, 60, 200
	config := configOn(nil)
	config.MaxCells, config.MaxMemory = 1<<30, budget
	c, err := Open(config)
	must(t, err)
	defer c.Close()
	var sending sync.WaitGroup
	for sender := range senders {
		sending.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(sender)))
			for body := range bodies {
				portions := []state.Portion{portionOf(t, "wild", "", (sender*bodies+body)*rows, rows), portionOf(t, "tame", "", 0, rows)}
				random.Shuffle(2, func(i, j int) { portions[i], portions[j] = portions[j], portions[i] })
				for i, outcome := range c.UpdateAll(t.Context(), portions) {
					if outcome.Err != nil && (portions[i].Name == "tame" || !state.IsFull(outcome.Err)) {
						t.Errorf("%s: %v", portions[i].Name, outcome.Err)
					}
				}
			}
		})
	}
	sending.Wait()
	wantCounts(t, c, map[string]uint64{"tame": senders * bodies * rows})
	if used := c.MemoryBytes(); used < budget/4 || used > budget*6/10 {
		t.Errorf("the summaries take %d of %d bytes, want about half", used, budget)
	}
	must(t, c.UpdateAll(t.Context(), []state.Portion{portionOf(t, "new", "", 0, rows)})[0].Err)
}
