package catalog

import (
	"bytes"
	"context"
	"math"
	"time"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

const (
	maxProducers    = 10_000
	producerIdleFor = 90 * 24 * time.Hour
)

// producers is where each lasting sender of one summary left off. Its records never change.
type producers struct {
	// origin is the one that the summary's updates go to.
	origin model.Origin
	places map[string]*storev1.Producer
	// unsaved names the producers that the next checkpoint must write or delete.
	unsaved map[string]bool
}

func newProducers() producers {
	return producers{places: map[string]*storev1.Producer{}, unsaved: map[string]bool{}}
}

func idle(place *storev1.Producer, nowMs int64) bool {
	return nowMs-place.GetSeenUnixMs() > producerIdleFor.Milliseconds()
}

// find returns nil for a producer that is unknown or forgotten.
func (p *producers) find(name string, nowMs int64) (*storev1.Producer, error) {
	place := p.places[name]
	if place == nil || idle(place, nowMs) {
		return nil, nil
	}
	if !bytes.Equal(place.GetOrigin(), p.origin[:]) {
		return nil, fault.New(fault.ProducerRestored, "producer %q wrote to this summary before it was restored from an older copy, "+
			"and peers may already hold its later rows; merge from them, then send only new rows under a new producer name", name)
	}
	return place, nil
}

// place returns how many of a batch's first rows are repeats, and the offset after the batch.
func (p *producers) place(name string, offset uint64, rows int, nowMs int64) (repeated int, after uint64, err error) {
	place, err := p.find(name, nowMs)
	if err != nil {
		return 0, 0, err
	}
	stored := place.GetOffset()
	if offset > stored || offset > math.MaxUint64-uint64(rows) {
		return 0, 0, fault.New(fault.OffsetGap, "producer %q sent offset %d, but the next expected is %d; send the rows from there on",
			name, offset, stored).With("expected_offset", stored)
	}
	if place == nil && len(p.places) >= maxProducers {
		if p.forgetIdle(nowMs); len(p.places) >= maxProducers {
			return 0, 0, fault.New(fault.LimitExceeded, "the summary has %d producers, which is the limit; "+
				"reuse a producer's name, or send request ids instead", maxProducers)
		}
	}
	return int(min(stored-offset, uint64(rows))), max(stored, offset+uint64(rows)), nil
}

// advance records a producer's place, and returns a function that takes that back.
func (p *producers) advance(name string, offset uint64, cursor []byte, nowMs int64) (undo func()) {
	before, origin := p.places[name], p.origin
	p.places[name] = &storev1.Producer{Offset: offset, Cursor: cursor, SeenUnixMs: nowMs, Origin: origin[:]}
	p.unsaved[name] = true
	return func() {
		if p.places[name] = before; before == nil {
			delete(p.places, name)
		}
	}
}

func (p *producers) forgetIdle(nowMs int64) {
	for name, place := range p.places {
		if idle(place, nowMs) {
			delete(p.places, name)
			p.unsaved[name] = true
		}
	}
}

// Producer returns a producer's offset and cursor, after every update submitted so far.
func (c *Catalog) Producer(ctx context.Context, name, producer string) (offset uint64, cursor []byte, err error) {
	if producer == "" {
		return 0, nil, ErrNoProducer
	}
	err = c.alone(ctx, func() error {
		s, err := c.Find(name)
		if err != nil {
			return err
		}
		place, err := s.producers.find(producer, c.NowMs())
		offset, cursor = place.GetOffset(), place.GetCursor()
		return err
	})
	return offset, cursor, err
}
