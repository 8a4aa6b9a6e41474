package model

import (
	"cmp"
	"errors"
	"time"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
)

// The limits of what a producer sends.
const (
	MaxProducerBytes   = 256
	MaxCursorBytes     = 4096
	MaxFileBytes       = 64
	MaxFileCursorBytes = 256
)

// producerIdleFor is how long a producer's own place is kept. Those of its files do not expire.
const producerIdleFor = 90 * 24 * time.Hour

// Source is one numbered sequence of rows: a producer's, or that of one of its files.
type Source struct{ Producer, File string }

// Compare keeps a producer's files together, after its own place. It is also the order of stored keys.
func (s Source) Compare(other Source) int {
	return cmp.Or(cmp.Compare(len(s.Producer), len(other.Producer)), cmp.Compare(s.Producer, other.Producer), cmp.Compare(s.File, other.File))
}

// Place says which rows of a source an origin holds. It never changes.
type Place struct {
	Source
	// The origin holds the rows from Start up to Offset. Earlier ones went to another.
	Start, Offset uint64
	Cursor        []byte
	SeenMs        int64
	// Run is the producer's run that sent last, or 0.
	Run uint64
	// FirstRow is the digest of the source's row 0, or 0 if that is not known. It tells a producer
	// that sends its rows again from one that has started over with others.
	FirstRow uint64
	// Unsure is set if the origin may hold rows past Offset.
	Unsure bool
	// Version is the origin's before the source's last batch. A node that has a later one has this place.
	Version uint64
}

// Idle reports whether the place has been forgotten for want of use.
func (p *Place) Idle(nowMs int64) bool {
	return p.File == "" && nowMs-p.SeenMs > producerIdleFor.Milliseconds()
}

// StartsWith reports whether the source's row 0 may have the given digest.
func (p *Place) StartsWith(firstRow uint64) bool {
	return p.FirstRow == 0 || firstRow == 0 || p.FirstRow == firstRow
}

// placeOverhead is what a place costs beside its text.
const placeOverhead = 128

func (p *Place) bytes() int { return placeOverhead + len(p.Producer) + len(p.File) + len(p.Cursor) }

// Proto returns a place's stored form, which is nil for a nil place.
func (p *Place) Proto() *storev1.Place {
	if p == nil {
		return nil
	}
	return &storev1.Place{
		Producer: p.Producer, File: p.File, Start: p.Start, Offset: p.Offset, Cursor: p.Cursor,
		SeenUnixMs: p.SeenMs, Run: p.Run, FirstRow: p.FirstRow, Unsure: p.Unsure, Version: p.Version,
	}
}

// PlaceOf reads a place's stored form.
func PlaceOf(message *storev1.Place) (*Place, error) {
	p := &Place{
		Source: Source{Producer: message.GetProducer(), File: message.GetFile()},
		Start:  message.GetStart(), Offset: message.GetOffset(), Cursor: message.GetCursor(),
		SeenMs: message.GetSeenUnixMs(), Run: message.GetRun(), FirstRow: message.GetFirstRow(), Unsure: message.GetUnsure(),
		Version: message.GetVersion(),
	}
	if p.Producer == "" || len(p.Producer) > MaxProducerBytes || len(p.File) > MaxFileBytes || len(p.Cursor) > MaxCursorBytes || p.Start > p.Offset {
		return nil, errors.New("it has a producer's place that no update can leave")
	}
	return p, nil
}
