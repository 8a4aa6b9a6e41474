package catalog

import (
	"fmt"

	"github.com/summaryd/summaryd/storage"
)

const (
	nodeTable = "node"
	nodeIDKey = "id"
)

// NodeID returns the id that the data directory was given when it was made.
func (c *Catalog) NodeID() string { return c.nodeID }

func (c *Catalog) readNodeID(key, value []byte) error {
	if string(key) == nodeIDKey {
		c.nodeID = string(value)
	}
	return nil
}

func (c *Catalog) mintNodeID() error {
	c.nodeID = fmt.Sprintf("%016x", randomID())
	return c.store(func(w storage.Writer) error { return w.Put(nodeTable, []byte(nodeIDKey), []byte(c.nodeID)) })
}
