package jetstream

import (
	"context"
	"slices"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

// alter gives a summary the spec of a record, if that is a later one.
func alter(s *state.Summary, record *storev1.PartitionRecord) error {
	if len(record.GetFormer()) <= s.Spec().Alterations() {
		return nil
	}
	spec, err := model.StoredSpec(record.GetSpec(), record.GetFormer())
	switch {
	case err != nil:
	case spec.Levels == s.Spec().Levels:
		s.Alter(spec, nil)
	default:
		seal(s, spec)
	}
	return err
}

func seal(s *state.Summary, spec *model.Spec) {
	var successor *model.Contribution
	s.Locked(func(data *model.Summary) { successor = data.Successor(nextOrigin(data.Own().Origin), spec) })
	s.Alter(spec, successor)
}

// erase applies a record's marks.
func (r *replica) erase(s *state.Summary, record *storev1.PartitionRecord) error {
	marks, err := model.MarksOf(record.GetMarks()...)
	if len(marks) == 0 {
		return err
	}
	marks = marks.Without(s.Marks())
	for len(marks.With(s.Marks()).On(s.Own.Origin)) > 0 {
		seal(s, s.Spec())
	}
	held, err := s.Capture(model.Everything.Applying(marks), r.now.TrustedMs).Holding()
	if err != nil {
		return err
	}
	var rewritten []*model.Contribution
	for _, part := range slices.DeleteFunc(held.Parts, func(part model.Part) bool { return part.Erased.Cells == 0 }) {
		contribution, err := part.Trimmed().InMemory(context.Background(), held.Spec, part)
		if err != nil {
			return err
		}
		rewritten = append(rewritten, contribution)
	}
	s.Take(rewritten, marks, s.Own.Writer)
	return nil
}
