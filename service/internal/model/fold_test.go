package model

import (
	"testing"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/budget"
)

func TestTopListsMergeEarlyOnlyToStayWithinTheBudget(t *testing.T) {
	const cells = 10_000
	spec, err := NewSpec(&summaryv1.Spec{Kind: &summaryv1.Spec_Spacesaving{Spacesaving: &summaryv1.SpaceSavingOptions{Counters: new(uint32(10))}}})
	if err != nil {
		t.Fatal(err)
	}
	cell := Cell{Encoded: sketchBytes(t, 10, 3), Weight: 3}
	for bytes, early := range map[int64]bool{256 << 10: true, 1 << 30: false} {
		_, account := budget.New(bytes, time.Second).Open(t.Context())
		var fold Fold
		for range cells {
			if err := fold.Add(account, spec.Kind, cell); err != nil {
				t.Fatal(err)
			}
		}
		var result summaryv1.Result
		if err := fold.Answer(spec.Kind, Ask{Top: 1}, &result); err != nil {
			t.Fatal(err)
		}
		if result.GetTop()[0].GetLow() != 3*cells || (len(fold.sketches) < cells) != early {
			t.Errorf("a budget of %d bytes gave %v from %d sketches", bytes, &result, len(fold.sketches))
		}
	}
}
