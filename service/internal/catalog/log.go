package catalog

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/model"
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
func encodeRecord(group []*write, run uint64) (parts [][]byte, size int, err error) {
	var heads []byte
	for _, w := range group {
		if !w.logged {
			continue
		}
		entry := &storev1.LogEntry{
			Summary: w.receipt.Summary.id, Run: run, NowUnixMs: w.rows.NowMs, Repeated: uint32(w.receipt.Repeated),
			RequestId: w.RequestID, Producer: w.Producer, Offset: w.receipt.Offset, Cursor: w.Cursor,
		}
		start := len(heads)
		if heads, err = appendEntryHead(heads, entry, len(w.Batch)); err != nil {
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
	byID := map[uint64]*Summary{}
	for _, s := range c.summaries {
		if other := byID[s.id]; other != nil {
			return fmt.Errorf("summaries %s and %s have the same id", s.Name, other.Name)
		}
		byID[s.id] = s
	}
	return c.config.Store.ScanLog(func(stored []byte) error {
		var record storev1.LogRecord
		if err := proto.Unmarshal(stored, &record); err != nil {
			return err
		}
		c.logBytes += len(stored) + recordOverhead
		for _, entry := range record.GetEntries() {
			if s := byID[entry.GetSummary()]; s != nil {
				if err := c.replayEntry(s, entry); err != nil {
					return fmt.Errorf("summary %s: %w", s.Name, err)
				}
			}
		}
		return nil
	})
}

func (c *Catalog) replayEntry(s *Summary, entry *storev1.LogEntry) error {
	rows, err := model.ReadBatch(entry.GetBatch(), s.Spec)
	if err != nil {
		return err
	}
	rows.NowMs = entry.GetNowUnixMs()
	// Admission counted on this having expired, if it was short of room.
	s.data.Expire(rows.NowMs)
	s.apply(rows, int(entry.GetRepeated()), entry.GetRun())
	switch {
	case entry.GetProducer() != "":
		s.producers.advance(entry.GetProducer(), entry.GetOffset(), entry.GetCursor(), rows.NowMs)
	case entry.GetRequestId() != "":
		c.requests.add(digestOf(s.id, entry.GetRequestId()), rows.NowMs)
	}
	return nil
}
