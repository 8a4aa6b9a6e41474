package storage

import bolt "go.etcd.io/bbolt"

// maxKeptArena bounds the memory that stays behind after a large transaction.
const maxKeptArena = 8 << 20

// changes is what the tables of one write transaction share. The next transaction uses the same memory.
type changes struct {
	// arena holds the values, which bbolt reads only when it commits.
	arena []byte
	// verified has the pages that the transaction may rewrite.
	verified map[uint64]bool
	// bytes is about what the commit will write.
	bytes int64
	// resident counts for all transactions, and is not reset.
	resident resident
}

// hold returns a copy of a value, with room for a checksum. It is valid until reset.
func (c *changes) hold(value []byte) []byte {
	size := len(value) + checksumSize
	if size > cap(c.arena)-len(c.arena) {
		// Earlier values keep the old arena alive, so nothing is copied.
		c.arena = make([]byte, 0, max(size, min(2*cap(c.arena), maxKeptArena)))
	}
	start := len(c.arena)
	c.arena = c.arena[:start+size]
	return append(c.arena[start:start:start+size], value...)
}

// touch counts a page that the transaction may rewrite.
func (c *changes) touch(tx *bolt.Tx, id uint64, p page) {
	if c.verified == nil {
		c.verified = map[uint64]bool{}
	}
	c.verified[id] = true
	c.bytes += int64(len(p))
	c.resident.add(tx, len(p))
}

func (c *changes) reset() {
	c.arena, c.verified, c.bytes = c.arena[:0], nil, 0
	if cap(c.arena) > maxKeptArena {
		c.arena = nil
	}
}
