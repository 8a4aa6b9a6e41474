package state

import (
	"encoding/binary"
	"strings"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// TablePrefix and a summary's name make that of its table, in the data file and in an image.
const TablePrefix = "summary/"

// A key's first byte says what it holds. All but the header's, a producer's and the last go on with an origin.
const (
	HeaderKey       = '1'
	ContributionKey = '2'
	// Only images and data files of format 1 have cells, and only format 1 has producers.
	cellKey     = '3'
	producerKey = '4'
	PlaceKey    = '5'
	// Only the data file has stretches.
	StretchKey = '6'
	markKey    = '7'
	droppedKey = '8'
)

// Table returns the name of the summary's table.
func (s *Summary) Table() string { return TablePrefix + s.Name }

// SummaryName returns the name of the summary that a table holds, if it holds one.
func SummaryName(table string) (string, bool) {
	name, found := strings.CutPrefix(table, TablePrefix)
	return name, found && model.CheckName(name) == nil
}

// OriginKey returns the start of the keys of one sort that an origin has.
func OriginKey(sort byte, origin model.Origin) []byte { return append([]byte{sort}, origin[:]...) }

// KeyOfPlace returns the key of a source's place.
func KeyOfPlace(origin model.Origin, source model.Source) []byte {
	key := binary.BigEndian.AppendUint16(OriginKey(PlaceKey, origin), uint16(len(source.Producer)))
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

// Header returns the header of the summary if it has a spec, and its updates go to own.
func (s *Summary) Header(spec *model.Spec, own model.History) *storev1.SummaryHeader {
	return &storev1.SummaryHeader{Id: s.ID, Spec: spec.Proto(), Former: spec.Former(), OwnOrigin: own.Origin[:], Home: own.Writer.Home[:]}
}

// PutHeader stores that header.
func (s *Summary) PutHeader(w Putter, spec *model.Spec, own model.History) error {
	return Put(w, s.Table(), []byte{HeaderKey}, s.Header(spec, own))
}

// PutDropped stores the start of the summary's Dropped, unless that is empty.
func (s *Summary) PutDropped(w Putter, dropped model.Span) error {
	if dropped.Empty() {
		return nil
	}
	return Put(w, s.Table(), []byte{droppedKey}, &storev1.Dropped{FirstBucket: dropped.From})
}

// PutMarks stores some marks.
func (s *Summary) PutMarks(w Putter, marks model.Marks) error {
	for _, mark := range marks {
		if err := Put(w, s.Table(), binary.BigEndian.AppendUint64(OriginKey(markKey, mark.Origin), mark.ID), mark.Proto()); err != nil {
			return err
		}
	}
	return nil
}

// PutOrigin stores an origin's record and some of its places.
func (s *Summary) PutOrigin(w Putter, record *storev1.Contribution, places model.Places) error {
	origin := model.Origin(record.GetOrigin())
	// The header names the only origin that can have no rows.
	if record.GetVersion() > 0 {
		if err := Put(w, s.Table(), OriginKey(ContributionKey, origin), record); err != nil {
			return err
		}
	}
	for _, place := range places {
		if err := Put(w, s.Table(), KeyOfPlace(origin, place.Source), place.Proto()); err != nil {
			return err
		}
	}
	return nil
}
