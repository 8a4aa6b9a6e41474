package deltajob

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/input"
	"github.com/summaryd/summaryd/internal/rows"
)

const (
	maxLineBytes = 1 << 20
	// A time this large is milliseconds from 1973 on, not seconds from the year 5138 on.
	leastMillis = 1e11
	// mostMillis is in the year 8307, which leaves a window room to end before 9999.
	mostMillis = 2e14
)

// readPath reads a file, or all under a directory but those whose names Hadoop hides.
func (j *job) readPath(ctx context.Context, path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return j.readFile(ctx, path)
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if name := entry.Name(); err == nil && name[0] != '_' && name[0] != '.' {
			err = j.readPath(ctx, filepath.Join(path, name))
		}
	}
	return err
}

func (j *job) readFile(ctx context.Context, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })() // This ends a read that waits on a pipe.
	line, err := j.readLines(rows.Decode(input.Unpack(file), nil))
	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("%s:%d: the line is over the limit of %d bytes", path, line, maxLineBytes)
	case err != nil:
		return fmt.Errorf("%s:%d: %w", path, line, err)
	}
	return nil
}

// readLines returns the line at which it stopped.
func (j *job) readLines(text io.Reader) (line int, err error) {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxLineBytes)
	// After a failed read the scanner still yields the torn last line.
	for line = 1; lines.Scan() && lines.Err() == nil; line++ {
		if row := lines.Text(); strings.TrimSpace(row) != "" {
			if err := j.addRow(j.config.split(row)); err != nil {
				return line, err
			}
		}
	}
	return line, lines.Err()
}

// fields are those of one row.
type fields []string

func (f fields) text(column int) (string, error) {
	if column >= len(f) {
		return "", fmt.Errorf("there is no column %d: the row ends with column %d; columns count from 0, or check %sfile.delimiter",
			column, len(f)-1, keyPrefix)
	}
	return f[column], nil
}

// seconds reads a Unix time in seconds or milliseconds.
func (f fields) seconds(column int) (int64, error) {
	text, err := f.text(column)
	if err != nil {
		return 0, err
	}
	number, err := parseNumber(text)
	if err != nil || number < 0 || number > mostMillis {
		return 0, fmt.Errorf("column %d: %.60q is not a Unix time in seconds or milliseconds; the input must have no header", column, text)
	}
	if number >= leastMillis {
		return int64(number) / 1000, nil
	}
	return int64(number), nil
}

// value returns false for a number that is missing.
func (f fields) value(column int) (float64, bool, error) {
	text, err := f.text(column)
	if err != nil {
		return 0, false, err
	}
	number, err := parseNumber(text)
	switch {
	case errors.Is(err, rows.ErrMissingNumber):
		return 0, false, nil
	case err != nil:
		return 0, false, fmt.Errorf("column %d: %.60q is not a number, up to %g in size", column, text, rows.MaxNumber)
	}
	return number, true, nil
}

func parseNumber(text string) (float64, error) {
	return rows.Decimal(0).ParseNumber([]byte(strings.TrimSpace(text)))
}
