package load

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/zeebo/xxh3"
)

// stat is what the file system says of a file. It is stored and travels in snapshots, so it holds
// hashes of paths, not their text. It is zero for a pipe.
type stat struct {
	// Inode names the file itself, under whatever path. It is 0 where the system does not tell.
	Inode     uint64
	Path, Dir uint64
	Size      int64
	// Modified and Born are Unix nanoseconds. Born is 0 where the system does not tell.
	Modified, Born int64
	Packed         bool
}

// diskFile is a regular file.
type diskFile struct {
	// name is for messages, and path is absolute.
	name, path string
	// generated is set for a file such as those in /proc, of which each read is a new sample.
	generated bool
	stat
}

var packSuffix = regexp.MustCompile(`(?i)\.(gz|zstd?)$`)

// statFile describes the regular file of the given name.
func statFile(name string) (*diskFile, error) {
	opened, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return statOpened(opened)
}

func statOpened(opened *os.File) (*diskFile, error) {
	path, err := filepath.Abs(opened.Name())
	if err != nil {
		return nil, err
	}
	info, err := opened.Stat()
	if err != nil {
		return nil, err
	}
	id := identify(opened, info)
	return &diskFile{opened.Name(), path, id.generated, stat{
		Inode: id.hash(), Path: hashPath(path), Dir: hashPath(filepath.Dir(path)),
		Size: info.Size(), Modified: info.ModTime().UnixNano(), Born: id.born, Packed: packSuffix.MatchString(path),
	}}, nil
}

func hashPath(path string) uint64 { return xxh3.HashString(path) }

// systemID is a system's own name for a file.
type systemID struct {
	device, inode uint64
	born          int64
	generated     bool
}

// hash prefers the time of birth to the device: an inode's number is used again after a delete, and
// a device's may change at a reboot.
func (id systemID) hash() uint64 {
	switch {
	case id.inode == 0:
		return 0
	case id.born != 0:
		return hashNumbers(id.inode, uint64(id.born))
	default:
		return hashNumbers(id.inode, id.device)
	}
}

func hashNumbers(numbers ...uint64) uint64 {
	var text []byte
	for _, number := range numbers {
		text = binary.LittleEndian.AppendUint64(text, number)
	}
	return xxh3.Hash(text)
}

func (s stat) sameInode(other stat) bool { return s.Inode != 0 && s.Inode == other.Inode }

// untouchedSince reports whether a file has not been written since it was as the other describes.
func (s stat) untouchedSince(other stat) bool {
	return s.Size == other.Size && s.Modified == other.Modified
}

// keepsTimeOf allows for the tools that copy a time only to the second.
func (s stat) keepsTimeOf(other stat) bool {
	return s.Modified == other.Modified || s.Modified == other.Modified-other.Modified%int64(time.Second)
}

// mayComeFrom reports whether a file is recent enough to be the other, moved, copied or packed.
func (s stat) mayComeFrom(other stat) bool {
	return s.Modified > other.Modified || s.keepsTimeOf(other)
}

// written returns when the file's text arrived, which a copy that keeps its time shows only by its birth.
func (s stat) written() int64 { return max(s.Modified, s.Born) }
