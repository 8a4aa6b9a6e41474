package model

import (
	"errors"
	"fmt"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/summaries/stats"
)

// smallSketchBytes holds an encoded stats sketch, of which a summary may have millions.
const smallSketchBytes = 96

// AppendSketch appends the stored form of a cell's sketch, without any pages.
func (s *Spec) AppendSketch(data []byte, cell Cell) ([]byte, error) {
	switch {
	case cell.Sketch == nil:
		return append(data, cell.Encoded...), nil
	case s.Kind.Has(KeepsValues):
		return headOf(cell.Sketch).AppendBinary(data)
	default:
		return cell.Sketch.AppendBinary(data)
	}
}

// EncodeCell returns a cell's stored form, up to its pages.
func (s *Spec) EncodeCell(cell Cell) (*storev1.Cell, error) {
	sketch, err := s.AppendSketch(make([]byte, 0, smallSketchBytes), cell)
	level := LevelOf(cell.Bucket)
	return &storev1.Cell{Labels: cell.Labels.Values(len(s.Labels)), Level: uint32(level), Bucket: cell.Bucket - int64(level)*levelStride, Sketch: sketch}, err
}

// Decoded returns a cell with its sketch.
func (s *Spec) Decoded(cell Cell) (_ Cell, err error) {
	if cell.Sketch == nil {
		cell.Sketch, err = s.Kind.decode(cell.Encoded)
		cell.Encoded = nil
	}
	return cell, err
}

// DecodeCell reads a cell's stored form, and refuses one that no rows could have made.
func (s *Spec) DecodeCell(message *storev1.Cell, levels Levels) (*CellReader, error) {
	key, err := s.decodeKey(message, levels)
	if err != nil {
		return nil, err
	}
	return s.ReadCell(key, message.GetSketch())
}

// ReadCell reads what AppendSketch wrote.
func (s *Spec) ReadCell(key CellKey, sketch []byte) (_ *CellReader, err error) {
	r := &CellReader{cell: Cell{CellKey: key}}
	if s.Kind.Has(KeepsValues) {
		r.head = new(stats.Sketch)
		r.cell.Sketch, err = r.head, r.head.UnmarshalBinary(sketch)
	} else {
		r.cell.Sketch, err = s.Kind.decode(sketch)
	}
	switch {
	case err != nil:
		return nil, err
	case r.cell.Sketch.Count() == 0:
		return nil, errors.New("a cell is empty")
	default:
		return r, nil
	}
}

func (s *Spec) decodeKey(message *storev1.Cell, levels Levels) (CellKey, error) {
	if len(message.GetLabels()) != len(s.Labels) {
		return CellKey{}, fmt.Errorf("a cell has %d labels, and the spec %d", len(message.GetLabels()), len(s.Labels))
	}
	for _, value := range message.GetLabels() {
		if len(value) > MaxText {
			return CellKey{}, fmt.Errorf("a label value has %d bytes; the limit is %d", len(value), MaxText)
		}
	}
	if message.GetLevel() > uint32(levels.Top()) {
		return CellKey{}, fmt.Errorf("a cell is of level %d, which its origin lacks", message.GetLevel())
	}
	level, grid := int(message.GetLevel()), s.Grid
	grid.WidthMs *= levels.Width(level)
	if !grid.holds(message.GetBucket()) {
		return CellKey{}, fmt.Errorf("a cell is in bucket %d, which no row can reach", message.GetBucket())
	}
	return CellKey{NewLabelSet(message.GetLabels()), int64(level)*levelStride + message.GetBucket()}, nil
}
