package storage

import bolt "go.etcd.io/bbolt"

// changes is what the tables of one write transaction share.
type changes struct {
	// verified has the pages that the transaction may rewrite.
	verified map[uint64]bool
	// bytes is about what the commit will write.
	bytes int64
	// resident counts for all transactions, and is not reset.
	resident resident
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

func (c *changes) reset() { c.verified, c.bytes = nil, 0 }
