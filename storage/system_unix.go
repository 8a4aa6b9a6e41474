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
