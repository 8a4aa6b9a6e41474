package catalog

import (
	"github.com/summaryd/summaryd/service/internal/state"
)

// load reads the store, and returns what its summaries of format 1 lack. It writes nothing.
func (c *Catalog) load() (upgrades []state.Upgrade, err error) {
	tables, err := c.config.Store.Tables()
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		name, found := state.SummaryName(table)
		if !found {
			continue
		}
		stored := state.NewStored()
		var s *state.Summary
		if err = c.config.Store.Scan(table, stored.Read); err == nil {
			s, err = c.Adopt(name, stored, stored.Home)
		}
		if err != nil {
			c.setAside(name, err)
		} else if stored.Outdated {
			upgrades = append(upgrades, state.UpgradeOf(s))
		}
	}
	if err := c.config.Store.Scan(state.RequestsTable, c.Requests.LoadChunk); err != nil {
		return nil, err
	}
	if err := c.config.Store.Scan(state.NodeTable, c.readNodeEntry); err != nil {
		return nil, err
	}
	if err := c.replay(); err != nil {
		return nil, err
	}
	c.Expire(c.Now().TrustedMs)
	return upgrades, nil
}

// setAside keeps a damaged summary from being read or written, so that the others can be.
func (c *Catalog) setAside(name string, cause error) {
	c.config.Logger.Error("a summary is damaged, and is set aside", "summary", name, "error", cause)
	c.damaged[name] = cause
}
