package blocks

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/storage"
)

// deleteAtOnce is how many blocks one transaction deletes.
const deleteAtOnce = 256

// collector knows the garbage, and who may still read it. Each piece of garbage ends an epoch, and waits
// for the readers that began before.
type collector struct {
	lock  sync.Mutex
	epoch uint64
	// pins counts the readers by the epoch in which they began.
	pins    map[uint64]int
	waiting []garbage

	collectable chan struct{}
	collecting  sync.Mutex
}

// garbage is an entry of garbageTable.
type garbage struct {
	key, epoch uint64
	*storev1.Garbage
}

func (c *collector) readGarbage(key, value []byte) error {
	g := &storev1.Garbage{}
	if len(key) != 8 || proto.Unmarshal(value, g) != nil {
		return errors.New("an entry of garbage is malformed")
	}
	c.retire(garbage{key: binary.BigEndian.Uint64(key), Garbage: g})
	return nil
}

// Pin keeps the blocks of every Run that is in use from now on, until release is called.
func (c *collector) Pin() (release func()) {
	c.lock.Lock()
	defer c.lock.Unlock()
	epoch := c.epoch
	c.pins[epoch]++
	return func() {
		c.lock.Lock()
		defer c.lock.Unlock()
		if c.pins[epoch]--; c.pins[epoch] == 0 {
			delete(c.pins, epoch)
			c.signal()
		}
	}
}

func (c *collector) retire(all ...garbage) {
	c.lock.Lock()
	defer c.lock.Unlock()
	for _, g := range all {
		g.epoch = c.epoch
		c.waiting = append(c.waiting, g)
	}
	c.epoch++
	c.signal()
}

func (c *collector) signal() {
	if len(c.waiting) > 0 {
		select {
		case c.collectable <- struct{}{}:
		default:
		}
	}
}

// Collectable receives when Collect may have something to do.
func (c *collector) Collectable() <-chan struct{} { return c.collectable }

// unpinned returns the oldest garbage that no reader can need.
func (c *collector) unpinned() []garbage {
	c.lock.Lock()
	defer c.lock.Unlock()
	oldest := slices.Min(slices.AppendSeq([]uint64{c.epoch}, maps.Keys(c.pins)))
	count := 0
	for count < len(c.waiting) && c.waiting[count].epoch < oldest {
		count++
	}
	return c.waiting[:count]
}

// Collect deletes the garbage that no reader can need, in small transactions.
func (s *Store) Collect(ctx context.Context) error {
	s.collecting.Lock()
	defer s.collecting.Unlock()
	all := s.unpinned()
	var blocks, indexes, keys []uint64
	for _, g := range all {
		keys = append(keys, g.key)
		blocks = append(blocks, g.GetBlocks()...)
		indexes = append(indexes, g.GetStretches()...)
	}
	for _, id := range indexes {
		// One that cannot be read was deleted before a crash, or leaves its blocks to Sweep.
		if index, err := s.index(id); err == nil {
			blocks = append(blocks, index.ids()...)
		}
	}
	slices.Sort(blocks)
	if err := s.delete(ctx, slices.Concat(blocks, indexes), keys); err != nil {
		return err
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	s.waiting = s.waiting[len(all):]
	return nil
}

// delete removes blocks in order, and with the last of them some entries of garbage.
func (s *Store) delete(ctx context.Context, blocks, garbageKeys []uint64) error {
	for atOnce := deleteAtOnce; len(blocks)+len(garbageKeys) > 0; {
		now, keys := blocks[:min(atOnce, len(blocks))], garbageKeys
		if len(now) < len(blocks) {
			keys = nil
		}
		err := s.db.Free(func(w storage.Writer) error {
			return errors.Join(deleteAll(w, blocksTable, now), deleteAll(w, garbageTable, keys))
		})
		switch {
		case ctx.Err() != nil && (err != nil || len(now) < len(blocks)):
			return ctx.Err()
		case err == nil:
			blocks, garbageKeys = blocks[len(now):], garbageKeys[len(keys):]
		case len(now) > 1:
			// Each delete rewrites its neighbours, for which a full disk has little room.
			atOnce = max(len(now)/8, 1)
		case len(now) == 1 && errors.Is(err, storage.ErrDamaged):
			blocks = blocks[1:] // Its page cannot be changed, so it stays until the file is compacted.
		default:
			return err
		}
	}
	return nil
}

func deleteAll(w storage.Writer, table string, ids []uint64) error {
	for _, id := range ids {
		if err := w.Delete(table, keyOf(id)); err != nil {
			return err
		}
	}
	return nil
}

// Sweep reads every block, and deletes those that are in none of the runs. Nothing else may use the store.
func (s *Store) Sweep(ctx context.Context, runs []*Run) error {
	used := map[uint64]bool{}
	for _, run := range runs {
		for _, stretch := range run.stretches {
			index, err := s.index(stretch.index)
			if err != nil {
				return run.damaged(stretch.span, err)
			}
			for _, id := range append(index.ids(), stretch.index) {
				used[id] = true
			}
		}
	}
	var unused []uint64
	err := s.db.Scan(blocksTable, func(key, _ []byte) error {
		if id := binary.BigEndian.Uint64(key); !used[id] {
			unused = append(unused, id)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.delete(ctx, unused, nil)
}
