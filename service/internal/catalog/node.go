package catalog

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

// The keys of the node's table that a backup leaves out.
const (
	nodeIDKey    = "id"
	behindPrefix = "behind/"
)

// NodeID returns the id that the data directory was given when it was made or restored.
func (c *Catalog) NodeID() string { return c.nodeID }

func (c *Catalog) readNodeEntry(key, value []byte) error {
	if name, found := strings.CutPrefix(string(key), behindPrefix); found {
		c.behind[name] = bytes.Equal(value, behindValue)
	}
	if string(key) == nodeIDKey {
		c.nodeID = string(value)
	}
	return c.Homes.Read(key, value)
}

// completeStore gives a new or restored directory its identity, and brings the summaries that were
// stored in format 1 up to date.
func (c *Catalog) completeStore(upgrades []state.Upgrade) error {
	homes := &c.Homes
	known := len(homes.All)
	if homes.New == (model.Home{}) {
		homes.New = model.NewOrigin()
	}
	homes.All[homes.New] = true
	for _, s := range c.List() {
		homes.All[s.Own.Writer.Home] = true
	}
	if c.nodeID != "" && len(homes.All) == known && len(upgrades) == 0 {
		return nil
	}
	if c.nodeID == "" {
		c.nodeID = fmt.Sprintf("%016x", randomID())
	}
	return c.store(func(w storage.Writer) error {
		for _, u := range upgrades {
			if err := u.Put(w); err != nil {
				return err
			}
		}
		if err := homes.Put(w); err != nil {
			return err
		}
		return w.Put(state.NodeTable, []byte(nodeIDKey), []byte(c.nodeID))
	})
}
