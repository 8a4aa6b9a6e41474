package storage

import (
	"cmp"
	"fmt"

	bolt "go.etcd.io/bbolt"
)

// Writer is one transaction. It is valid only during the function that Write gave it to, and in
// one goroutine. Slices passed to it must stay unchanged until Write returns. Once a method has
// failed, so does the transaction.
type Writer interface {
	// Put sets an entry, making the table if it is missing. A key has 0 to 32,767 bytes. Put many
	// new keys in rising order: in any other, the time grows with the square of their number.
	Put(table string, key, value []byte) error
	// Delete removes an entry, if it exists.
	Delete(table string, key []byte) error
	// DeletePrefix removes every entry whose key starts with prefix.
	DeletePrefix(table string, prefix []byte) error
	// DropTable removes a table, if it exists.
	DropTable(table string) error
	// Append adds one record, the concatenation of the parts, to the end of the log.
	Append(record ...[]byte) error
	// ClearLog removes every record of the log.
	ClearLog() error
}

// Write runs fn and commits what it did, all or nothing, returning once that is on disk. An error
// from fn undoes it all and is returned as it is. If the disk fails in the commit's last sync, the
// commit may have been kept despite the error.
func (db *DB) Write(fn func(Writer) error) error {
	db.writing.Lock()
	defer db.writing.Unlock()
	defer db.arena.reset()

	var refusal error
	g := new(guard)
	err := g.run(func() error {
		return db.bolt.Update(func(tx *bolt.Tx) error {
			w := &writer{tx: tx, arena: &db.arena}
			refusal = g.call(func() error { return fn(w) })
			refusal = cmp.Or(refusal, w.err)
			return refusal
		})
	})
	if err != nil && refusal == nil {
		return fmt.Errorf("commit to %s: %w", db.bolt.Path(), err)
	}
	return err
}

type writer struct {
	tx    *bolt.Tx
	arena *arena
	err   error // the first failure, which may have left a change half made
}

func (w *writer) Put(name string, key, value []byte) error {
	return w.changeTable(name, func(t *table) (err error) {
		if t == nil {
			if t, err = createTable(w.tx, name, w.arena); err != nil {
				return err
			}
		}
		return t.put(key, value, w.arena)
	})
}

func (w *writer) Delete(name string, key []byte) error {
	return w.changeExisting(name, func(t *table) error { return t.delete(key) })
}

func (w *writer) DeletePrefix(name string, prefix []byte) error {
	return w.changeExisting(name, func(t *table) error { return t.deletePrefix(prefix) })
}

func (w *writer) DropTable(name string) error {
	return w.changeExisting(name, func(t *table) error { return t.drop(w.tx) })
}

func (w *writer) Append(record ...[]byte) error {
	return w.changeLog(func(l log) error { return l.append(w.arena.join(record...)) })
}

func (w *writer) ClearLog() error { return w.changeLog(log.clear) }

func (w *writer) changeExisting(name string, change func(*table) error) error {
	return w.changeTable(name, func(t *table) error {
		if t == nil {
			return nil
		}
		return change(t)
	})
}

// changeTable gives change nil for a missing table.
func (w *writer) changeTable(name string, change func(*table) error) error {
	if w.err != nil {
		return w.err
	}
	err := new(guard).run(func() error {
		t, err := findTable(w.tx, name)
		if err != nil {
			return err
		}
		return change(t)
	})
	if err != nil {
		w.err = fmt.Errorf("write table %q: %w", name, err)
	}
	return w.err
}

func (w *writer) changeLog(change func(log) error) error {
	if w.err != nil {
		return w.err
	}
	err := new(guard).run(func() error {
		l, err := findLog(w.tx)
		if err != nil {
			return err
		}
		return change(l)
	})
	if err != nil {
		w.err = fmt.Errorf("write log: %w", err)
	}
	return w.err
}
