package storage

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// scanBatchSize is about how much of the file one transaction of a scan reads.
const scanBatchSize = 2 << 20

// Tables returns the names of the tables, sorted. A table lasts until it is dropped, even when empty.
func (db *DB) Tables() ([]string, error) {
	var names []string
	err := db.view(func(tx *bolt.Tx, _ *guard) error {
		list, err := tableList(tx, nil)
		if err != nil {
			return err
		}
		err = list.each(nil, func(int) {}, func(key, _ []byte) error {
			names = append(names, string(key[1:]))
			return nil
		})
		if err != nil {
			return err
		}
		return list.checkCount(uint64(len(names)))
	})
	if err != nil {
		return nil, fmt.Errorf("list tables: %w", err)
	}
	return names, nil
}

// Get calls fn with the value of a key, or returns ErrNotFound. The value is read-only and valid only
// during the call, and fn must not use db. An error from fn is returned, wrapped.
func (db *DB) Get(table string, key []byte, fn func(value []byte) error) error {
	err := db.view(func(tx *bolt.Tx, g *guard) error {
		t, err := db.readTable(tx, table)
		if err != nil {
			return err
		}
		if t == nil {
			return ErrNotFound
		}
		value, err := t.get(key)
		defer db.resident.add(tx, faultAround+len(value)) // The leaf may start elsewhere.
		if err != nil {
			return err
		}
		return g.call(func() error { return fn(value) })
	})
	if err != nil {
		return fmt.Errorf("read table %q: %w", table, err)
	}
	return nil
}

// Scan calls fn for each entry of a table, in key order. A missing table has none. fn gets copies,
// outside any transaction, so it may use db; but the table must not change until Scan returns. An error
// from fn ends the scan and is returned, wrapped. Only a scan that returns nil has seen every entry.
func (db *DB) Scan(table string, fn func(key, value []byte) error) error {
	for s := (scan{db: db, table: table}); !s.done; {
		entries, err := s.next(scanBatchSize)
		for i := 0; err == nil && i < len(entries); i++ {
			err = fn(entries[i].key, entries[i].value)
		}
		if err != nil {
			return fmt.Errorf("read table %q: %w", table, err)
		}
	}
	return nil
}

type entry struct {
	key, value []byte
}

// A scan reads a table in batches, each in a transaction of its own.
type scan struct {
	db    *DB
	table string
	last  []byte // the stored key of the last entry
	count uint64
	done  bool
}

var errBatchFull = errors.New("the batch is full")

// next returns copies of the entries in about so many bytes of the file.
func (s *scan) next(budget int) (entries []entry, _ error) {
	err := s.db.view(func(tx *bolt.Tx, _ *guard) error {
		t, err := s.db.readTable(tx, s.table)
		if t == nil {
			s.done = true
			if err == nil && s.count > 0 {
				return errors.New("the table was dropped during the scan")
			}
			return err
		}
		var last []byte
		onPage := func(size int) {
			s.db.resident.add(tx, size)
			budget -= size
		}
		err = t.each(s.last, onPage, func(key, value []byte) error {
			if budget < 0 && len(entries) > 0 {
				return errBatchFull
			}
			both := slices.Concat(key, value)
			entries = append(entries, entry{key: both[1:len(key):len(key)], value: both[len(key):]})
			last = key
			s.count++
			return nil
		})
		s.last = bytes.Clone(last)
		if err != nil {
			return err
		}
		s.done = true
		return t.checkCount(s.count)
	})
	if errors.Is(err, errBatchFull) {
		return entries, nil
	}
	return entries, err
}

func (db *DB) readTable(tx *bolt.Tx, name string) (*table, error) {
	if err := db.damageOf(name); err != nil {
		return nil, err
	}
	return findTable(tx, name, nil)
}

func (db *DB) view(fn func(*bolt.Tx, *guard) error) error {
	g := new(guard)
	return g.run(func() error {
		return db.bolt.View(func(tx *bolt.Tx) error { return fn(tx, g) })
	})
}

func (t *table) get(key []byte) ([]byte, error) {
	key = taggedKey(key)
	if err := t.walk(near(key, 0), func(uint64, page) error { return nil }); err != nil {
		return nil, err
	}
	if stored := t.bucket.Get(key); stored != nil {
		return t.unseal(key, stored)
	}
	// A changed key would mislead the search, and would then be one of the two beside which it ended.
	if err := t.walk(near(key, 1), func(uint64, page) error { return nil }); err != nil {
		return nil, err
	}
	cursor := t.bucket.Cursor()
	for _, move := range []func() ([]byte, []byte){func() ([]byte, []byte) { return cursor.Seek(key) }, cursor.Prev} {
		if neighbour, stored := move(); neighbour != nil {
			if _, err := t.unseal(neighbour, stored); err != nil {
				return nil, err
			}
		}
	}
	return nil, ErrNotFound
}

// each calls fn with the stored key and the verified value of each committed entry after a stored key.
// It calls onPage with the size of each page that it has read.
func (t *table) each(after []byte, onPage func(size int), fn func(key, value []byte) error) error {
	previous := after
	visit := func(key, stored []byte) error {
		if bytes.Compare(key, after) <= 0 {
			return nil // If it is damaged, the count shows that.
		}
		value, err := t.unseal(key, stored)
		if err != nil {
			return err
		}
		if bytes.Compare(previous, key) >= 0 {
			return damaged("an entry is out of order")
		}
		previous = key
		return fn(key, value)
	}
	if t.bucket.Root() == 0 {
		return t.bucket.ForEach(visit)
	}
	return t.walk(func(p page) (from, to int) { return p.search(after), p.count() }, func(_ uint64, p page) (err error) {
		for i := 0; err == nil && p.flags() == leafPage && i < p.count(); i++ {
			err = visit(p.entry(i))
		}
		onPage(len(p))
		return err
	})
}

func (t *table) unseal(key, stored []byte) ([]byte, error) {
	value, ok := unseal(t.name, key, stored)
	if !ok {
		return nil, damaged("an entry does not match its checksum")
	}
	return value, nil
}

func (t *table) checkCount(found uint64) error {
	if written := t.bucket.Sequence(); found != written {
		return damaged("%d entries were written but %d found", written, found)
	}
	return nil
}
