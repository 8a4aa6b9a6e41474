package storage

import (
	"fmt"

	bolt "go.etcd.io/bbolt"
)

// Tables returns the names of the tables, sorted. A table lasts until it is dropped, even when empty.
func (db *DB) Tables() ([]string, error) {
	var names []string
	err := db.view(func(tx *bolt.Tx, _ *guard) error {
		list, err := tableList(tx)
		if err != nil {
			return err
		}
		return list.scan(func(name, _ []byte) error {
			names = append(names, string(name))
			return nil
		})
	})
	if err != nil {
		return nil, fmt.Errorf("list tables: %w", err)
	}
	return names, nil
}

// Scan calls fn for each entry of a table as of one commit, in key order. A missing table has none.
// The slices are read-only and valid only during the call, and fn must not use db. An error from fn
// ends the scan and is returned, wrapped. Only a scan that returns nil has seen every entry.
func (db *DB) Scan(table string, fn func(key, value []byte) error) error {
	err := db.view(func(tx *bolt.Tx, g *guard) error {
		if err := db.damageOf(table); err != nil {
			return err
		}
		t, err := findTable(tx, table)
		if t == nil {
			return err
		}
		return t.scan(func(key, value []byte) error {
			return g.call(func() error { return fn(key, value) })
		})
	})
	if err != nil {
		return fmt.Errorf("read table %q: %w", table, err)
	}
	return nil
}

// ScanLog calls fn for each record of the log, in append order, under the rules of Scan.
func (db *DB) ScanLog(fn func(record []byte) error) error {
	err := db.view(func(tx *bolt.Tx, g *guard) error {
		l, err := findLog(tx)
		if err != nil {
			return err
		}
		return l.scan(func(record []byte) error {
			return g.call(func() error { return fn(record) })
		})
	})
	if err != nil {
		return fmt.Errorf("read log: %w", err)
	}
	return nil
}

func (db *DB) view(fn func(*bolt.Tx, *guard) error) error {
	g := new(guard)
	return g.run(func() error {
		return db.bolt.View(func(tx *bolt.Tx) error { return fn(tx, g) })
	})
}
