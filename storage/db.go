// Package storage keeps tables of bytes in a bbolt file, and a log of records in files beside it.
//
// A write is on disk, whole, when it returns. Every entry has a checksum and every table a count,
// so a scan reports a changed or lost entry as ErrDamaged instead of returning wrong data.
//
// Caveats: the file reuses freed space but shrinks only in Compact. Damage shows only when an operation meets
// it, or in Check. Making a file takes a file system with hard links.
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

const lockTimeout = time.Second

// DB is an open file. Its methods may be called concurrently; writes take turns.
type DB struct {
	bolt     *bolt.DB
	file     *os.File // bbolt's own
	resident resident
	// commit is a field so that a test can make it fail.
	commit func(*bolt.Tx) error

	// corrupt has the cause for each table whose pages bbolt must not follow.
	corrupt sync.Map

	writing sync.Mutex
	// These are guarded by writing.
	changes   changes
	allocated int64 // the offset up to which the file is known to have disk blocks
	uncertain error
	// version is the file's format. The first write raises it, so that reading changes nothing.
	version uint32
}

// Open opens the file at path, making it with mode 0600 if it is missing. It waits about a second
// for another user of the file, then returns ErrLocked.
func Open(path string) (*DB, error) {
	db, err := openWritable(path)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return db, nil
}

// OpenReadOnly opens a file that exists, and never changes it. Only other readers can open it meanwhile.
func OpenReadOnly(path string) (*DB, error) {
	db, err := openVerified(path)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return db, nil
}

func openWritable(path string) (*DB, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := create(path); err != nil {
			return nil, err
		}
	}
	// Opened for writing, bbolt reads the free list at once, so that is verified first.
	db, err := openVerified(path)
	if err != nil {
		return nil, err
	}
	if err := db.bolt.Close(); err != nil {
		return nil, err
	}
	if err := db.openBolt(path, false); err != nil {
		return nil, err
	}
	db.bolt.AllocSize = 0             // commitWithRoom grows the file.
	_ = os.Remove(path + draftSuffix) // A compaction that was killed leaves it.
	return db, nil
}

func openVerified(path string) (*DB, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		// bbolt would take it for a new file, and hide the loss of all that it held.
		return nil, damaged("the file is empty (remove it to start with no data)")
	}
	db := &DB{commit: (*bolt.Tx).Commit}
	if err := db.openBolt(path, true); err != nil {
		return nil, err
	}
	err := db.view(func(tx *bolt.Tx, _ *guard) (err error) {
		if err = verify(tx, &db.corrupt); err == nil {
			db.version, err = readVersion(tx)
		}
		return err
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// create gives a new file its name only once it is whole, so that a crash leaves no half of one.
func create(path string) error {
	scratch, err := os.MkdirTemp(filepath.Dir(path), "creating-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	draft := filepath.Join(scratch, filepath.Base(path))
	file, err := bolt.Open(draft, 0o600, nil)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Update(writeFormat), file.Close()); err != nil {
		return err
	}
	if err := Move(draft, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil // Another process was first.
}

func (db *DB) openBolt(path string, readOnly bool) error {
	var file *os.File
	// The list of free pages stays in the file: without it, bbolt rebuilds the list in a goroutine
	// of its own, where a damaged page would end the process.
	options := &bolt.Options{
		Timeout:         lockTimeout,
		ReadOnly:        readOnly,
		InitialMmapSize: initialMapSize,
		NoStatistics:    true,
		FreelistType:    bolt.FreelistMapType, // The array is searched from its start for each allocation.
		OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
			file, err = os.OpenFile(name, flag, mode)
			return file, err
		},
	}
	err := new(guard).run(func() (err error) {
		db.bolt, err = bolt.Open(path, 0o600, options)
		return explainOpen(err)
	})
	if err != nil && file != nil {
		abandon(file) // after a panic, bbolt has not closed it
	}
	if err != nil {
		return err
	}
	db.file = file
	if isAt(file, path) {
		return nil
	}
	// Compact replaced the file while this waited for its lock.
	if err := db.bolt.Close(); err != nil {
		return err
	}
	return db.openBolt(path, readOnly)
}

func isAt(file *os.File, path string) bool {
	opened, openedErr := file.Stat()
	named, namedErr := os.Stat(path)
	return openedErr == nil && namedErr == nil && os.SameFile(opened, named)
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

// Close waits for running transactions, then releases the file.
func (db *DB) Close() error { return db.bolt.Close() }

// Move renames a closed file, and returns once the new name is on disk. It never replaces a file, which
// another process may be writing to: the error is then fs.ErrExist.
func Move(from, to string) error {
	if err := os.Link(from, to); errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) {
		return fmt.Errorf("%w; use a file system that has hard links", err)
	} else if err != nil {
		return err
	}
	return errors.Join(os.Remove(from), syncDirectory(filepath.Dir(to)))
}

// MakeDirectory makes a directory of mode 0700 and its missing parents, and returns once their names
// are on disk.
func MakeDirectory(path string) error {
	path = filepath.Clean(path)
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := MakeDirectory(parent); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDirectory(parent)
}
