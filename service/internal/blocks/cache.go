package blocks

import (
	"container/list"
	"sync"
)

// cache keeps the blocks and indexes that were used last, up to a size.
type cache struct {
	lock   sync.Mutex
	room   int
	byID   map[uint64]*list.Element
	recent list.List
}

// cached has a block's data or an index.
type cached struct {
	id    uint64
	bytes int
	data  []byte
	index *index
}

func newCache(bytes int) *cache { return &cache{room: bytes, byID: map[uint64]*list.Element{}} }

func (c *cache) get(id uint64) cached {
	c.lock.Lock()
	defer c.lock.Unlock()
	element := c.byID[id]
	if element == nil {
		return cached{}
	}
	c.recent.MoveToFront(element)
	return element.Value.(cached)
}

func (c *cache) put(entry cached) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.byID[entry.id] != nil {
		return
	}
	c.byID[entry.id] = c.recent.PushFront(entry)
	for c.room -= entry.bytes; c.room < 0; {
		oldest := c.recent.Remove(c.recent.Back()).(cached)
		delete(c.byID, oldest.id)
		c.room += oldest.bytes
	}
}
