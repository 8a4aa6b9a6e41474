package catalog

import (
	"context"
	"slices"
	"sync"

	"github.com/summaryd/summaryd/service/internal/model"
)

// evictAtOnce is how many cells leave under one hold of a summary's lock.
const evictAtOnce = 16_384

// flights keeps eviction away from the slots of the writes that are on their way. It has a lock of its
// own, so that a write need not wait for the summary's to learn that its cells are all in the head.
type flights struct {
	lock  sync.Mutex
	slots map[*write]model.Spans
	// cold is at least the own origin's.
	cold model.Spans
}

// begin returns those of a write's slots whose cells may be only on disk. None of the others will be.
func (f *flights) begin(w *write) model.Spans {
	if !w.summary.Evicts {
		return nil
	}
	slots := w.Rows.Slots()
	f.lock.Lock()
	defer f.lock.Unlock()
	if f.slots == nil {
		f.slots = map[*write]model.Spans{}
	}
	f.slots[w] = slots
	return f.cold.Intersect(slots)
}

// reset is for a new own origin, which has nothing on disk.
func (f *flights) reset() {
	f.lock.Lock()
	defer f.lock.Unlock()
	f.cold = nil
}

func (f *flights) end(w *write) {
	f.lock.Lock()
	defer f.lock.Unlock()
	delete(f.slots, w)
}

// recall brings back into the head the stored cells that a batch's rows go to, of those in cold slots.
func (c *Catalog) recall(ctx context.Context, s *summary, rows *model.Batch, cold model.Spans) error {
	if cold == nil {
		return nil
	}
	keys := rows.Keys(cold.Holds)
	if len(keys) == 0 {
		return nil
	}
	defer c.blocks.Pin()()
	var stored model.Stored
	s.Locked(func(data *model.Summary) {
		own := data.OwnContribution()
		keys, stored = own.Missing(keys), own.Stored()
	})
	if len(keys) == 0 || stored == nil {
		return nil
	}
	slices.SortFunc(keys, model.CellKey.Compare)
	var found []model.Cell
	err := stored.Find(keys)(ctx, func(cell model.Cell) error {
		cell, err := s.Spec().Decoded(cell)
		found = append(found, cell)
		return err
	})
	if err != nil {
		return err
	}
	for some := range slices.Chunk(found, evictAtOnce) {
		s.Locked(func(data *model.Summary) {
			for _, cell := range some {
				data.OwnContribution().Recall(cell)
			}
		})
	}
	return nil
}

// evict drops saved cells from the head: all that no write is about to need, or only those out of use.
// It returns about how many bytes that freed.
func (s *summary) evict(all bool) (freed int) {
	for more := s.Evicts; more; {
		s.flights.lock.Lock()
		var spared model.Spans
		for _, slots := range s.flights.slots {
			for _, span := range slots {
				spared = spared.With(span)
			}
		}
		s.Locked(func(data *model.Summary) {
			own := data.OwnContribution()
			before := own.HeadBytes()
			more = own.Evict(all, spared, evictAtOnce)
			freed += before - own.HeadBytes()
			s.flights.cold = own.Cold()
		})
		s.flights.lock.Unlock()
	}
	return freed
}
