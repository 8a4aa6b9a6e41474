package storage

import (
	"math"
	"os"
)

// initialMapSize is 0 because on Windows it would size the file itself.
const initialMapSize = 0

// abandon releases a file that may still be open.
func abandon(file *os.File) { _ = file.Close() }

// syncDirectory does nothing: Windows cannot sync a directory.
func syncDirectory(string) error { return nil }

// replace puts a file in the place of an open one. Windows refuses that while any process has it open,
// which stands in for the lock.
func replace(old *DB, with string) error {
	if err := old.Close(); err != nil {
		return err
	}
	return os.Rename(with, old.file.Name())
}

func fileSizeLimit() int64 { return math.MaxInt64 }
