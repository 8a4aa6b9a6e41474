package cli

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/summaryd/summaryd/storage"
)

// fileType is a sort of file that a command writes.
type fileType struct {
	// name comes with its article.
	name string
	// magic is how every such file starts.
	magic string
	// mode is the most that its permissions allow.
	mode fs.FileMode
}

var (
	snapshotFile = fileType{name: "a snapshot", magic: "SUMMARYD", mode: 0o600}
	backupFile   = fileType{name: "a backup", magic: "SUMMARYB", mode: 0o600}
	svgFile      = fileType{name: "an SVG chart", magic: "<svg", mode: 0o666}
	pngFile      = fileType{name: "a PNG chart", magic: "\x89PNG\r\n\x1a\n", mode: 0o666}
)

// A database is known by bbolt's magic number, which follows the header of its first page, or by its
// name, which a damaged one keeps.
const (
	databaseName   = "summaryd.db"
	databaseMagic  = 0xED0CDAED
	databaseOffset = 16
	headBytes      = databaseOffset + 4
)

// destination is the file that a command writes.
type destination struct {
	path     string
	fileType fileType
	force    bool
}

// addOutputFlags gives a command -o and --force. It takes the command's PreRunE, to check them.
func (a *app) addOutputFlags(command *cobra.Command, writes fileType) *destination {
	d := &destination{fileType: writes}
	command.Flags().StringVarP(&d.path, "output", "o", "", "write to `FILE`, or to standard output for -")
	command.Flags().BoolVar(&d.force, "force", false, "replace FILE even if it is not "+writes.name)
	command.PreRunE = func(*cobra.Command, []string) error {
		switch {
		case d.path == "":
			return usagef("say where to write with -o FILE, or -o - for standard output")
		case d.path == "-" && a.json:
			return usagef("-o - and --json both write to standard output; give -o FILE")
		case d.path == "-" && onTerminal(a.stdout):
			return usagef("the output is binary and standard output is a terminal; give -o FILE, or a pipe")
		}
		return nil
	}
	return d
}

// write leaves at the path either all that fill writes or, on any failure, what was there.
func (d *destination) write(fill func(io.Writer) error) error {
	if err := d.check(); err != nil {
		return err
	}
	return writeWholeFile(d.path, d.fileType.mode, fill)
}

// check returns an error if the path holds something that must not be replaced.
func (d *destination) check() error {
	head, err := readHead(d.path)
	switch {
	case err != nil:
		return fmt.Errorf("see what %s holds before replacing it: %w", d.path, err)
	case isDatabase(d.path, head):
		return fmt.Errorf("%s is a database, which is never replaced; name another file", d.path)
	case isLog(d.path):
		return fmt.Errorf("%s belongs to a database's log, which is never replaced; name another file", d.path)
	case len(head) == 0, d.force, bytes.HasPrefix(head, []byte(d.fileType.magic)):
		return nil
	}
	return fmt.Errorf("%s exists and is not %s; name another file, or replace it with --force", d.path, d.fileType.name)
}

// readHead returns the first bytes of a regular file. Anything else has none, and is not opened.
func readHead(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil || !info.Mode().IsRegular() {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, headBytes))
}

// isLog goes by the name, as a segment has no magic number. A new file of such a name would damage the log too.
func isLog(path string) bool {
	target, _ := filepath.EvalSymlinks(path) // It is empty if there is no file yet.
	return storage.IsLogFile(filepath.Base(path)) || storage.IsLogFile(filepath.Base(target))
}

func isDatabase(path string, head []byte) bool {
	if len(head) < headBytes {
		return false
	}
	return filepath.Base(path) == databaseName || binary.NativeEndian.Uint32(head[databaseOffset:]) == databaseMagic
}
