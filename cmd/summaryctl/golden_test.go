package main

import (
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/summaryd/summaryd/internal/servertest"
)

// TestWhatEachReleaseLoadedResumes runs each testdata/golden/NAME.txtar on a copy of the folder NAME,
// which holds what one release's commands stored, and is never changed.
func TestWhatEachReleaseLoadedResumes(t *testing.T) {
	const root = "testdata/golden"
	testscript.Run(t, testscript.Params{
		Dir:                 root,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			folder := filepath.Join(root, filepath.Base(env.T().(testing.TB).Name()))
			if err := os.CopyFS(env.WorkDir, os.DirFS(folder)); err != nil {
				return err
			}
			killed := filepath.Join(env.WorkDir, "killed")
			packed, err := zip.OpenReader(filepath.Join(folder, "killed.zip"))
			if errors.Is(err, os.ErrNotExist) { // The first release had one file.
				return unpackDataFile(filepath.Join(folder, "summaryd.db.gz"), killed)
			}
			if err != nil {
				return err
			}
			return errors.Join(os.CopyFS(killed, packed), packed.Close())
		},
	})
}

func unpackDataFile(path, dir string) error {
	packed, err := os.Open(path)
	if err != nil {
		return err
	}
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		return err
	}
	data, err := io.ReadAll(unpacked)
	if err := errors.Join(err, os.Mkdir(dir, 0o700)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "summaryd.db"), data, 0o600)
}

// TestAFirstReleaseSummaryTakesRollups alters one whose minutes are decades older than the new retention.
func TestAFirstReleaseSummaryTakesRollups(t *testing.T) {
	t.Parallel()
	dir, none := filepath.Join(t.TempDir(), "data"), new(servertest.Server)
	mustDo(t, unpackDataFile("../../service/testdata/golden/2026-12/summaryd.db.gz", dir))
	minutes := func() string {
		return words(t, none, "--data %s series outlier --by size --metric count,sum --interval 1m --to 2000-01-02 --json", dir)
	}
	before := minutes()
	words(t, none, "--data %s alter outlier --retain 14d --rollup 1h:90d --rollup 1d", dir)
	feed(t, none, "1\n2\n", "outlier", "--data", dir, "--set", "size=s", "--set", "ö=o")
	words(t, none, "compact --data %s", dir)
	words(t, none, "check --data %s", dir)
	if got := queryResult(t, none, "outlier", "--data", dir).GetCount(); got != 702 {
		t.Errorf("it has %d rows, want the 700 old ones and 2 new", got)
	}
	if diff := cmp.Diff(before, minutes()); diff != "" {
		t.Errorf("the old minutes (-before +after):\n%s", diff)
	}
}
