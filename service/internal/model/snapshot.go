package model

import (
	"context"
	"io"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/records"
)

var snapshotFormat = records.Format{Magic: "SUMMARYD", Version: 2, Name: "snapshot", Command: "serialize"}

// WriteSnapshot writes a view as a snapshot. Equal contributions give equal bytes.
func WriteSnapshot(ctx context.Context, out io.Writer, view *View) error {
	w, err := snapshotFormat.NewWriter(out)
	if err != nil {
		return err
	}
	if err := w.Write(&storev1.SnapshotHeader{Spec: view.Spec.message, Contributions: uint32(view.Origins), Marks: uint64(len(view.Marks))}); err != nil {
		return err
	}
	for _, mark := range view.Marks {
		if err := w.Write(mark.Proto()); err != nil {
			return err
		}
	}
	if err := view.Parts(func(part Part) error { return writePart(ctx, w, view.Spec, part) }); err != nil {
		return err
	}
	return w.Finish()
}

func writePart(ctx context.Context, w *records.Writer, spec *Spec, part Part) error {
	head := part.Proto(0)
	head.Places = uint64(len(part.Places))
	if err := w.Write(head); err != nil {
		return err
	}
	for _, place := range part.Places {
		if err := w.Write(place.Proto()); err != nil {
			return err
		}
	}
	if err := part.Cells(ctx, func(cell Cell) error { return writeCell(w, spec, cell) }); err != nil {
		return err
	}
	return w.Write(&storev1.Cell{})
}

func writeCell(w *records.Writer, spec *Spec, cell Cell) error {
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
	return nil
}
