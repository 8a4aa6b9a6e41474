package deltajob

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxLineBytes = 1 << 20
	maxValue     = 1e100
	// A time this large is milliseconds from 1973 on, not seconds from the year 5138 on.
	leastMillis = 1e11
	// mostMillis is in the year 8307, which leaves a window room to end before 9999.
	mostMillis = 2e14
)

var missingWords = []string{"", "-", "null", "n/a", "nan", `\n`}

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
	var text io.Reader = file
	if filepath.Ext(path) == ".gz" {
		if text, err = gzip.NewReader(file); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	line, err := j.readLines(transform.NewReader(text, unicode.BOMOverride(transform.Nop)))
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
	number, ok := parseDecimal(text)
	if !ok || number < 0 || number > mostMillis {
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
	number, ok := parseDecimal(text)
	if !ok && !slices.Contains(missingWords, strings.ToLower(strings.TrimSpace(text))) {
		return 0, false, fmt.Errorf("column %d: %.60q is not a number, up to %g in size", column, text, maxValue)
	}
	return number, ok, nil
}

// parseDecimal leaves out Go's own forms, such as 0x1p4 and 1_000.
func parseDecimal(text string) (float64, bool) {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return number, err == nil && math.Abs(number) <= maxValue && !strings.ContainsAny(text, "xX_")
}
