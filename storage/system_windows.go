package storage

import "os"

// initialMapSize is 0 because on Windows it would size the file itself.
const initialMapSize = 0

// abandon releases a file that may still be open.
func abandon(file *os.File) { _ = file.Close() }

// syncDirectory does nothing: Windows cannot sync a directory.
func syncDirectory(string) error { return nil }
