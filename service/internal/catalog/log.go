package catalog

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/clock"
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
		start := len(heads)
		if heads, err = appendEntryHead(heads, w.logEntry(run), len(w.Batch)); err != nil {
			return nil, 0, err
		}
		parts, size = append(parts, heads[start:], w.Batch), size+len(heads)-start+len(w.Batch)
	}
	return parts, size, nil
}

// logEntry returns the write's entry, without its batch.
func (w *write) logEntry(run uint64) *storev1.LogEntry {
	entry := &storev1.LogEntry{
		Summary: w.receipt.Summary.id, Run: run, NowUnixMs: w.rows.NowMs, DoubtedMs: w.rows.DoubtedMs(), Repeated: uint32(w.receipt.Repeated),
		RequestId: w.RequestID, Digest: w.digest,
	}
	if p := w.place; p != nil {
		entry.Producer, entry.File, entry.ProducerRun = p.Producer, p.File, p.Run
		entry.Start, entry.Offset, entry.Cursor, entry.Digest = p.Start, p.Offset, p.Cursor, p.FirstRow
	}
	return entry
}

// placeOf returns the place that an entry leaves, or nil.
func placeOf(entry *storev1.LogEntry) *model.Place {
	if entry.GetProducer() == "" {
		return nil
	}
	return &model.Place{
		Source: model.Source{Producer: entry.GetProducer(), File: entry.GetFile()}, Run: entry.GetProducerRun(),
		Start: entry.GetStart(), Offset: entry.GetOffset(), Cursor: entry.GetCursor(), FirstRow: entry.GetDigest(), SeenMs: entry.GetNowUnixMs(),
	}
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
	replay := func(entry *storev1.LogEntry) error {
		if s := byID[entry.GetSummary()]; s != nil {
			return c.replayEntry(s, entry)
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

func (c *Catalog) replayEntry(s *Summary, entry *storev1.LogEntry) error {
	rows, err := model.ReadBatch(entry.GetBatch(), s.Spec)
	if err != nil {
		return fmt.Errorf("summary %s: %w", s.Name, err)
	}
	rows.Time = clock.At(entry.GetNowUnixMs(), entry.GetDoubtedMs())
	// Admission counted on this having expired, if it was short of room.
	s.data.Expire(rows.TrustedMs)
	s.apply(rows, int(entry.GetRepeated()), placeOf(entry), entry.GetRun())
	if id := entry.GetRequestId(); id != "" {
		c.requests.add(request{digest: digestOf(s.id, id), rows: entry.GetDigest(), seenMs: rows.TrustedMs})
	}
	return nil
}
