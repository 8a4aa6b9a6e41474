//go:build unix

package storage

import (
	"math"
	"os"
	"syscall"
)

// initialMapSize costs only address space. Until the file outgrows it, no write waits for a scan.
const initialMapSize = min(8<<30, math.MaxInt/8)

// abandon releases a file that may still be open. Closing is not enough: a memory map keeps the lock.
func abandon(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	_ = file.Close()
}

// syncDirectory makes the name of a new file as durable as its contents.
func syncDirectory(path string) error {
	directory, err := os.Open(path)
	if err != nil {
		return err
	}
	defer directory.Close()
	return directory.Sync()
}

// replace puts a file in the place of an open one, with the same owner. The old one stays locked.
func replace(old *DB, with string) error {
	info, err := old.file.Stat()
	if err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && int(owner.Uid) != os.Geteuid() {
		if err := os.Chown(with, int(owner.Uid), int(owner.Gid)); err != nil {
			return err
		}
	}
	return os.Rename(with, old.file.Name())
}

// fileSizeLimit returns the offset from which the process may write to no file.
func fileSizeLimit() int64 {
	limit := syscall.Rlimit{Cur: math.MaxInt64}
	_ = syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit) // It fails only for an unknown resource.
	return int64(min(limit.Cur, math.MaxInt64))
}
