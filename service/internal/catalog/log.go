package catalog

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/state"
)

// The numbers of LogRecord.entries and LogEntry.batch.
const (
	entriesField protowire.Number = 1
	batchField   protowire.Number = 9
)

// recordOverhead is what a record counts for beside its bytes, so that many small ones also lead
// to a checkpoint.
const recordOverhead = 1024

// encodeRecord returns the parts of a LogRecord and their size. It copies no batch.
func (c *Catalog) encodeRecord(group []*write) (parts [][]byte, size int, err error) {
	var heads []byte
	for _, w := range group {
		if !w.Changes {
			continue
		}
		start := len(heads)
		if heads, err = appendEntryHead(heads, c.LogEntry(w.Write), len(w.Batch)); err != nil {
			return nil, 0, err
		}
		parts, size = append(parts, heads[start:], w.Batch), size+len(heads)-start+len(w.Batch)
	}
	return parts, size, nil
}

// appendEntryHead appends all of an entry but the bytes of its batch.
func appendEntryHead(out []byte, entry *storev1.LogEntry, batchBytes int) ([]byte, error) {
	length := proto.Size(entry) + protowire.SizeTag(batchField) + protowire.SizeBytes(batchBytes)
	out = protowire.AppendVarint(protowire.AppendTag(out, entriesField, protowire.BytesType), uint64(length))
	out, err := proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(out, entry)
	return protowire.AppendVarint(protowire.AppendTag(out, batchField, protowire.BytesType), uint64(batchBytes)), err
}

// replay applies the log to the summaries as their checkpoints left them.
func (c *Catalog) replay() error {
	byID := map[uint64]*state.Summary{}
	for _, s := range c.List() {
		if other := byID[s.ID]; other != nil {
			return fmt.Errorf("summaries %s and %s have the same id", s.Name, other.Name)
		}
		byID[s.ID] = s
	}
	replay := func(entry *storev1.LogEntry) error {
		if s := byID[entry.GetSummary()]; s != nil {
			return c.Replay(s, entry)
		}
		if len(c.damaged) > 0 {
			c.held.add(entry)
		}
		return nil
	}
	if err := c.held.scan(c.config.Store, replay); err != nil {
		return err
	}
	return c.config.Store.ScanLog(func(stored []byte) error {
		var record storev1.LogRecord
		if err := proto.Unmarshal(stored, &record); err != nil {
			return err
		}
		c.logBytes += len(stored) + recordOverhead
		for _, entry := range record.GetEntries() {
			if err := replay(entry); err != nil {
				return err
			}
		}
		return nil
	})
}
