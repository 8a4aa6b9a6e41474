package query

import (
	"context"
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
	// bytes is what it has counted in the account, beside what it keeps.
	bytes int
	kept  T
}

// readGroups reads a view once, and calls keep with each cell and its group. It orders the groups by
// their values. With no labels to group by there is exactly one, which may be empty.
func readGroups[T any](ctx context.Context, s Selection, view *model.View, keep func(*T, model.Cell) error) (groups []*group[T], err error) {
	err = eachGroup(ctx, s, view, 0, keep, func(g *group[T]) (bool, error) {
		groups = append(groups, g)
		return true, nil
	})
	slices.SortFunc(groups, func(a, b *group[T]) int { return slices.Compare(a.values, b.values) })
	return groups, err
}

// finish takes a group that has all its cells. One that it does not hold on to may be used again.
type finish[T any] func(*group[T]) (held bool, err error)

// eachGroup is readGroups, but hands each group to done. It takes the cells in runs that agree on so many
// leading labels, which no group may straddle, and is done with the groups of one run before the next.
func eachGroup[T any](ctx context.Context, s Selection, view *model.View, leading int, keep func(*T, model.Cell) error, done finish[T]) error {
	open := openGroups[T]{Selection: s, account: budget.Of(ctx), byKey: map[model.LabelSet]*group[T]{}}
	var (
		current *group[T]
		labels  model.LabelSet
		err     error
	)
	if len(s.By) == 0 {
		if current, err = open.find(""); err != nil {
			return err
		}
	}
	err = eachInRuns(ctx, view, leading, func(cell model.Cell, buckets model.Span) (err error) {
		if len(s.By) > 0 && (current == nil || cell.Labels != labels) {
			if cell.Labels.Leading(leading) != labels.Leading(leading) {
				if err := open.close(done); err != nil {
					return err
				}
			}
			labels = cell.Labels
			if current, err = open.find(labels); err != nil {
				return err
			}
		}
		current.span = current.span.Union(buckets.Intersect(view.Span))
		return keep(&current.kept, cell)
	})
	if err != nil {
		return err
	}
	return open.close(done)
}

// openGroups are those that may get more cells.
type openGroups[T any] struct {
	Selection
	account *budget.Account
	byKey   map[model.LabelSet]*group[T]
	// keys are in the order in which their groups were found.
	keys []model.LabelSet
	// spare, if not nil, is a group to use again, and values is scratch.
	spare  *group[T]
	values []string
}

// find returns the group of a label set, which it makes if need be.
func (o *openGroups[T]) find(labels model.LabelSet) (*group[T], error) {
	o.values = o.values[:0]
	for _, label := range o.By {
		o.values = append(o.values, labels.Value(label))
	}
	key := model.NewLabelSet(o.values)
	if found := o.byKey[key]; found != nil {
		return found, nil
	}
	g := o.spare
	if g == nil {
		g = new(group[T])
	}
	o.spare = nil
	*g = group[T]{values: append(g.values[:0], o.values...), bytes: groupBytes + len(labels) + len(key)}
	o.byKey[key] = g
	o.keys = append(o.keys, key)
	return g, o.account.Take(g.bytes)
}

func (o *openGroups[T]) close(done finish[T]) error {
	for _, key := range o.keys {
		held, err := done(o.byKey[key])
		if err != nil {
			return err
		}
		if !held {
			o.spare = o.byKey[key]
		}
		delete(o.byKey, key)
	}
	o.keys = o.keys[:0]
	return nil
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
