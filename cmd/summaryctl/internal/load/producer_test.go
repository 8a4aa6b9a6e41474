package load

import (
	"bytes"
	"strings"
	"testing"
)

func FuzzCursor(f *testing.F) {
	for _, seed := range []string{"", "other", cursorTag, cursorTag + "short", cursorTag + strings.Repeat("identity-length--a-sum--", 2)} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, cursor []byte) {
		places, ours := parseCursor(cursor)
		if written := (&producer{places: places}).cursor(); ours != bytes.Equal(written, cursor) {
			t.Fatalf("taken as ours: %v; written back as %q", ours, written)
		}
	})
}
