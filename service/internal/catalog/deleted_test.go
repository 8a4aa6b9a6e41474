package catalog

import (
	"testing"

	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

func TestAReadThatADeleteOvertakesFindsNoDamage(t *testing.T) {
	r := newRig(t)
	must(t, sendToMinutes(t, r.Catalog, state.Update{Name: "s"}, 0, 3, 1))
	must(t, r.checkpoint(evicting))
	s, err := r.Find("s")
	must(t, err)
	must(t, r.Delete(t.Context(), "s"))
	err = r.view(s, model.Everything, func(view *model.View) error {
		return view.Each(t.Context(), func(model.Cell, model.Span) error { return nil })
	})
	if fault.ReasonOf(err) != fault.SummaryNotFound {
		t.Errorf("got %v", err)
	}
}
