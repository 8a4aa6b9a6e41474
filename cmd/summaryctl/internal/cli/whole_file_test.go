//go:build unix

package cli

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func writeThen(failure error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, "new")
		return errors.Join(err, failure)
	}
}

func checkFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want || err != nil {
		t.Errorf("%s holds %q, %v; want %q", path, got, err, want)
	}
}

func TestFailedWriteLeavesWhatWasThere(t *testing.T) {
	dir, cut := t.TempDir(), errors.New("cut off")
	old := filepath.Join(dir, "old")
	if err := os.WriteFile(old, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{old, filepath.Join(dir, "missing")} {
		if err := writeWholeFile(path, 0o666, writeThen(cut)); !errors.Is(err, cut) {
			t.Errorf("%s: got %v, want %v", path, err, cut)
		}
	}
	checkFile(t, old, "old")
	if entries, err := os.ReadDir(dir); len(entries) != 1 || err != nil {
		t.Errorf("the directory holds %v, %v; want only the old file", entries, err)
	}
}

func TestWriteKeepsLinkAndPrivacy(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	if err := errors.Join(os.WriteFile(target, []byte("old"), 0o600), os.Symlink(target, link), writeWholeFile(link, 0o666, writeThen(nil))); err != nil {
		t.Fatal(err)
	}
	checkFile(t, target, "new")
	if info, err := os.Stat(target); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v; want mode 0600", info, err)
	}
}

func TestWriteGoesThroughPipe(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	written := make(chan error)
	go func() { written <- writeWholeFile(pipe, 0o666, writeThen(nil)) }()
	checkFile(t, pipe, "new")
	if err := <-written; err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(pipe); err != nil || info.Mode().Type() != fs.ModeNamedPipe {
		t.Errorf("the pipe is now %v, %v", info, err)
	}
}
