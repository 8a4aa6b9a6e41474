package state

import (
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Alteration is a valid change of a summary's spec.
type Alteration struct {
	// Spec is nil if there is nothing to carry out.
	Spec *model.Spec
	// Seals says that the levels change, so that later rows need another origin.
	Seals    bool
	Response *summaryv1.AlterSummaryResponse
}

// PlanAlter checks a change against a summary that was captured with its totals.
func PlanAlter(request *summaryv1.AlterSummaryRequest, held model.Holding, trustedMs int64) (a Alteration, err error) {
	spec, err := held.Alter(request, trustedMs)
	if err != nil {
		return a, err
	}
	dropped, err := spec.Dropped(held.Parts, trustedMs)
	if err != nil {
		return a, err
	}
	a.Seals = spec.Levels != held.Spec.Levels
	a.Response = &summaryv1.AlterSummaryResponse{Count: dropped.Weight, Cells: uint64(dropped.Cells)}
	if a.Seals {
		err = CheckSeal(len(held.Parts))
	}
	switch {
	case err != nil, request.GetDryRun(), spec == held.Spec:
	case dropped.Weight > 0 && !request.GetConfirm():
		err = fault.New(fault.NotConfirmed, "the change would drop %d rows of summary %s; to drop them, confirm it (--yes)",
			dropped.Weight, request.GetName()).With("count", dropped.Weight)
	default:
		a.Spec = spec
	}
	return a, err
}

// CheckSeal refuses a seal that would leave a summary with so many origins no room for its next.
func CheckSeal(origins int) error { return checkOrigins(origins + 1) }

// Alter gives the summary a spec and, unless successor is nil, seals it. No write may be on its way.
func (s *Summary) Alter(spec *model.Spec, successor *model.Contribution) {
	s.Edit(func(data *model.Summary) {
		data.Spec = spec
		s.spec.Store(spec)
		if successor != nil {
			data.Seal(successor)
		}
	})
}
