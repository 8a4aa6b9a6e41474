// Package input opens files and pipes for package rows.
package input

import (
	"context"
	"io"
	"io/fs"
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
	text := func() io.Reader { return rows.Decode(Unpack(r), plan.Encoding) }
	var source rows.Source
	if isRegular(r) {
		source = rows.ReadySource{Text: text()}
	} else {
		pipe := &pipeSource{chunks: make(chan []byte), closed: file.closed}
		go func() { pipe.pump(text()) }()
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

func isRegular(r io.Reader) bool {
	file, ok := r.(fs.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}

// laterSuffixes matches what rotation and packing add to a name: access.log.1, access.log-20240131.gz.
var laterSuffixes = regexp.MustCompile(`([-._0-9]|\.gz|\.zstd?)+$`)

func formatOf(path string) rows.Format {
	switch filepath.Ext(laterSuffixes.ReplaceAllString(strings.ToLower(path), "")) {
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
