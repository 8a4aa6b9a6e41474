package catalog

import (
	"errors"
	"path/filepath"

	"github.com/summaryd/summaryd/service/internal/blocks"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/storage"
)

// Store is a data file and the log beside it.
type Store interface {
	blocks.DB
	Tables() ([]string, error)
	ScanOldLog(fn func(record []byte) error) error
	ScanLog(from uint64, fn func(record []byte) error) error
	OpenLog(from uint64, replay func(record []byte) error) (Log, error)
	CreateLog(from uint64) (Log, error)
	Close() error
}

// Log is the part of storage.Log that a catalog uses.
type Log interface {
	Append(parts ...[]byte) error
	Trim(before uint64)
	Close() error
	Remove() error
}

// Directory is the Store of a data file.
type Directory struct {
	*storage.DB
	path string
}

// NewDirectory returns the store of the data file that is open at a path.
func NewDirectory(db *storage.DB, path string) Directory { return Directory{db, filepath.Dir(path)} }

// ScanLog implements Store.
func (d Directory) ScanLog(from uint64, fn func([]byte) error) error {
	return storage.ScanLog(d.path, from, fn)
}

// OpenLog implements Store.
func (d Directory) OpenLog(from uint64, replay func([]byte) error) (Log, error) {
	return asLog(storage.OpenLog(d.path, from, replay))
}

// CreateLog implements Store.
func (d Directory) CreateLog(from uint64) (Log, error) { return asLog(storage.CreateLog(d.path, from)) }

func asLog(log *storage.Log, err error) (Log, error) {
	if err != nil {
		return nil, err
	}
	return log, nil
}

// noDisk is a store and a log that keep nothing.
type noDisk struct{}

func (noDisk) Write(func(storage.Writer) error) error           { return nil }
func (noDisk) Free(func(storage.Writer) error) error            { return nil }
func (noDisk) Get(string, []byte, func([]byte) error) error     { return storage.ErrNotFound }
func (noDisk) Scan(string, func(key, value []byte) error) error { return nil }
func (noDisk) Tables() ([]string, error)                        { return nil, nil }
func (noDisk) ScanOldLog(func([]byte) error) error              { return nil }
func (noDisk) ScanLog(uint64, func([]byte) error) error         { return nil }
func (noDisk) OpenLog(uint64, func([]byte) error) (Log, error)  { return noDisk{}, nil }
func (noDisk) CreateLog(uint64) (Log, error)                    { return noDisk{}, nil }
func (noDisk) Append(...[]byte) error                           { return nil }
func (noDisk) Trim(uint64)                                      {}
func (noDisk) Remove() error                                    { return nil }
func (noDisk) Close() error                                     { return nil }

// guardedDB is the data file, with every write passed through toDisk.
type guardedDB struct {
	Store
	c *Catalog
}

func (c *Catalog) db() guardedDB { return guardedDB{c.store, c} }

func (g guardedDB) Write(fn func(storage.Writer) error) error {
	return g.c.toDisk(func() error { return g.Store.Write(fn) })
}

func (g guardedDB) Free(fn func(storage.Writer) error) error {
	return g.c.toDisk(func() error { return g.Store.Free(fn) })
}

// toDisk runs one write, and gives its failure a reason.
func (c *Catalog) toDisk(write func() error) error {
	if err := c.haltedBy(); err != nil {
		return err
	}
	err := write()
	if err == nil {
		return nil
	}
	c.config.Logger.Error("a write to disk failed", "error", err)
	if !errors.Is(err, storage.ErrUncertain) {
		return fault.New(fault.StorageFailed, "nothing was changed, because the server cannot write to its disk: %w", err)
	}
	err = fault.New(fault.StorageFailed, "the server takes no changes until it is restarted, and the last one may or may not have been kept; "+
		"then retry with the same request id or offset: %w", err)
	if c.halted.CompareAndSwap(nil, &err) && c.config.OnHalt != nil {
		c.config.OnHalt()
	}
	return err
}

// haltedBy is asked even by changes that may have nothing to do: once memory may differ from disk,
// that could be untrue.
func (c *Catalog) haltedBy() error { return errorAt(c.halted.Load()) }

func errorAt(err *error) error {
	if err == nil {
		return nil
	}
	return *err
}
