package storage

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func syncData(file *os.File) error {
	return os.NewSyscallError("fdatasync", uninterrupted(func() error { return syscall.Fdatasync(int(file.Fd())) }))
}

// allocate gives disk blocks to a file from one offset to another, which may lie past its size.
func allocate(file *os.File, from, size, to int64) error {
	err := uninterrupted(func() error { return syscall.Fallocate(int(file.Fd()), 0, from, to-from) })
	if errors.Is(err, errors.ErrUnsupported) {
		return writeZeros(file, size, to)
	}
	return os.NewSyscallError("fallocate", err)
}

func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

// release takes the pages of a memory map out of the process's resident memory. The system still caches them.
func release(mapped []byte) { _ = syscall.Madvise(mapped, syscall.MADV_DONTNEED) }

// uncache drops a file from the system's cache, which may hold it in units that are far larger than a
// small record, and would count one as written whole.
func uncache(path string) {
	if file, err := os.Open(path); err == nil {
		_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) // It is only advice.
		_ = file.Close()
	}
}
