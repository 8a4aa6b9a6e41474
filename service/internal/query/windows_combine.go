package query

import (
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/internal/windows"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/model"
)

const (
	// itemBytes is an entry of a top list, beside its text.
	itemBytes = 32
	// locationBytes is what a cluster keeps of an exact cell, for each window that has it.
	locationBytes = 16
)

func (w *Windows) wantHistograms(schema int32) error {
	if kind := w.Spec.Kind; !kind.Has(model.AnswersQuantiles) {
		return invalid("kind %s has no histogram; kinds %s do", kind.Name, kinds.Having(kinds.AnswersQuantiles))
	}
	bucketer := model.NewBucketer(schema)
	w.fill = combine(w, combiner[windows.Histogram]{
		add: func(account *budget.Account, piece *windows.Histogram, cell model.Cell) error {
			before := piece.MemoryBytes()
			if err := bucketer.Add(piece, cell); err != nil {
				return err
			}
			return account.Take(piece.MemoryBytes() - before)
		},
		merge: func(a, b *windows.Histogram) (*windows.Histogram, error) {
			merged := &windows.Histogram{}
			merged.Add(a)
			merged.Add(b)
			return merged, nil
		},
		bytes: (*windows.Histogram).MemoryBytes,
		put: func(account *budget.Account, group *windows.Group, _ windows.Window, merged *windows.Histogram) error {
			group.Histograms = append(group.Histograms, merged)
			if merged == nil {
				return nil
			}
			return account.Take(merged.MemoryBytes())
		},
	})
	return nil
}

func (w *Windows) wantTops(top int) error {
	kind := w.Spec.Kind
	ask, err := newAsk(kind, &summaryv1.QueryRequest{Top: new(uint32(top))})
	listed := int64(0)
	w.fill = combine(w, folding(kind, ask, func(account *budget.Account, group *windows.Group, _ windows.Window, result *summaryv1.Result) error {
		items, bytes := make([]windows.Item, len(result.GetTop())), itemBytes
		for i, item := range result.GetTop() {
			items[i] = windows.Item{Name: item.GetItem(), Estimate: item.GetEstimate()}
			bytes += itemBytes + len(item.GetItem())
		}
		group.Tops = append(group.Tops, items)
		if listed += int64(len(items)); listed > maxTotalPoints {
			return tooManyPoints(listed, maxTotalPoints, "the top lists have at least %d entries, and the limit is %d; ask for fewer items or a longer step")
		}
		return account.Take(bytes)
	}))
	return err
}

func (w *Windows) wantMetric(given *summaryv1.Metric) error {
	var ask model.Ask
	kind := w.Spec.Kind
	m, err := newMetric(w.Spec, given, &ask)
	if err != nil {
		return err
	}
	put := func(_ *budget.Account, group *windows.Group, known windows.Window, result *summaryv1.Result) error {
		group.Values = append(group.Values, m.read(sample{result, float64(known.Length()) / 1000}))
		return nil
	}
	switch _, ofStats := statsMetrics[given.GetFigure().GetStatistic()]; {
	case m.weightOnly:
		w.fill = combine(w, weighing(kind, put))
	case ofStats && given.GetOver() == nil:
		w.fill = combine(w, foldingStats(w.Spec, put))
	default:
		w.fill = combine(w, folding(kind, ask, put))
	}
	return nil
}

// putResult is a combiner's put for a window's result, which is nil if there are no rows.
type putResult func(account *budget.Account, group *windows.Group, known windows.Window, result *summaryv1.Result) error

// weighing needs no sketch, so it costs the same for every kind.
func weighing(kind *model.Kind, put putResult) combiner[uint64] {
	result := &summaryv1.Result{}
	return combiner[uint64]{
		add: func(_ *budget.Account, piece *uint64, cell model.Cell) error {
			*piece += cell.Count()
			return kind.CheckWeight(*piece)
		},
		bytes: func(*uint64) int { return 0 },
		merge: func(a, b *uint64) (*uint64, error) { return new(*a + *b), kind.CheckWeight(*a + *b) },
		put: func(account *budget.Account, group *windows.Group, known windows.Window, merged *uint64) error {
			if merged == nil {
				return put(account, group, known, nil)
			}
			result.Count = *merged
			return put(account, group, known, result)
		},
	}
}

// folding merges sketches.
func folding(kind *model.Kind, ask model.Ask, put putResult) combiner[model.Fold] {
	g := combiner[model.Fold]{
		add: func(account *budget.Account, piece *model.Fold, cell model.Cell) error {
			return piece.Add(account, kind, cell)
		},
		bytes: (*model.Fold).MemoryBytes,
		merge: func(a, b *model.Fold) (*model.Fold, error) { return model.MergeFolds(kind, a, b) },
		put: func(account *budget.Account, group *windows.Group, known windows.Window, merged *model.Fold) error {
			if merged == nil || merged.Len() == 0 {
				return put(account, group, known, nil)
			}
			result := &summaryv1.Result{}
			if err := merged.Answer(kind, ask, result); err != nil {
				return err
			}
			return put(account, group, known, result)
		},
	}
	// A top list loses accuracy with each merge, and kept values would be copied with each.
	if kind.Has(model.AnswersTop | model.KeepsValues) {
		g.join = func(account *budget.Account, pieces []*model.Fold) (*model.Fold, error) {
			joined, err := model.JoinFolds(kind, pieces...)
			if err == nil && kind.Has(model.KeepsValues) {
				err = account.Take(locationBytes * joined.Len())
			}
			return joined, err
		}
	}
	return g
}

// foldingStats keeps only the figures of each sketch, which are small.
func foldingStats(spec *model.Spec, put putResult) combiner[model.Fold] {
	g := folding(spec.Heads().Kind, model.Ask{}, put)
	addFigures := g.add
	g.add = func(account *budget.Account, piece *model.Fold, cell model.Cell) error {
		cell, err := spec.Decoded(cell)
		if err != nil {
			return err
		}
		return addFigures(account, piece, model.Cell{CellKey: cell.CellKey, Sketch: new(model.StatsOf(cell.Sketch))})
	}
	return g
}
