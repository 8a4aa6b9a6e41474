package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/records"
)

// SnapshotReader reads a snapshot as it comes. What it has given is known to be whole only at its end.
type SnapshotReader struct {
	records *records.Reader
	spec    *Spec
	// accept can refuse a cell or an origin's places by their size, before they are in memory.
	accept func(*Spec, Size) error

	origins, read int
	marks         Marks
	last          History
	// inPart is set while the last part has cells to come. Format 1 counts them, in cellsLeft.
	inPart    bool
	cellsLeft uint64
}

// OpenSnapshot reads a snapshot's header.
func OpenSnapshot(in io.Reader, accept func(*Spec, Size) error) (*SnapshotReader, error) {
	r, err := snapshotFormat.NewReader(in)
	if err != nil {
		return nil, err
	}
	var header storev1.SnapshotHeader
	if err := r.Next(&header, records.Small); err != nil {
		return nil, err
	}
	spec, err := NewSpec(header.GetSpec())
	if err != nil {
		return nil, r.Damaged(err)
	}
	if header.GetContributions() > MaxOrigins {
		return nil, r.Damaged(fmt.Errorf("it has %d origins, over the limit of %d", header.GetContributions(), MaxOrigins))
	}
	snapshot := &SnapshotReader{records: r, spec: spec, accept: accept, origins: int(header.GetContributions())}
	return snapshot, snapshot.readMarks(header.GetMarks())
}

func (r *SnapshotReader) readMarks(count uint64) error {
	var size Size
	for range count {
		var message storev1.Mark
		if err := r.records.Next(&message, records.Large); err != nil {
			return err
		}
		mark, err := MarksOf(&message)
		if err != nil {
			return r.records.Damaged(err)
		}
		size.Bytes += mark.Bytes()
		if err := r.accept(r.spec, size); err != nil {
			return err
		}
		r.marks = append(r.marks, mark...)
	}
	r.marks = r.marks.With(nil)
	return nil
}

// View returns the snapshot's content. Reading its parts ends with the check that it is whole.
func (r *SnapshotReader) View() *View {
	return &View{Spec: r.spec, Origins: r.origins, Marks: r.marks, Horizon: AllBuckets.From, Parts: func(yield func(Part) error) error {
		for range r.origins {
			part, err := r.Next()
			if err == nil {
				err = yield(part)
			}
			if err != nil {
				return err
			}
		}
		return r.Finish()
	}}
}

// Next returns the next part, and passes over the cells of the last that were not read.
func (r *SnapshotReader) Next() (part Part, err error) {
	if err := r.skipCells(); err != nil {
		return Part{}, err
	}
	var head storev1.Contribution
	if err := r.records.Next(&head, records.Small); err != nil {
		return Part{}, err
	}
	part.History, err = HistoryOf(&head)
	switch err = cmp.Or(err, r.spec.CheckLevels(part.Levels)); {
	case err != nil:
		return Part{}, r.records.Damaged(err)
	case r.read > 0 && r.last.Origin.Compare(part.Origin) >= 0:
		return Part{}, r.records.Damaged(errors.New("its origins are out of order"))
	case part.Writer == (Writer{}) && head.GetPlaces() > 0:
		return Part{}, r.records.Damaged(errors.New("an origin has producers and no home"))
	}
	r.read++
	r.last = part.History
	r.inPart, r.cellsLeft = true, head.GetCells()
	part.Cells = r.readCells
	part.Places, err = r.readPlaces(head.GetPlaces())
	return part, err
}

// Finish checks that the snapshot ends after the last part that was read, and is whole.
func (r *SnapshotReader) Finish() error {
	if err := r.skipCells(); err != nil {
		return err
	}
	return r.records.Finish()
}

func (r *SnapshotReader) readPlaces(count uint64) (places Places, err error) {
	var size Size
	for i := range count {
		var message storev1.Place
		if err := r.records.Next(&message, records.Small); err != nil {
			return nil, err
		}
		place, err := PlaceOf(&message)
		if err == nil && i > 0 && places[i-1].Compare(place.Source) >= 0 {
			err = errors.New("its producers are out of order")
		}
		if err != nil {
			return nil, r.records.Damaged(err)
		}
		size.Bytes += place.bytes()
		if err := r.accept(r.spec, size); err != nil {
			return nil, err
		}
		places = append(places, place)
	}
	return places, nil
}

func (r *SnapshotReader) skipCells() error {
	return r.readCells(context.Background(), func(Cell) error { return nil })
}

func (r *SnapshotReader) readCells(ctx context.Context, yield func(Cell) error) error {
	var last CellKey
	for i := 0; ; i++ {
		if i%cancelEvery == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		message, err := r.nextCell()
		if message == nil {
			return err
		}
		cell, err := r.readCell(message)
		if err != nil {
			return err
		}
		if i > 0 && last.Compare(cell.CellKey) >= 0 {
			return r.records.Damaged(errors.New("its cells are out of order"))
		}
		last = cell.CellKey
		if err := yield(cell); err != nil {
			return err
		}
	}
}

// nextCell returns nil after a part's last cell.
func (r *SnapshotReader) nextCell() (*storev1.Cell, error) {
	counted := r.records.Version == 1
	if !r.inPart || (counted && r.cellsLeft == 0) {
		return nil, nil
	}
	r.cellsLeft--
	message := &storev1.Cell{}
	if err := r.records.Next(message, records.Large); err != nil {
		return nil, err
	}
	if !counted && len(message.GetSketch()) == 0 {
		r.inPart = false
		return nil, nil
	}
	return message, nil
}

func (r *SnapshotReader) readCell(message *storev1.Cell) (Cell, error) {
	reader, err := r.spec.DecodeCell(message, r.last.Levels)
	if err != nil {
		return Cell{}, r.records.Damaged(err)
	}
	if err := r.accept(r.spec, reader.Size()); err != nil {
		return Cell{}, err
	}
	for reader.WantsPage() {
		var page storev1.Page
		if err := r.records.Next(&page, records.Small); err != nil {
			return Cell{}, err
		}
		if err := reader.AddPage(page.GetValues()); err != nil {
			return Cell{}, r.records.Damaged(err)
		}
	}
	cell, err := reader.Cell()
	if err != nil {
		return Cell{}, r.records.Damaged(err)
	}
	return cell, nil
}
