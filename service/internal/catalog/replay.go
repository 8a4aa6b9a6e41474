package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

// logPlace is what the node's table says of the log.
type logPlace struct {
	// position is the first record that the data file does not cover.
	position uint64
	// logging means that there is a log, as there is after any but a clean stop.
	logging bool
	// deleted has the record before which each name was last deleted, since the last checkpoint.
	deleted map[string]uint64
}

// replay applies the log to the summaries as their checkpoint left them. If it opens the log, it keeps it.
func (c *Catalog) replay(place logPlace, open bool) error {
	byID := map[uint64]*summary{}
	for _, s := range c.summaries {
		if other := byID[s.ID]; other != nil {
			return fmt.Errorf("summaries %s and %s have the same id", s.Name, other.Name)
		}
		byID[s.ID] = s
	}
	scanLog := func(from uint64, fn func([]byte) error) (err error) {
		c.log, err = c.store.OpenLog(from, fn)
		return err
	}
	if !open {
		scanLog = c.store.ScanLog
	}
	c.position = place.position
	c.nextRecord.Store(place.position)
	err := c.scanEntries(c.wholeLog(place, scanLog), func(entry *storev1.LogEntry) error {
		c.logBytes.Add(int64(len(entry.GetBatch()) + entryOverhead))
		if err := c.replayCreate(place, entry, byID); err != nil {
			return err
		}
		s := byID[entry.GetSummary()]
		if s == nil {
			return nil
		}
		err := c.replayEntry(s, entry)
		if fault.ReasonOf(err) != fault.DataLoss {
			return err
		}
		c.setAside(s.Name, damage{cause: err, runs: slices.Collect(maps.Values(c.runs(s)))})
		delete(c.summaries, s.Name)
		delete(byID, s.ID)
		s.Release()
		return nil
	})
	if err != nil || len(c.damaged) == 0 {
		return err
	}
	return c.scanEntries(c.wholeLog(place, c.store.ScanLog), func(entry *storev1.LogEntry) error {
		if byID[entry.GetSummary()] == nil {
			c.held.add(entry)
		}
		return nil
	})
}

// scanEntries calls fn with every entry that the data file does not cover, oldest first.
func (c *Catalog) scanEntries(log records, fn func(*storev1.LogEntry) error) error {
	entriesOf := func(stored []byte) error {
		var record storev1.LogRecord
		if err := proto.Unmarshal(stored, &record); err != nil {
			return err
		}
		for _, entry := range record.GetEntries() {
			if err := fn(entry); err != nil {
				return err
			}
		}
		return nil
	}
	if err := c.held.scan(c.store, fn); err != nil {
		return err
	}
	if err := c.store.ScanOldLog(entriesOf); err != nil {
		return err
	}
	return log(entriesOf)
}

// records calls a function with some records of the log, in order.
type records func(func([]byte) error) error

// wholeLog is for start-up. It counts the records in nextRecord.
func (c *Catalog) wholeLog(place logPlace, scanLog func(uint64, func([]byte) error) error) records {
	return func(fn func([]byte) error) error {
		if !place.logging {
			return nil
		}
		c.nextRecord.Store(place.position)
		err := scanLog(place.position, func(stored []byte) error {
			defer c.nextRecord.Add(1)
			return fn(stored)
		})
		if errors.Is(err, storage.ErrNoLog) {
			return fmt.Errorf("%w: the last server did not stop cleanly, and its log, which has the newest rows, is not beside the data file; "+
				"put it back, or restore from a backup", storage.ErrDamaged)
		}
		return err
	}
}

func (c *Catalog) replayCreate(place logPlace, entry *storev1.LogEntry, byID map[uint64]*summary) error {
	name := entry.GetName()
	_, damaged := c.damaged[name]
	if entry.GetHeader() == nil || c.summaries[name] != nil || damaged || c.nextRecord.Load() < place.deleted[name] {
		return nil
	}
	loader := state.NewLoader(name)
	if err := cmp.Or(model.CheckName(name), loader.SetHeader(entry.GetHeader())); err != nil {
		return err
	}
	s, err := c.Adopt(loader, nil)
	if err == nil {
		byID[s.ID] = c.publish(s)
	}
	return err
}

func (c *Catalog) replayEntry(s *summary, entry *storev1.LogEntry) error {
	return c.Replay(s.Summary, entry, func(rows *model.Batch) error {
		return c.recall(context.Background(), s, rows, s.flights.cold.Intersect(rows.Slots()))
	})
}
