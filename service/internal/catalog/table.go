package catalog

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"maps"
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
	tablePrefix = "summary/"

	headerKey       = '1'
	contributionKey = '2'
	cellKey         = '3'
	producerKey     = '4'

	// cellKeyBytes is the length of a cell's key. Those of its pages add the number of values before each.
	cellKeyBytes = 41
)

func (s *Summary) table() string { return tablePrefix + s.Name }

// summaryName returns the name of the summary that a table holds, if it holds one.
func summaryName(table string) (string, bool) {
	name, found := strings.CutPrefix(table, tablePrefix)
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

func keyOfProducer(name string) []byte { return append([]byte{producerKey}, name...) }

// putter is a transaction, or an image that is being written.
type putter interface {
	Put(table string, key, value []byte) error
}

func put(w putter, table string, key []byte, message proto.Message) error {
	value, err := proto.Marshal(message)
	if err != nil {
		return err
	}
	return w.Put(table, key, value)
}

func putHeader(w putter, s *Summary, own model.Origin) error {
	return put(w, s.table(), []byte{headerKey}, &storev1.SummaryHeader{Id: s.id, Spec: s.Spec.Proto(), OwnOrigin: own[:]})
}

func deleteOrigin(w storage.Writer, s *Summary, origin model.Origin) error {
	if err := w.Delete(s.table(), originKey(contributionKey, origin)); err != nil {
		return err
	}
	return w.DeletePrefix(s.table(), originKey(cellKey, origin))
}

// putChanges brings the stored copy of a contribution up to date.
func putChanges(w storage.Writer, s *Summary, changes model.Changes) error {
	for _, dropped := range changes.Dropped {
		if err := w.DeletePrefix(s.table(), keyOfCell(changes.Origin, dropped)); err != nil {
			return err
		}
	}
	if err := putHistory(w, s, changes); err != nil {
		return err
	}
	return putCells(w, s, changes)
}

func putHistory(w putter, s *Summary, changes model.Changes) error {
	return put(w, s.table(), originKey(contributionKey, changes.Origin), changes.Proto(changes.CellCount))
}

func putCells(w putter, s *Summary, changes model.Changes) error {
	table := s.table()
	cells := inKeyOrder(changes)
	for i := range cells {
		cell, key := cells[i].Cell, cells[i].key[:]
		message, err := s.Spec.EncodeCell(*cell)
		if err != nil {
			return err
		}
		if err := put(w, table, key, message); err != nil {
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

func putPages(w putter, table string, cellKey []byte, pages model.Pages) error {
	for before, page := range pages {
		if err := put(w, table, binary.BigEndian.AppendUint64(slices.Clip(cellKey), before), page); err != nil {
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

func putProducers(w storage.Writer, s *Summary) (err error) {
	for _, name := range slices.Sorted(maps.Keys(s.producers.unsaved)) {
		key := keyOfProducer(name)
		if place := s.producers.places[name]; place != nil {
			err = put(w, s.table(), key, place)
		} else {
			err = w.Delete(s.table(), key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
