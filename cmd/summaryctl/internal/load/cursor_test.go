package load

import (
	"bytes"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/summaryd/summaryd/internal/rows"
)

var sampleCursor = cursor{
	FirstRow: 1, Mark: rows.Mark{Length: 2, Sum: 3}, Rows: 4, Unended: true,
	File:    stat{Inode: 5, Path: 6, Dir: 7, Size: 8, Modified: 9, Born: 10, Packed: true},
	Counted: 11, Serial: 12, Deal: deal{Shares: 14, Turn: 13, Nodes: 15, Reading: 16},
}

func TestCursorKeepsItsStoredForm(t *testing.T) {
	const stored = "66696c6532" + "0100000000000000" + "02000000000000000300000000000000" + "0400000000000000" + "0100" +
		"050000000000000006000000000000000700000000000000" + "080000000000000009000000000000000a00000000000000" + "01" +
		"0b000000000000000c00000000000000" + "0e0000000d000000" + "0f000000000000001000000000000000"
	encoded, err := hex.DecodeString(stored)
	check(t, err)
	if got, ok := parseCursor(encoded); !ok || got != sampleCursor || !bytes.Equal(got.encode(), encoded) {
		t.Errorf("got %+v, %v, written as %x", got, ok, got.encode())
	}
}

func FuzzCursor(f *testing.F) {
	for _, seed := range []string{"", "other", listTag, listTag + "short", listTag + strings.Repeat("identity-length--a-sum--", 2), cursorTag} {
		f.Add([]byte(seed))
	}
	f.Add(sampleCursor.encode())
	f.Fuzz(func(t *testing.T, encoded []byte) {
		if c, ours := parseCursor(encoded); ours {
			if again, _ := parseCursor(c.encode()); again != c || len(c.encode()) != len(encoded) {
				t.Fatalf("%+v is written back as %+v", c, again)
			}
		}
		if entries, ours := parseList(encoded); ours && len(listTag)+24*len(entries) != len(encoded) {
			t.Fatalf("took %d entries from %d bytes", len(entries), len(encoded))
		}
	})
}
