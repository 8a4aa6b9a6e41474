// Package input opens files and pipes for package rows.
package input

import (
	"context"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/summaryd/summaryd/internal/rows"
)

// Open reads the start of r, and finds the plan's columns. The name gives the format, unless the
// plan does, and appears in messages.
func Open(ctx context.Context, name string, r io.Reader, plan *rows.Plan) (*File, error) {
	file := &File{closed: make(chan struct{})}
	// This waits for the first bytes.
	text := func(r io.Reader) io.Reader { return rows.Decode(Unpack(r), plan.Encoding) }
	var source rows.Source
	if regular, start, ok := asRegular(r); ok {
		again := func() io.Reader { return text(io.NewSectionReader(regular, start, math.MaxInt64-start)) }
		source = rows.ReadySource{Text: text(r), Again: again}
	} else {
		pipe := &pipeSource{chunks: make(chan []byte), closed: file.closed}
		go func() { pipe.pump(text(r)) }()
		source = pipe
	}
	var err error
	file.Reader, err = rows.NewReader(ctx, name, source, formatOf(name), plan)
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// File is an input whose header has been read.
type File struct {
	*rows.Reader
	closed chan struct{}
}

// Close lets go of the reader, and does not close it. A read of a pipe may still be outstanding.
func (f *File) Close() { close(f.closed) }

// asRegular returns the regular file that r reads, and the place that it has come to.
func asRegular(r io.Reader) (file *os.File, start int64, ok bool) {
	if file, ok = r.(*os.File); !ok {
		return nil, 0, false
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, 0, false
	}
	start, err := file.Seek(0, io.SeekCurrent)
	return file, start, err == nil
}

// laterSuffixes matches what rotation and packing add to a name: access.log.1, access.log-20240131.gz.
var laterSuffixes = regexp.MustCompile(`([-._0-9]|\.gz|\.bz2|\.zstd?)+$`)

func formatOf(path string) rows.Format {
	name := laterSuffixes.ReplaceAllString(strings.ToLower(path), "")
	// This is Apache's own name for it.
	if strings.HasSuffix(name, "access_log") {
		return rows.AccessLog
	}
	switch filepath.Ext(name) {
	case ".csv":
		return rows.CSV
	case ".tsv":
		return rows.TSV
	case ".jsonl", ".ndjson", ".json":
		return rows.JSONLines
	case ".log":
		return rows.AccessLog
	default:
		return rows.Lines
	}
}
