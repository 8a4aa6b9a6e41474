package catalog

import (
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/storage"
)

// Store is the part of storage.DB that a catalog uses.
type Store interface {
	Write(func(storage.Writer) error) error
	Tables() ([]string, error)
	Scan(table string, fn func(key, value []byte) error) error
	ScanLog(fn func(record []byte) error) error
	Close() error
}

// Discard is a store that keeps nothing.
var Discard Store = discard{}

type discard struct{}

func (discard) Write(func(storage.Writer) error) error           { return nil }
func (discard) Tables() ([]string, error)                        { return nil, nil }
func (discard) Scan(string, func(key, value []byte) error) error { return nil }
func (discard) ScanLog(func([]byte) error) error                 { return nil }
func (discard) Close() error                                     { return nil }

// store runs one transaction.
func (c *Catalog) store(fn func(storage.Writer) error) error {
	if err := c.config.Store.Write(fn); err != nil {
		c.config.Logger.Error("a write to disk failed", "error", err)
		return fault.New(fault.StorageFailed, "nothing was changed, because the server cannot write to its disk: %w", err)
	}
	return nil
}
