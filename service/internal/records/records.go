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
	// Version is the one that is written. Earlier ones only lack some fields and records.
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

// Read checks the start of a file, lets body read its records, and checks its end. Any error of
// body's is taken for damage, unless it came through Stop.
func (f Format) Read(in io.Reader, body func(*Reader) error) error {
	r := &Reader{in: source{buffered: bufio.NewReader(in), checksum: crc32.New(castagnoli)}}
	err := r.readMagic(f)
	if err == nil {
		err = body(r)
	}
	if err == nil {
		err = r.readChecksum()
	}
	switch {
	case err == nil:
		return nil
	case r.in.stopped != nil:
		return r.in.stopped
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fault.New(fault.InvalidSnapshot, "the %s is cut short or damaged: it ends after %d bytes; make another with %s",
			f.Name, r.in.offset, f.Command)
	default:
		return fault.New(fault.InvalidSnapshot, "the %s is damaged before byte %d: %w; make another with %s",
			f.Name, r.in.offset, err, f.Command)
	}
}

// Reader reads the records of one file.
type Reader struct {
	in     source
	record bytes.Buffer
}

// Next reads a record of at most limit bytes. Memory follows the bytes that come, not the length that is claimed.
func (r *Reader) Next(record proto.Message, limit uint64) error {
	length, err := binary.ReadUvarint(&r.in)
	if err != nil {
		return err
	}
	if length > limit {
		return fmt.Errorf("a record claims %d bytes, over the limit of %d MiB", length, limit>>20)
	}
	r.record.Reset()
	if _, err := io.CopyN(&r.record, &r.in, int64(length)); err != nil {
		return err
	}
	return proto.Unmarshal(r.record.Bytes(), record)
}

// Stop marks an error as a failure that is not damage, and returns it.
func (r *Reader) Stop(err error) error {
	r.in.stopped = err
	return err
}

func (r *Reader) readMagic(f Format) error {
	start := make([]byte, len(f.Magic)+1)
	n, err := io.ReadFull(&r.in, start)
	switch known := min(n, len(f.Magic)); {
	case r.in.stopped != nil:
		return err
	case n == 0 || string(start[:known]) != f.Magic[:known]:
		return r.Stop(fault.New(fault.InvalidSnapshot, "this is not a %s; make one with %s", f.Name, f.Command))
	case err == nil && (start[known] == 0 || start[known] > f.Version):
		return r.Stop(fault.New(fault.InvalidSnapshot,
			"the %s has format version %d, and this summaryd reads up to version %d; upgrade summaryd", f.Name, start[known], f.Version))
	}
	return err
}

func (r *Reader) readChecksum() error {
	computed := r.in.checksum.Sum32()
	var stored uint32
	if err := binary.Read(&r.in, binary.BigEndian, &stored); err != nil {
		return err
	}
	if stored != computed {
		return errors.New("its checksum is wrong")
	}
	if _, err := r.in.ReadByte(); !errors.Is(err, io.EOF) {
		return errors.New("bytes follow its end")
	}
	return nil
}

// source counts and sums the bytes that are read through it.
type source struct {
	buffered *bufio.Reader
	checksum hash.Hash32
	offset   int64
	stopped  error
	one      [1]byte
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.buffered.Read(p)
	_, _ = s.checksum.Write(p[:n])
	s.offset += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		s.stopped = err
	}
	return n, err
}

func (s *source) ReadByte() (byte, error) {
	_, err := io.ReadFull(s, s.one[:])
	return s.one[0], err
}
