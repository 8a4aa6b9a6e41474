package storage

import (
	"errors"
	"os"
	"syscall"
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
