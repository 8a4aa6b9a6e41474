package query

import (
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Group is the selected cells that agree on the labels grouped by.
type Group struct {
	// Values are those labels' values.
	Values []string
	// Cells are in (origin, labels, bucket) order.
	Cells []model.Cell
}

// Groups splits a sorted view, and orders the groups by their values. With no labels to group by
// there is exactly one group, which may be empty.
func (s Selection) Groups(view *model.View) []Group {
	if len(s.By) == 0 {
		return []Group{{Cells: allCells(view)}}
	}
	var groups []Group
	places := map[model.LabelSet]int{}
	for _, part := range view.Parts {
		for cells := range labelRuns(part.Cells) {
			values := s.groupValues(cells[0].Labels)
			key := model.NewLabelSet(values)
			if place, seen := places[key]; seen {
				groups[place].Cells = append(groups[place].Cells, cells...)
			} else {
				places[key], groups = len(groups), append(groups, Group{values, slices.Clip(cells)})
			}
		}
	}
	slices.SortFunc(groups, func(a, b Group) int { return slices.Compare(a.Values, b.Values) })
	return groups
}

func allCells(view *model.View) []model.Cell {
	if len(view.Parts) == 1 {
		return view.Parts[0].Cells
	}
	var cells []model.Cell
	for _, part := range view.Parts {
		cells = append(cells, part.Cells...)
	}
	return cells
}

// labelRuns yields each run of cells that have the same labels.
func labelRuns(cells []model.Cell) func(yield func([]model.Cell) bool) {
	return func(yield func([]model.Cell) bool) {
		for len(cells) > 0 {
			end := 1
			for end < len(cells) && cells[end].Labels == cells[0].Labels {
				end++
			}
			if !yield(cells[:end]) {
				return
			}
			cells = cells[end:]
		}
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

func spanOf(cells []model.Cell) (span model.Span) {
	for _, cell := range cells {
		span = span.Union(model.Span{From: cell.Bucket, To: cell.Bucket + 1})
	}
	return span
}

// answerCells merges cells, and puts their answer in result.
func answerCells(kind *model.Kind, cells []model.Cell, ask model.Ask, result *summaryv1.Result) error {
	sketch, err := merged(kind, cells)
	if err != nil {
		return err
	}
	return kind.Answer(sketch, ask, result)
}

func merged(kind *model.Kind, cells []model.Cell) (model.Sketch, error) {
	sketches := make([]model.Sketch, len(cells))
	for i, cell := range cells {
		sketches[i] = cell.Sketch
	}
	return kind.Merge(sketches)
}
