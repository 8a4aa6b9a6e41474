package state

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/storage"
)

// Each summary has a table, in which a key's first byte says what it holds. They are in the order
// in which loading needs them.
const (
	TablePrefix = "summary/"

	headerKey       = '1'
	contributionKey = '2'
	cellKey         = '3'
	producerKey     = '4' // Only format 1 has these.
	placeKey        = '5'

	// cellKeyBytes is the length of a cell's key. Those of its pages add the number of values before each.
	cellKeyBytes = 41
)

func (s *Summary) table() string { return TablePrefix + s.Name }

// SummaryName returns the name of the summary that a table holds, if it holds one.
func SummaryName(table string) (string, bool) {
	name, found := strings.CutPrefix(table, TablePrefix)
	return name, found && model.CheckName(name) == nil
}

func originKey(kind byte, origin model.Origin) []byte { return append([]byte{kind}, origin[:]...) }

// keyOfCell orders cells by bucket first, so that new and expiring ones lie together. Labels are
// hashed, since they may be longer than a key.
func keyOfCell(origin model.Origin, cell model.CellKey) []byte {
	labels := sha256.Sum256([]byte(cell.Labels))
	key := binary.BigEndian.AppendUint64(originKey(cellKey, origin), uint64(cell.Bucket)^1<<63)
	return append(key, labels[:16]...)
}

func keyOfPlace(origin model.Origin, source model.Source) []byte {
	key := binary.BigEndian.AppendUint16(originKey(placeKey, origin), uint16(len(source.Producer)))
	return append(key, source.Producer+source.File...)
}

// NumberKey returns a key that sorts as the number does.
func NumberKey(number uint64) []byte { return binary.BigEndian.AppendUint64(nil, number) }

// Putter is a transaction, or an image that is being written.
type Putter interface {
	Put(table string, key, value []byte) error
}

// Put stores a message.
func Put(w Putter, table string, key []byte, message proto.Message) error {
	value, err := proto.Marshal(message)
	if err != nil {
		return err
	}
	return w.Put(table, key, value)
}

// PutHeader stores the header of a summary whose updates go to own.
func PutHeader(w Putter, s *Summary, own model.History) error {
	return Put(w, s.table(), []byte{headerKey}, &storev1.SummaryHeader{Id: s.ID, Spec: s.Spec.Proto(), OwnOrigin: own.Origin[:], Home: own.Writer.Home[:]})
}

// DeleteOrigin removes an origin's entries.
func DeleteOrigin(w storage.Writer, s *Summary, origin model.Origin) error {
	for _, kind := range []byte{contributionKey, cellKey, placeKey} {
		if err := w.DeletePrefix(s.table(), originKey(kind, origin)); err != nil {
			return err
		}
	}
	return nil
}

// PutChanges brings the stored copy of a contribution up to date.
func PutChanges(w storage.Writer, s *Summary, changes model.Changes) error {
	for _, dropped := range changes.Dropped {
		if err := w.DeletePrefix(s.table(), keyOfCell(changes.Origin, dropped)); err != nil {
			return err
		}
	}
	for _, source := range changes.Forgotten {
		if err := w.Delete(s.table(), keyOfPlace(changes.Origin, source)); err != nil {
			return err
		}
	}
	for _, putSome := range originPutters {
		if err := putSome(w, s, changes); err != nil {
			return err
		}
	}
	return nil
}

// originPutters write the entries of an origin, in the order of their keys.
var originPutters = []func(Putter, *Summary, model.Changes) error{putHistory, putCells, putPlaces}

func putHistory(w Putter, s *Summary, changes model.Changes) error {
	if changes.Version == 0 {
		return nil // The header names the only origin that can have no rows.
	}
	return Put(w, s.table(), originKey(contributionKey, changes.Origin), changes.Proto(changes.CellCount))
}

func putPlaces(w Putter, s *Summary, changes model.Changes) error {
	for _, place := range changes.Places {
		if err := Put(w, s.table(), keyOfPlace(changes.Origin, place.Source), place.Proto()); err != nil {
			return err
		}
	}
	return nil
}

func putCells(w Putter, s *Summary, changes model.Changes) error {
	table := s.table()
	cells := inKeyOrder(changes)
	for i := range cells {
		cell, key := cells[i].Cell, cells[i].key[:]
		message, err := s.Spec.EncodeCell(*cell)
		if err != nil {
			return err
		}
		if err := Put(w, table, key, message); err != nil {
			return err
		}
		if s.Spec.Kind.Has(model.KeepsValues) {
			if err := putPages(w, table, key, changes.Pages(*cell)); err != nil {
				return err
			}
		}
	}
	return nil
}

func putPages(w Putter, table string, cellKey []byte, pages model.Pages) error {
	for before, page := range pages {
		if err := Put(w, table, binary.BigEndian.AppendUint64(slices.Clip(cellKey), before), page); err != nil {
			return err
		}
	}
	return nil
}

type keyedCell struct {
	// key is held in place, so that sorting follows no pointer.
	key [cellKeyBytes]byte
	*model.Cell
}

func inKeyOrder(changes model.Changes) []keyedCell {
	cells := make([]keyedCell, len(changes.Cells))
	for i, cell := range changes.Cells {
		cells[i] = keyedCell{[cellKeyBytes]byte(keyOfCell(changes.Origin, cell.CellKey)), &changes.Cells[i]}
	}
	slices.SortFunc(cells, func(a, b keyedCell) int { return bytes.Compare(a.key[:], b.key[:]) })
	return cells
}
