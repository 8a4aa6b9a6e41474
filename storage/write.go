package storage

import (
	"cmp"
	"fmt"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// Writer is one transaction. It is valid only during the function that Write gave it to, and in
// one goroutine. It copies what it is given. Once a method has
// failed, so does the transaction.
type Writer interface {
	// Put sets an entry, making the table if it is missing. A key has 0 to 32,767 bytes. Put many
	// new keys in rising order: in any other, the time grows with the square of their number.
	Put(table string, key, value []byte) error
	// Delete removes an entry, if it exists.
	Delete(table string, key []byte) error
	// DeletePrefix removes every entry whose key starts with prefix.
	DeletePrefix(table string, prefix []byte) error
	// DropTable removes a table, if it exists, even a damaged one.
	DropTable(table string) error
	// DropOldLog removes the log of format 1, if it exists.
	DropOldLog() error
}

// Write runs fn and commits what it did, all or nothing, returning once that is on disk. An error
// from fn undoes it all and is returned as it is. After any error but ErrUncertain, nothing has changed.
// On a full disk it uses pages that deletes have freed, but leaves a reserve for Free.
func (db *DB) Write(fn func(Writer) error) error { return db.write(fn, false) }

// Free is Write for a transaction that frees space: it may use the reserve, of 1 MiB or more. A delete
// rewrites the entries that share a page with it, so if many scattered ones do not fit, try fewer.
func (db *DB) Free(fn func(Writer) error) error { return db.write(fn, true) }

func (db *DB) write(fn func(Writer) error, useReserve bool) error {
	db.writing.Lock()
	defer db.writing.Unlock()
	defer db.changes.reset()
	if db.uncertain != nil {
		return db.uncertain
	}

	var (
		refusal error
		id      int
	)
	w, g := &writer{db: db}, new(guard)
	err := g.run(func() (err error) {
		if w.tx, err = db.bolt.Begin(true); err != nil {
			return err
		}
		defer func() { _ = w.tx.Rollback() }() // It fails if the transaction has ended.
		id = w.tx.ID()
		if refusal = cmp.Or(g.call(func() error { return fn(w) }), w.err); refusal != nil {
			return refusal
		}
		if db.version != formatVersion {
			if err := writeVersion(w.tx); err != nil {
				return err
			}
		}
		return db.commitWithRoom(w.tx, db.changes.bytes, useReserve)
	})
	switch {
	case err == nil:
		db.version = formatVersion
		for _, table := range w.dropped {
			db.corrupt.Delete(table)
		}
		return nil
	case refusal != nil:
		return err
	case id != 0 && db.mayShow(id):
		// A second sync would prove nothing: the system may have dropped the pages that it failed to write.
		db.uncertain = fmt.Errorf("commit to %s: %w: %w", db.bolt.Path(), ErrUncertain, err)
		return db.uncertain
	default:
		return fmt.Errorf("commit to %s: %w", db.bolt.Path(), err)
	}
}

// mayShow reports whether a transaction's header may have reached the file.
func (db *DB) mayShow(id int) bool {
	shows := true
	_ = db.view(func(tx *bolt.Tx, _ *guard) error {
		shows = tx.ID() >= id
		return nil
	})
	return shows
}

type writer struct {
	db      *DB
	tx      *bolt.Tx
	dropped []string // the corrupt tables that are gone
	err     error    // the first failure, which may have left a change half made
}

func (w *writer) Put(name string, key, value []byte) error {
	return w.changeTable(name, findOrCreateTable, func(t *table) error { return t.put(key, value) })
}

func (w *writer) Delete(name string, key []byte) error {
	return w.changeTable(name, findTable, func(t *table) error { return t.delete(key) })
}

func (w *writer) DeletePrefix(name string, prefix []byte) error {
	return w.changeTable(name, findTable, func(t *table) error { return t.deletePrefix(prefix) })
}

func (w *writer) DropTable(name string) error {
	return w.attempt(name, func() error {
		corrupt := w.damageOf(name) != nil
		if corrupt {
			w.dropped = append(w.dropped, name)
		}
		return dropTable(w.tx, name, corrupt, &w.db.changes)
	})
}

func (w *writer) damageOf(name string) error {
	if slices.Contains(w.dropped, name) {
		return nil
	}
	return w.db.damageOf(name)
}

func (w *writer) DropOldLog() error {
	return w.attempt(oldLogBucket, func() error {
		defer keepReleasing(w.tx)()
		return dropOldLog(w.tx)
	})
}

// changeTable does nothing if find returns no table.
func (w *writer) changeTable(name string, find func(*bolt.Tx, string, *changes) (*table, error), change func(*table) error) error {
	return w.attempt(name, func() error {
		if err := w.damageOf(name); err != nil {
			return err
		}
		t, err := find(w.tx, name, &w.db.changes)
		if t == nil {
			return err
		}
		return change(t)
	})
}

func (w *writer) attempt(table string, change func() error) error {
	if w.err != nil {
		return w.err
	}
	if err := new(guard).run(change); err != nil {
		w.err = fmt.Errorf("write table %q: %w", table, err)
	}
	return w.err
}
