package catalog

import (
	"maps"
	"slices"

	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

// anyName stands for all names that have no entry of their own. A restore puts it behind.
const anyName = ""

var behindValue = []byte{1}

// behind has the names whose summaries may lack rows that this node once took, and a peer still holds.
type behind map[string]bool

func (b behind) has(name string) bool {
	if is, found := b[name]; found {
		return is
	}
	return b[anyName]
}

// with returns a copy in which a name is behind, or is not.
func (b behind) with(name string, is bool) behind {
	b = maps.Clone(b)
	b[name] = is
	if is == b[anyName] {
		delete(b, name)
	}
	return b
}

// put stores the entries in place of those before.
func (b behind) put(w storage.Writer, before behind) error {
	for name := range before {
		if _, kept := b[name]; !kept {
			if err := w.Delete(state.NodeTable, []byte(behindPrefix+name)); err != nil {
				return err
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b)) {
		if was, found := before[name]; found && was == b[name] {
			continue
		}
		var value []byte
		if b[name] {
			value = behindValue
		}
		if err := w.Put(state.NodeTable, []byte(behindPrefix+name), value); err != nil {
			return err
		}
	}
	return nil
}

// changeBehind changes which names are behind. It calls commit for a transaction that includes put.
func (c *Catalog) changeBehind(change func(behind) behind, commit func(put func(storage.Writer) error) error) error {
	c.changingBehind.Lock()
	defer c.changingBehind.Unlock()
	next := change(c.behind)
	if err := commit(func(w storage.Writer) error { return next.put(w, c.behind) }); err != nil {
		return err
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	c.behind = next
	return nil
}

// Behind reports whether the peers must be asked for a summary's earlier origins before a producer goes on.
func (c *Catalog) Behind(name string) bool {
	c.lock.RLock()
	defer c.lock.RUnlock()
	return c.behind.has(name)
}

// AllBehind reports whether that holds for any name, as it does after a restore.
func (c *Catalog) AllBehind() bool { return c.Behind(anyName) }

// CaughtUp notes that the peers have been asked for a summary.
func (c *Catalog) CaughtUp(name string) error {
	if !c.Behind(name) {
		return nil
	}
	return c.changeBehind(func(b behind) behind { return b.with(name, false) }, c.db().Write)
}

// OnlyBehind notes that the peers have no summaries but those of the given names.
func (c *Catalog) OnlyBehind(names []string) error {
	return c.changeBehind(func(b behind) behind {
		next := behind{}
		for _, name := range slices.AppendSeq(slices.Clone(names), maps.Keys(b)) {
			if name != anyName && b.has(name) {
				next[name] = true
			}
		}
		return next
	}, c.db().Write)
}
