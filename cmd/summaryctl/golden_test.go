package main

import (
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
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
			return unpackDataFile(filepath.Join(folder, "summaryd.db.gz"), filepath.Join(env.WorkDir, "killed"))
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
