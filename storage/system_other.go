//go:build !linux

package storage

import "os"

func syncData(file *os.File) error { return file.Sync() }

// allocate extends a file from its size with real disk blocks.
func allocate(file *os.File, _, size, to int64) error { return writeZeros(file, size, to) }

// release leaves the pages of a memory map to the system.
func release([]byte) {}

// uncache leaves the cache of a file to the system.
func uncache(string) {}
