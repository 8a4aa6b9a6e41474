package catalog

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/storage"
)

// The keys of the node's table. A backup has the homes only.
const (
	nodeTable = "node"
	nodeIDKey = "id"
	// homeKey has the home of new summaries. Each home that is the node's is also a key after homesPrefix.
	homeKey      = "home"
	homesPrefix  = "home/"
	behindPrefix = "behind/"
)

// identity is who a node is. It does not change once the catalog is open.
type identity struct {
	nodeID string
	home   model.Home
	homes  map[model.Home]bool
}

// NodeID returns the id that the data directory was given when it was made or restored.
func (c *Catalog) NodeID() string { return c.nodeID }

// IsHome reports whether the producers of a home began on this node, or on one that it was restored from.
func (c *Catalog) IsHome(home model.Home) bool { return c.homes[home] }

func (c *Catalog) readNodeEntry(key, value []byte) (err error) {
	if name, found := strings.CutPrefix(string(key), behindPrefix); found {
		c.behind[name] = bytes.Equal(value, behindValue)
		return nil
	}
	if stored, found := bytes.CutPrefix(key, []byte(homesPrefix)); found {
		home, err := model.OriginOf(stored)
		c.homes[home] = true
		return err
	}
	switch string(key) {
	case nodeIDKey:
		c.nodeID = string(value)
	case homeKey:
		c.home, err = model.OriginOf(value)
	}
	return err
}

// completeStore gives a new or restored directory its identity, and brings the summaries that were
// stored in format 1 up to date.
func (c *Catalog) completeStore(upgrades []upgrade) error {
	known := len(c.homes)
	if c.home == (model.Home{}) {
		c.home = model.NewOrigin()
	}
	c.homes[c.home] = true
	for _, s := range c.summaries {
		c.homes[s.own.Writer.Home] = true
	}
	if c.nodeID != "" && len(c.homes) == known && len(upgrades) == 0 {
		return nil
	}
	if c.nodeID == "" {
		c.nodeID = fmt.Sprintf("%016x", randomID())
	}
	return c.store(func(w storage.Writer) error {
		for _, u := range upgrades {
			if err := u.put(w); err != nil {
				return err
			}
		}
		if err := c.putHomes(w); err != nil {
			return err
		}
		return w.Put(nodeTable, []byte(nodeIDKey), []byte(c.nodeID))
	})
}

func (id identity) putHomes(w putter) error {
	if err := w.Put(nodeTable, []byte(homeKey), id.home[:]); err != nil {
		return err
	}
	for _, home := range slices.SortedFunc(maps.Keys(id.homes), model.Home.Compare) {
		if err := w.Put(nodeTable, append([]byte(homesPrefix), home[:]...), nil); err != nil {
			return err
		}
	}
	return nil
}
