// Package records reads and writes the framing that snapshots and backups share: a magic number, a
// version, protobuf messages each after its length, and a checksum of it all.
package records

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/summaryd/summaryd/service/internal/fault"
)

// These bound a record. Decoding can take many times its size, so only one that may hold a sketch is large.
const (
	// Small is enough for a million runs of an origin.
	Small = 16 << 20
	// Large is above the largest sketch that any spec allows.
	Large = 512 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Format is one use of the framing.
type Format struct {
	Magic string
	// Version is the one that is written. Earlier ones are read too.
	Version byte
	// Name is what messages call a file of the format, and Command is what makes one.
	Name, Command string
}

// Writer writes one file.
type Writer struct {
	out      io.Writer
	checksum hash.Hash32
}

// NewWriter starts a file.
func (f Format) NewWriter(out io.Writer) (*Writer, error) {
	checksum := crc32.New(castagnoli)
	w := &Writer{io.MultiWriter(out, checksum), checksum}
	_, err := w.out.Write(append([]byte(f.Magic), f.Version))
	return w, err
}

// Write adds a record.
func (w *Writer) Write(record proto.Message) error {
	_, err := protodelim.MarshalTo(w.out, record)
	return err
}

// Finish ends the file.
func (w *Writer) Finish() error {
	_, err := w.out.Write(w.checksum.Sum(nil))
	return err
}

// Reader reads the records of one file. Its errors are those of its input, or say that the file is damaged.
type Reader struct {
	// Version is the file's.
	Version byte
	format  Format
	in      source
	record  bytes.Buffer
}

// NewReader checks the start of a file.
func (f Format) NewReader(in io.Reader) (*Reader, error) {
	r := &Reader{format: f, in: source{buffered: bufio.NewReader(in), checksum: crc32.New(castagnoli)}}
	start := make([]byte, len(f.Magic)+1)
	n, err := io.ReadFull(&r.in, start)
	known := min(n, len(f.Magic))
	r.Version = start[len(f.Magic)]
	switch {
	case r.in.failed != nil:
		return nil, err
	case n == 0 || string(start[:known]) != f.Magic[:known]:
		return nil, fault.New(fault.InvalidSnapshot, "this is not a %s; make one with %s", f.Name, f.Command)
	case err != nil:
		return nil, r.Damaged(err)
	case r.Version == 0 || r.Version > f.Version:
		return nil, fault.New(fault.InvalidSnapshot,
			"the %s has format version %d, and this summaryd reads up to version %d; upgrade summaryd", f.Name, r.Version, f.Version)
	}
	return r, nil
}

// Damaged returns the error for something that is wrong with what has been read so far.
func (r *Reader) Damaged(cause error) error {
	f := r.format
	switch {
	case cause == nil:
		return nil
	case r.in.failed != nil:
		return r.in.failed
	case errors.Is(cause, io.EOF), errors.Is(cause, io.ErrUnexpectedEOF):
		return fault.New(fault.InvalidSnapshot, "the %s is cut short or damaged: it ends after %d bytes; make another with %s",
			f.Name, r.in.offset, f.Command)
	default:
		return fault.New(fault.InvalidSnapshot, "the %s is damaged before byte %d: %w; make another with %s",
			f.Name, r.in.offset, cause, f.Command)
	}
}

// Next reads a record of at most limit bytes. Memory follows the bytes that come, not the length that is claimed.
func (r *Reader) Next(record proto.Message, limit uint64) error {
	length, err := binary.ReadUvarint(&r.in)
	if err != nil {
		return r.Damaged(err)
	}
	if length > limit {
		return r.Damaged(fmt.Errorf("a record claims %d bytes, over the limit of %d MiB", length, limit>>20))
	}
	r.record.Reset()
	if _, err := io.CopyN(&r.record, &r.in, int64(length)); err != nil {
		return r.Damaged(err)
	}
	return r.Damaged(proto.Unmarshal(r.record.Bytes(), record))
}

// Finish checks the end of the file.
func (r *Reader) Finish() error {
	computed := r.in.checksum.Sum32()
	var stored uint32
	if err := binary.Read(&r.in, binary.BigEndian, &stored); err != nil {
		return r.Damaged(err)
	}
	if stored != computed {
		return r.Damaged(errors.New("its checksum is wrong"))
	}
	if _, err := r.in.ReadByte(); !errors.Is(err, io.EOF) {
		return r.Damaged(errors.New("bytes follow its end"))
	}
	return nil
}

// source counts and sums the bytes that are read through it.
type source struct {
	buffered *bufio.Reader
	checksum hash.Hash32
	offset   int64
	failed   error
	one      [1]byte
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.buffered.Read(p)
	_, _ = s.checksum.Write(p[:n])
	s.offset += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		s.failed = err
	}
	return n, err
}

func (s *source) ReadByte() (byte, error) {
	_, err := io.ReadFull(s, s.one[:])
	return s.one[0], err
}
