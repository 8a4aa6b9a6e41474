// Package storage keeps tables of bytes and one log of records in a single bbolt file.
//
// A write is on disk, whole, when it returns. Every entry has a checksum and every table a count,
// so a scan reports a changed or lost entry as ErrDamaged instead of returning wrong data.
//
// Caveats: the file reuses freed space but never shrinks. Damage to the header page of the newest
// commit looks like a crash during that commit, so the file then opens at the commit before.
package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	lockTimeout = time.Second
	growthStep  = 4 << 20
)

// DB is an open file. Its methods may be called concurrently; writes take turns.
type DB struct {
	bolt *bolt.DB

	writing sync.Mutex
	arena   arena // guarded by writing
}

// Open opens the file at path, making it with mode 0600 if it is missing. It waits about a second
// for another user of the file, then returns ErrLocked.
func Open(path string) (*DB, error) {
	db, err := open(path)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return db, nil
}

func open(path string) (*DB, error) {
	// bbolt would take an empty file for a new one, and hide the loss of all that it held.
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return nil, damaged("the file is empty (remove it to start with no data)")
	}
	file, err := openBolt(path)
	if err != nil {
		return nil, err
	}
	file.AllocSize = growthStep
	db := &DB{bolt: file}
	if err := db.prepare(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return db, nil
}

func openBolt(path string) (*bolt.DB, error) {
	var file *os.File
	// The list of free pages stays in the file: without it, bbolt rebuilds the list in a goroutine
	// of its own, where a damaged page would end the process.
	options := &bolt.Options{
		Timeout:         lockTimeout,
		InitialMmapSize: initialMapSize,
		NoStatistics:    true,
		OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
			file, err = os.OpenFile(name, flag, mode)
			return file, err
		},
	}
	var db *bolt.DB
	err := new(guard).run(func() (err error) {
		db, err = bolt.Open(path, 0o600, options)
		return explainOpen(err)
	})
	if err != nil && file != nil {
		abandon(file) // after a panic, bbolt has not closed it
	}
	return db, err
}

// explainOpen blames the contents of the file for whatever the system did not refuse.
func explainOpen(err error) error {
	var pathError *fs.PathError
	var errno syscall.Errno
	switch {
	case err == nil, errors.As(err, &pathError), errors.As(err, &errno):
		return err
	case errors.Is(err, bolterrors.ErrTimeout):
		return ErrLocked
	default:
		return damaged("it does not start as a summaryd file does (%v)", err)
	}
}

// prepare checks a file that is in use, or sets up a new one.
func (db *DB) prepare() error {
	path := db.bolt.Path()
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	var blank bool
	err = db.view(func(tx *bolt.Tx, _ *guard) error {
		if info.Size() < tx.Size() {
			return damaged("the file is cut short, at %d of %d bytes", info.Size(), tx.Size())
		}
		first, _ := tx.Cursor().First()
		if blank = first == nil; blank {
			return nil
		}
		return checkFormat(tx)
	})
	if err != nil || !blank {
		return err
	}
	if err := new(guard).run(func() error { return db.bolt.Update(writeFormat) }); err != nil {
		return err
	}
	return syncDirectory(filepath.Dir(path))
}

// Close waits for running writes and scans, then releases the file.
func (db *DB) Close() error { return db.bolt.Close() }

// Move renames a closed file, and returns once the new name is on disk.
func Move(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return syncDirectory(filepath.Dir(to))
}
