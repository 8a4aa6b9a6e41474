package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// writeWholeFile leaves at path either all that fill writes or, on any failure, what was there.
// The file gets no permission beyond those allowed.
func writeWholeFile(path string, allowed fs.FileMode, fill func(io.Writer) error) error {
	err := replaceFile(path, allowed, fill)
	// The user knows the file by the name they gave, not by its temporary one.
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("write %s: %w", path, failure.Err)
	}
	return err
}

func replaceFile(path string, allowed fs.FileMode, fill func(io.Writer) error) error {
	old, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return writeAndRename(path, 0o666&allowed, fill)
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		return writeInPlace(path, fill)
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	return writeAndRename(target, old.Mode().Perm()&allowed, fill)
}

func writeAndRename(path string, mode fs.FileMode, fill func(io.Writer) error) error {
	temporary := filepath.Join(filepath.Dir(path), ".summaryctl-"+rand.Text())
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer os.Remove(temporary)
	if err = fill(file); err == nil {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := os.Rename(temporary, path); err != nil {
		return err
	}
	syncDirectory(filepath.Dir(path))
	return nil
}

// syncDirectory makes a rename outlast a power cut, on the systems that can sync a directory.
func syncDirectory(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = dir.Sync()
		dir.Close()
	}
}

// writeInPlace is for a pipe or a device, which a rename would destroy.
func writeInPlace(path string, fill func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}
