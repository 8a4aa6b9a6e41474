package storage

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"
)

const (
	draftSuffix      = ".compacting"
	compactBatchSize = 4 << 20
)

// Compact rewrites a closed file with nothing but its entries, and needs room for that copy beside it.
// Damage fails it. A kill or an error leaves the old file or the new one, whole.
func Compact(path string) error {
	if err := compact(path); err != nil {
		return fmt.Errorf("compact %s: %w", path, err)
	}
	return nil
}

func compact(path string) (err error) {
	path, err = filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	old, err := openWritable(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, old.Close()) }()
	err = old.ScanOldLog(func([]byte) error {
		return errors.New("the file has a log of format 1; start summaryd on it once")
	})
	if err != nil {
		return err
	}
	draft := path + draftSuffix
	if err = old.copyTo(draft); err == nil {
		err = replace(old, draft)
	}
	if err != nil {
		_ = os.Remove(draft) // Else the next Open does it.
		return err
	}
	return syncDirectory(filepath.Dir(path))
}

func (db *DB) copyTo(path string) (err error) {
	names, err := db.Tables()
	if err != nil {
		return err
	}
	draft, err := bolt.Open(path, 0o600, &bolt.Options{NoSync: true, InitialMmapSize: initialMapSize})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, draft.Close()) }()
	draft.AllocSize = 0
	if err := draft.Update(writeFormat); err != nil {
		return err
	}
	for _, name := range names {
		if err := db.copyTable(name, draft); err != nil {
			return err
		}
	}
	return draft.Sync()
}

func (db *DB) copyTable(name string, draft *bolt.DB) error {
	c := new(changes)
	for s := (scan{db: db, table: name}); !s.done; c.reset() {
		entries, err := s.next(compactBatchSize)
		if err != nil {
			return fmt.Errorf("read table %q: %w", name, err)
		}
		err = draft.Update(func(tx *bolt.Tx) error {
			t, err := findOrCreateTable(tx, name, c)
			if err != nil {
				return err
			}
			t.bucket.FillPercent = 1
			for _, e := range entries {
				if err := t.put(e.key, e.value); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
