package catalog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

// The keys of the node's table that a backup leaves out.
const (
	nodeIDKey     = "id"
	behindPrefix  = "behind/"
	positionKey   = "position"
	loggingKey    = "logging"
	holdingKey    = "holding"
	deletedPrefix = "deleted/"
)

// NodeID returns the id that the data directory was given when it was made or restored.
func (c *Catalog) NodeID() string { return c.nodeID }

func (c *Catalog) readNodeTable() (logPlace, error) {
	place := logPlace{deleted: map[string]uint64{}}
	err := c.store.Scan(state.NodeTable, func(stored, value []byte) (err error) {
		switch key := string(stored); {
		case key == nodeIDKey:
			c.nodeID = string(value)
		case key == loggingKey:
			place.logging = true
		case key == holdingKey:
			err = c.readHolding(value)
		case key == positionKey:
			place.position, err = numberOf(value)
		case strings.HasPrefix(key, deletedPrefix):
			place.deleted[key[len(deletedPrefix):]], err = numberOf(value)
		case strings.HasPrefix(key, behindPrefix):
			c.behind[key[len(behindPrefix):]] = bytes.Equal(value, behindValue)
		default:
			err = c.Homes.Read(stored, value)
		}
		return err
	})
	return place, err
}

func numberOf(value []byte) (uint64, error) {
	if len(value) != 8 {
		return 0, errors.New("a number in the node's table is malformed")
	}
	return binary.BigEndian.Uint64(value), nil
}

// identify gives a new or restored directory its id, and notes the homes of its summaries.
func (c *Catalog) identify() error {
	homes := &c.Homes
	known := len(homes.All)
	if homes.New == (model.Home{}) {
		homes.New = model.NewOrigin()
	}
	homes.All[homes.New] = true
	for _, s := range c.summaries {
		homes.All[s.Own.Writer.Home] = true
	}
	if c.nodeID != "" && len(homes.All) == known {
		return nil
	}
	if c.nodeID == "" {
		c.nodeID = fmt.Sprintf("%016x", rand.Uint64())
	}
	return c.db().Free(func(w storage.Writer) error {
		if err := homes.Put(w); err != nil {
			return err
		}
		return w.Put(state.NodeTable, []byte(nodeIDKey), []byte(c.nodeID))
	})
}
