package catalog

import (
	"context"
	"errors"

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
	if c.halted != nil {
		return c.halted
	}
	err := c.config.Store.Write(fn)
	if err == nil {
		return nil
	}
	c.config.Logger.Error("a write to disk failed", "error", err)
	if !errors.Is(err, storage.ErrUncertain) {
		return fault.New(fault.StorageFailed, "nothing was changed, because the server cannot write to its disk: %w", err)
	}
	c.halted = fault.New(fault.StorageFailed, "the server takes no changes until it is restarted, and the last one may or may not have been kept; "+
		"then retry with the same request id or offset: %w", err)
	if c.config.OnHalt != nil {
		c.config.OnHalt()
	}
	return c.halted
}

// change is exclusive for a job that writes. Once memory may differ from disk, even "there is nothing
// to do" could be untrue.
func (c *Catalog) change(ctx context.Context, fn func() error) error {
	return c.exclusive(ctx, func() error {
		if c.halted != nil {
			return c.halted
		}
		return fn()
	})
}
