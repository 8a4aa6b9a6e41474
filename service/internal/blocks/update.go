package blocks

import (
	"context"
	"encoding/binary"
	"sort"

	"github.com/summaryd/summaryd/service/internal/model"
)

// target is where a changed cell goes: into a stretch, or the gap before it. A gap has one for each level.
type target struct {
	stretch int
	inside  bool
	level   int
}

// Update returns the run with the changed cells in place of any that it has. Those in slots that no
// stretch covers form new ones, so live data rewrites only its last minutes.
func (r *Run) Update(ctx context.Context, w *Writer, changes *model.Changes) (*Run, error) {
	targets := map[target][]model.Cell{}
	err := changes.Cells(ctx, func(cell model.Cell) error {
		i := r.search(cell.Bucket)
		to := target{i, i < len(r.stretches) && r.stretches[i].span.Holds(cell.Bucket), model.LevelOf(cell.Bucket)}
		targets[to] = append(targets[to], cell)
		return nil
	})
	if err != nil || len(targets) == 0 {
		return r, err
	}
	var stretches []stretch
	for i := 0; i <= len(r.stretches) && err == nil; i++ {
		for level := 0; level < model.MaxLevels && err == nil; level++ {
			if cells := targets[target{i, false, level}]; cells != nil {
				stretches, err = r.fill(ctx, w, stretches, cells, changes)
			}
		}
		if i == len(r.stretches) || err != nil {
			break
		}
		if cells := targets[target{i, true, r.stretches[i].level()}]; cells != nil {
			stretches, err = r.rewrite(ctx, w, stretches, &r.stretches[i], cells, changes)
		} else {
			stretches = append(stretches, r.stretches[i])
		}
	}
	return r.with(stretches), err
}

// fill appends new stretches for the cells of a gap. It cuts them to size, or Repack would write them again.
func (r *Run) fill(ctx context.Context, w *Writer, stretches []stretch, cells []model.Cell, changes *model.Changes) (_ []stretch, err error) {
	// Encoding one cell in so many tells their size well enough.
	const sampleEvery = 101
	var sampled []byte
	tally, bytes := model.Tally{}, 0
	for i, cell := range cells {
		tally.Add(cell.Bucket, model.Total{Cells: 1})
		if i%sampleEvery == sampleEvery-1 {
			if sampled, err = r.owner.Spec.AppendSketch(sampled[:0], cell); err != nil {
				return nil, err
			}
			bytes += sampleEvery * len(sampled)
		}
	}
	cuts := cutsOf(tally.Totals(), len(cells)/max(bytes/stretchBytes, 1))
	parts := make([][]model.Cell, len(cuts)+1)
	for _, cell := range cells {
		part := partOf(cuts, cell.Bucket)
		parts[part] = append(parts[part], cell)
	}
	for i := 0; i < len(parts) && err == nil; i++ {
		stretches, err = r.rewrite(ctx, w, stretches, nil, parts[i], changes)
	}
	return stretches, err
}

// cutsOf returns the slots at which to cut, so that no part has more than so many cells unless it is one slot.
func cutsOf(totals model.Totals, most int) (cuts []int64) {
	cells := 0
	for _, total := range totals {
		if cells > 0 && cells+total.Cells > most {
			cuts = append(cuts, total.Slot)
			cells = 0
		}
		cells += total.Cells
	}
	return cuts
}

func partOf(cuts []int64, slot int64) int {
	return sort.Search(len(cuts), func(i int) bool { return cuts[i] > slot })
}

// rewrite appends to stretches the old one, which may be nil, with some cells put in.
func (r *Run) rewrite(ctx context.Context, w *Writer, stretches []stretch, old *stretch, cells []model.Cell, changes *model.Changes) ([]stretch, error) {
	m := &merger{ctx: ctx, run: r, out: w.newStretch(model.Tally{})}
	if old != nil {
		index, err := r.store.index(old.index)
		if err != nil {
			return nil, r.damaged(old.span, err)
		}
		m.unread, m.out.totals = index.blocks, index.tally()
		w.dropped.Blocks = append(w.dropped.Blocks, old.index)
	}
	var data []byte
	for _, cell := range cells {
		var err error
		if data, err = r.owner.Spec.AppendSketch(data[:0], cell); err != nil {
			return nil, err
		}
		if err := m.put(record{key: key{CellKey: cell.CellKey}, stamp: cell.Stamp, weight: cell.Count(), data: data}); err != nil {
			return nil, err
		}
		for before, page := range changes.Pages(cell) {
			data, _ = binary.Append(data[:0], binary.LittleEndian, page.GetValues()) // Floats have a fixed size.
			if err := m.put(record{key: key{cell.CellKey, before + 1}, stamp: cell.Stamp, data: data}); err != nil {
				return nil, err
			}
		}
	}
	if err := m.copyBefore(key{CellKey: model.CellKey{Labels: model.LastLabelSet}}, false); err != nil {
		return nil, err
	}
	return m.out.finish(stretches)
}

// merger puts new records among those of an old stretch. It opens only the blocks that they fall in.
type merger struct {
	ctx context.Context
	run *Run
	out *stretchWriter

	unread []block
	// open is at the next old record, if a block is open.
	open *cursor
	// last is the last new record. If it is a page, its cell's later pages are out of date.
	last key
}

func (m *merger) put(r record) error {
	if err := m.copyBefore(r.key, true); err != nil {
		return err
	}
	if m.open != nil && m.open.record.key == r.key {
		if old := m.open.record; old.page == 0 {
			m.out.totals.Subtract(old.Bucket, model.Total{Cells: 1, Weight: old.weight})
		}
		if err := m.advance(); err != nil {
			return err
		}
	}
	m.last = r.key
	return m.out.count(r)
}

// copyBefore passes on the old records before a key. If a record is to go there, it opens its block.
func (m *merger) copyBefore(next key, opens bool) (err error) {
	for err == nil {
		switch {
		case m.open != nil && m.open.record.compare(next) >= 0:
			return nil
		case m.open != nil:
			if !m.outdated(m.open.record.key) {
				err = m.out.add(m.open.record)
			}
			if err == nil {
				err = m.advance()
			}
		case len(m.unread) == 0, m.unread[0].first.compare(next) > 0 && m.out.inBlock():
			return nil
		case !m.outdated(m.unread[0].first) && (!opens || (len(m.unread) > 1 && m.unread[1].first.compare(next) <= 0)):
			err = m.out.keep(m.unread[0])
			m.unread = m.unread[1:]
		default:
			m.open = &cursor{run: m.run, filter: model.Everything, blocks: m.unread[:1]}
			m.out.dropped.Blocks = append(m.out.dropped.Blocks, m.unread[0].id)
			m.unread = m.unread[1:]
			err = m.advance()
		}
	}
	return err
}

func (m *merger) outdated(old key) bool { return m.last.page > 0 && old.CellKey == m.last.CellKey }

func (m *merger) advance() error {
	more, err := m.open.next(m.ctx)
	if !more {
		m.open = nil
	}
	return err
}
