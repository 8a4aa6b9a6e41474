package catalog

import (
	"cmp"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

// The numbers of LogRecord.entries and LogEntry.batch.
const (
	entriesField protowire.Number = 1
	batchField   protowire.Number = 9
)

// What a record and an entry count for beside their bytes. Many small ones are slow to replay, and
// should not go on for long before a checkpoint shows that the data file can take them.
const (
	recordOverhead = 4096
	entryOverhead  = 256
)

// logGroup appends one record for the writes that change something.
func (c *Catalog) logGroup(group []*write) error {
	record, size, err := c.encodeRecord(group)
	if err != nil || size == 0 {
		return cmp.Or(err, c.haltedBy())
	}
	start := time.Now()
	err = c.openLog()
	if err == nil {
		err = c.toDisk(func() error { return c.log.Append(record...) })
	}
	c.logFailing.Store(err != nil)
	if err != nil {
		c.askForCheckpoint() // That frees the log's files for use again.
		return err
	}
	if c.config.OnCommit != nil {
		c.config.OnCommit(time.Since(start))
	}
	c.nextRecord.Add(1)
	c.logBytes.Add(int64(size + recordOverhead))
	return nil
}

// openLog makes the log if there is none, and notes in the data file that it must not go missing.
func (c *Catalog) openLog() error {
	if c.log != nil {
		return nil
	}
	var log Log
	err := c.toDisk(func() (err error) {
		log, err = c.store.CreateLog(c.nextRecord.Load())
		return err
	})
	if err != nil {
		return err
	}
	if err := c.db().Free(func(w storage.Writer) error { return w.Put(state.NodeTable, []byte(loggingKey), nil) }); err != nil {
		_ = log.Close() // It has no record.
		return err
	}
	c.log = log
	return nil
}

// encodeRecord returns the parts of a LogRecord and what they count for. It copies no batch.
func (c *Catalog) encodeRecord(group []*write) (parts [][]byte, size int, err error) {
	var heads []byte
	for _, w := range group {
		if !w.Changes && !w.creates {
			continue
		}
		entry := c.LogEntry(w.Write)
		if w.creates {
			entry.Name, entry.Header = w.Summary.Name, w.Summary.Header(w.Summary.Spec(), w.Summary.Own)
		}
		start := len(heads)
		if heads, err = appendEntryHead(heads, entry, len(w.Batch)); err != nil {
			return nil, 0, err
		}
		parts = append(parts, heads[start:], w.Batch)
		size += len(heads) - start + len(w.Batch) + entryOverhead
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
