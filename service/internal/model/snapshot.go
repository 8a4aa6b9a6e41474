package model

import (
	"errors"
	"fmt"
	"io"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/records"
)

var snapshotFormat = records.Format{Magic: "SUMMARYD", Version: 2, Name: "snapshot", Command: "serialize"}

// WriteSnapshot writes a sorted view as a snapshot. Equal contributions give equal bytes.
func WriteSnapshot(out io.Writer, view *View) error {
	w, err := snapshotFormat.NewWriter(out)
	if err != nil {
		return err
	}
	header := &storev1.SnapshotHeader{Spec: view.Spec.message, Contributions: uint32(len(view.Parts))}
	if err := w.Write(header); err != nil {
		return err
	}
	for _, part := range view.Parts {
		if err := writePart(w, view.Spec, part); err != nil {
			return err
		}
	}
	return w.Finish()
}

func writePart(w *records.Writer, spec *Spec, part Part) error {
	head := part.Proto(len(part.Cells))
	head.Places = uint64(len(part.Places))
	if err := w.Write(head); err != nil {
		return err
	}
	for _, place := range part.Places {
		if err := w.Write(place.Proto()); err != nil {
			return err
		}
	}
	for _, cell := range part.Cells {
		message, err := spec.EncodeCell(cell)
		if err != nil {
			return err
		}
		if err := w.Write(message); err != nil {
			return err
		}
		for _, page := range cell.Pages() {
			if err := w.Write(page); err != nil {
				return err
			}
		}
	}
	return nil
}

// ReadSnapshot reads a whole snapshot. It calls accept with the size so far after each cell, and
// stops at its error, so that one too large is refused before it is all in memory.
func ReadSnapshot(in io.Reader, accept func(*Spec, Size) error) (view *View, err error) {
	err = snapshotFormat.Read(in, func(r *records.Reader) error {
		view, err = (&snapshotReader{Reader: r, accept: accept}).readView()
		return err
	})
	if err != nil {
		return nil, err
	}
	return view, nil
}

type snapshotReader struct {
	*records.Reader
	accept func(*Spec, Size) error
	size   Size
}

func (r *snapshotReader) readView() (*View, error) {
	var header storev1.SnapshotHeader
	if err := r.Next(&header, records.Small); err != nil {
		return nil, err
	}
	spec, err := NewSpec(header.GetSpec())
	if err != nil {
		return nil, err
	}
	if header.GetContributions() > MaxOrigins {
		return nil, fmt.Errorf("it has %d origins, over the limit of %d", header.GetContributions(), MaxOrigins)
	}
	view := &View{Spec: spec}
	for i := range header.GetContributions() {
		part, err := r.readPart(spec)
		if err != nil {
			return nil, err
		}
		if i > 0 && view.Parts[i-1].Origin.Compare(part.Origin) >= 0 {
			return nil, errors.New("its origins are out of order")
		}
		view.Parts = append(view.Parts, part)
	}
	return view, nil
}

func (r *snapshotReader) readPart(spec *Spec) (part Part, err error) {
	var head storev1.Contribution
	if err := r.Next(&head, records.Small); err != nil {
		return Part{}, err
	}
	if part.History, err = HistoryOf(&head); err != nil {
		return Part{}, err
	}
	if part.Writer == (Writer{}) && head.GetPlaces() > 0 {
		return Part{}, errors.New("an origin has producers and no home")
	}
	for i := range head.GetPlaces() {
		place, err := r.readPlace(spec)
		if err != nil {
			return Part{}, err
		}
		if i > 0 && part.Places[i-1].Compare(place.Source) >= 0 {
			return Part{}, errors.New("its producers are out of order")
		}
		part.Places = append(part.Places, place)
	}
	for i := range head.GetCells() {
		cell, err := r.readCell(spec)
		if err != nil {
			return Part{}, err
		}
		if i > 0 && part.Cells[i-1].Compare(cell.CellKey) >= 0 {
			return Part{}, errors.New("its cells are out of order")
		}
		part.Cells, part.Span = append(part.Cells, cell), part.Span.Union(Span{cell.Bucket, cell.Bucket + 1})
	}
	return part, nil
}

func (r *snapshotReader) readPlace(spec *Spec) (*Place, error) {
	var message storev1.Place
	if err := r.Next(&message, records.Small); err != nil {
		return nil, err
	}
	place, err := PlaceOf(&message)
	if err != nil {
		return nil, err
	}
	return place, r.grow(spec, Size{Bytes: place.bytes()})
}

func (r *snapshotReader) grow(spec *Spec, by Size) error {
	r.size = r.size.Plus(by)
	if err := r.accept(spec, r.size); err != nil {
		return r.Stop(err)
	}
	return nil
}

func (r *snapshotReader) readCell(spec *Spec) (Cell, error) {
	var message storev1.Cell
	if err := r.Next(&message, records.Large); err != nil {
		return Cell{}, err
	}
	cell, err := spec.DecodeCell(&message)
	if err != nil {
		return Cell{}, err
	}
	if err := r.grow(spec, cell.Size()); err != nil {
		return Cell{}, err
	}
	for cell.WantsPage() {
		var page storev1.Page
		if err := r.Next(&page, records.Small); err != nil {
			return Cell{}, err
		}
		if err := cell.AddPage(&page); err != nil {
			return Cell{}, err
		}
	}
	return cell.Cell()
}
