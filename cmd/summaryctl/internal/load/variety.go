package load

import (
	"bytes"

	"github.com/summaryd/summaryd/internal/rows"
)

// variety says how much it means that a file starts with the rows that were counted of another.
type variety int

const (
	// Repetitive rows are all the same, as in a log of status codes. The next log is likely to start so too.
	repetitive variety = iota
	// Plain rows are few and short. Another file could start so by chance.
	plain
	// Distinctive rows are long or many. A file that starts so has the very same events.
	distinctive
)

const (
	// longRow has room for a time and an address.
	longRow = 32
	// muchText is the size of the different rows from which short ones are distinctive too.
	muchText = 16 << 10
)

// varietyOf judges the rows up to a mark, as far as a file's start has them.
func varietyOf(start rows.Start, mark rows.Mark) variety {
	text := []byte(start)
	if uint64(len(text)) >= mark.Length {
		text = text[:mark.Length]
	} else {
		text = text[:bytes.LastIndexByte(text, '\n')+1]
	}
	different := map[string]bool{}
	var rows, size, longest int
	for line := range bytes.Lines(text) {
		row := bytes.TrimSpace(line)
		if len(row) == 0 {
			continue
		}
		rows++
		if !different[string(row)] {
			different[string(row)] = true
			size += len(line)
			longest = max(longest, len(row))
		}
	}
	switch {
	case len(different) == 1 && (rows > 1 || longest < longRow):
		return repetitive
	case longest >= longRow || size >= muchText:
		return distinctive
	default:
		return plain
	}
}
