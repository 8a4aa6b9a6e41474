package query

import (
	"context"
	"maps"
	"slices"

	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/model"
)

// About how much memory an answer takes for each of these, beside texts and sketches. A cell is one
// that is kept as figures, and a point is a series's, or an outlier's window or episode.
const (
	groupBytes  = 256
	foldBytes   = 128
	cellBytes   = 64
	pointBytes  = 256
	resultBytes = 384
)

// group is what an answer keeps, as a T, of the selected cells that agree on the labels grouped by.
type group[T any] struct {
	// values are those labels' values.
	values []string
	span   model.Span
	kept   T
}

func spanOf[T any](groups []*group[T]) (span model.Span) {
	for _, g := range groups {
		span = span.Union(g.span)
	}
	return span
}

// readGroups reads a view once, and calls keep with each cell and its group. It orders the groups by
// their values. With no labels to group by there is exactly one, which may be empty.
func readGroups[T any](ctx context.Context, s Selection, view *model.View, keep func(*T, model.Cell) error) ([]*group[T], error) {
	var (
		current *group[T]
		labels  model.LabelSet
	)
	account := budget.Of(ctx)
	found := map[model.LabelSet]*group[T]{}
	if len(s.By) == 0 {
		current = &group[T]{}
		found[""] = current
	}
	err := view.Each(ctx, func(cell model.Cell, buckets model.Span) error {
		if len(s.By) > 0 && (current == nil || cell.Labels != labels) {
			labels = cell.Labels
			values := s.groupValues(labels)
			key := model.NewLabelSet(values)
			if found[key] == nil {
				if err := account.Take(groupBytes + len(labels) + len(key)); err != nil {
					return err
				}
				found[key] = &group[T]{values: values}
			}
			current = found[key]
		}
		current.span = current.span.Union(buckets.Intersect(view.Span))
		return keep(&current.kept, cell)
	})
	if err != nil {
		return nil, err
	}
	return slices.SortedFunc(maps.Values(found), func(a, b *group[T]) int { return slices.Compare(a.values, b.values) }), nil
}

// decoding gives keep cells that have their sketches.
func decoding[T any](spec *model.Spec, keep func(*T, model.Cell) error) func(*T, model.Cell) error {
	return func(kept *T, cell model.Cell) error {
		cell, err := spec.Decoded(cell)
		if err != nil {
			return err
		}
		return keep(kept, cell)
	}
}

func (s Selection) groupValues(labels model.LabelSet) []string {
	values := make([]string, len(s.By))
	for i, label := range s.By {
		values[i] = labels.Value(label)
	}
	return values
}

func (s Selection) labelMap(values []string) map[string]string {
	labels := make(map[string]string, len(values))
	for i, value := range values {
		labels[s.Spec.Labels[s.By[i]]] = value
	}
	return labels
}

// labelBytes is the size of a group's labels in a reply.
func (s Selection) labelBytes(values []string) (bytes int64) {
	const framing = 8
	for i, value := range values {
		bytes += int64(framing + len(s.Spec.Labels[s.By[i]]) + len(value))
	}
	return bytes
}
