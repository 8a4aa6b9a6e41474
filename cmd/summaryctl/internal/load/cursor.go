package load

import (
	"bytes"
	"encoding/binary"

	"github.com/summaryd/summaryd/internal/rows"
)

// A stored cursor is its tag and then its fields, little-endian. Their order and sizes are fixed.
const (
	cursorTag = "file2"
	// listTag starts the first release's cursor: a listEntry for each file, in the producer's own place.
	listTag = "files1"
)

// cursor is what a summary keeps of one file, in the same commit as its rows.
type cursor struct {
	// FirstRow is the checksum of the first row.
	FirstRow uint64
	// The file is counted up to Mark. That took Rows rows, on all nodes together.
	Mark rows.Mark
	Rows uint64
	// Unended is set if the row at Mark had no line end, and Stopped if the load ended at a fault in the file.
	Unended, Stopped bool
	// File is as it was at Counted, in Unix nanoseconds. It is zero if only the rows are known.
	File    stat
	Counted int64
	// Serial orders the cursors by when each came to its inode and path.
	Serial uint64
	Deal   deal
}

// deal is how a file's rows are shared: row r is in share (r + Turn) mod Shares.
type deal struct {
	Shares, Turn uint32
	// Nodes is the checksum of the nodes' ids, and Reading that of Job.Reading.
	Nodes, Reading uint64
}

func (c cursor) encode() []byte {
	encoded, _ := binary.Append([]byte(cursorTag), binary.LittleEndian, c) // Its size is fixed, so it cannot fail.
	return encoded
}

func parseCursor(encoded []byte) (c cursor, ok bool) {
	fields, tagged := bytes.CutPrefix(encoded, []byte(cursorTag))
	n, err := binary.Decode(fields, binary.LittleEndian, &c)
	return c, tagged && err == nil && n == len(fields) && c.Deal.Turn < c.Deal.Shares
}

type listEntry struct {
	FirstRow uint64
	Mark     rows.Mark
}

func parseList(encoded []byte) (entries []listEntry, ok bool) {
	fields, tagged := bytes.CutPrefix(encoded, []byte(listTag))
	entries = make([]listEntry, len(fields)/binary.Size(listEntry{}))
	n, err := binary.Decode(fields, binary.LittleEndian, entries)
	return entries, tagged && err == nil && n == len(fields)
}
