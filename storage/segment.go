package storage

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
)

// A segment's name gives the number of its first record, and a random salt. It holds frames, each at
// the start of a sector, so that a bad sector harms only one:
//
//	8 bytes  the salt, which tells a frame from what the file held before it was recycled
//	8 bytes  the record's number
//	4 bytes  the record's length, or sealLength in a last frame that says that another segment follows
//	4 bytes  the CRC-32C of the 20 bytes above and the record
//	         the record
const (
	segmentName = "summaryd-%016x-%016x.wal"
	spareName   = "summaryd-%016x.spare"

	sectorSize      = 512
	frameHeaderSize = 24
	sealLength      = math.MaxUint32
)

// IsLogFile reports whether a file's name is that of a segment, or of a spare that may become one.
func IsLogFile(name string) bool {
	var first, salt uint64
	return scanName(name, segmentName, &first, &salt) || scanName(name, spareName, &salt)
}

type frameHeader [frameHeaderSize]byte

func newFrameHeader(salt, number uint64, length uint32, parts ...[]byte) (h frameHeader) {
	binary.BigEndian.PutUint64(h[0:], salt)
	binary.BigEndian.PutUint64(h[8:], number)
	binary.BigEndian.PutUint32(h[16:], length)
	sum := crc32.Checksum(h[:20], castagnoli)
	for _, part := range parts {
		sum = crc32.Update(sum, castagnoli, part)
	}
	binary.BigEndian.PutUint32(h[20:], sum)
	return h
}

func (h *frameHeader) salt() uint64   { return binary.BigEndian.Uint64(h[0:]) }
func (h *frameHeader) number() uint64 { return binary.BigEndian.Uint64(h[8:]) }
func (h *frameHeader) length() int64  { return int64(binary.BigEndian.Uint32(h[16:])) }

func frameSize(length int64) int64 { return roundUp(frameHeaderSize+length, sectorSize) }

func roundUp(size, unit int64) int64 { return (size + unit - 1) / unit * unit }

// A segment is a file of the log. A spare one has only a path and a size.
type segment struct {
	path        string
	size        int64
	first, salt uint64
}

func newSegment(dir string, first uint64, size int64) segment {
	salt := rand.Uint64()
	return segment{path: filepath.Join(dir, fmt.Sprintf(segmentName, first, salt)), size: size, first: first, salt: salt}
}

func newSparePath(dir string) string {
	return filepath.Join(dir, fmt.Sprintf(spareName, rand.Uint64()))
}

// listSegments returns the segments in order, and the spares.
func listSegments(dir string) (segments, spares []segment, _ error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		s := segment{path: filepath.Join(dir, entry.Name())}
		var list *[]segment
		switch {
		case scanName(entry.Name(), segmentName, &s.first, &s.salt):
			list = &segments
		case scanName(entry.Name(), spareName, &s.salt):
			list = &spares
		default:
			continue
		}
		info, err := os.Stat(s.path)
		if err != nil {
			return nil, nil, err
		}
		s.size = info.Size()
		*list = append(*list, s)
	}
	return segments, spares, nil
}

// scanName reports whether a name has a format, with nothing after it.
func scanName(name, format string, numbers ...any) bool {
	_, err := fmt.Sscanf(name+"/", format+"/", numbers...)
	return err == nil
}

// removeSegments goes from the oldest to the newest, so that a kill leaves a whole log or none.
func removeSegments(dir string) error {
	segments, spares, err := listSegments(dir)
	for _, s := range slices.Concat(spares, segments) {
		if err := os.Remove(s.path); err != nil {
			return err
		}
	}
	return cmp.Or(err, syncDirectory(dir))
}

// A position is the place of a segment's next frame, and the number of its record.
type position struct {
	offset int64
	number uint64
}

// seal says that another segment follows. That only shows the loss of the other, so the log is whole
// without it, and it is not synced.
func (s segment) seal(end position) error {
	file, err := os.OpenFile(s.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	header := newFrameHeader(s.salt, end.number, sealLength)
	_, err = file.WriteAt(header[:], end.offset)
	return errors.Join(err, file.Close())
}

// scan calls fn for each record from a number on, and returns where they end and whether a seal is there.
func (s segment) scan(from uint64, fn func(record []byte) error) (end position, sealed bool, _ error) {
	file, err := os.Open(s.path)
	if err != nil {
		return end, false, err
	}
	defer file.Close()
	reader := bufio.NewReaderSize(file, bufferSize)
	var record []byte
	for end.number = s.first; end.offset+frameHeaderSize <= s.size; end.number++ {
		var h frameHeader
		if _, err := io.ReadFull(reader, h[:]); err != nil {
			return end, false, err
		}
		if h == newFrameHeader(s.salt, end.number, sealLength) {
			return end, true, nil
		}
		if h.salt() != s.salt || end.offset+frameHeaderSize+h.length() > s.size {
			break
		}
		record = slices.Grow(record[:0], int(h.length()))[:h.length()]
		if _, err := io.ReadFull(reader, record); err != nil {
			return end, false, err
		}
		if h != newFrameHeader(s.salt, end.number, uint32(len(record)), record) {
			break
		}
		if end.number >= from {
			if err := fn(record); err != nil {
				return end, false, err
			}
		}
		size := frameSize(h.length())
		if _, err := reader.Discard(int(size - frameHeaderSize - h.length())); err != nil && !errors.Is(err, io.EOF) {
			return end, false, err
		}
		end.offset += size
	}
	return end, false, s.verifyEnd(file, end)
}

// verifyEnd tells a torn end from damage. A record is written only once all before it are on disk,
// so a later frame proves that the one at the end was whole.
func (s segment) verifyEnd(file *os.File, end position) error {
	reader := bufio.NewReaderSize(io.NewSectionReader(file, end.offset, math.MaxInt64-end.offset), bufferSize)
	var sector [sectorSize]byte
	for offset := end.offset; offset+frameHeaderSize <= s.size; offset += sectorSize {
		if _, err := io.ReadAtLeast(reader, sector[:], int(min(sectorSize, s.size-offset))); err != nil {
			return err
		}
		if h := frameHeader(sector[:]); offset > end.offset && h.salt() == s.salt && h.number() > end.number {
			return damaged("record %d, at byte %d of %s, does not match its checksum", end.number, end.offset, filepath.Base(s.path))
		}
	}
	return nil
}

// readLog calls fn for the records from a number on, and returns the end of the last segment.
func readLog(segments []segment, from uint64, fn func(record []byte) error) (end position, err error) {
	if len(segments) == 0 {
		return end, ErrNoLog
	}
	segments = segments[countBefore(segments, from):]
	end.number = min(from, segments[0].first)
	var sealed bool
	for _, s := range segments {
		if s.first != end.number {
			return end, damaged("record %d is missing or corrupt, before %s", end.number, filepath.Base(s.path))
		}
		end, sealed, err = s.scan(from, fn)
		if err != nil {
			return end, err
		}
	}
	if sealed || end.number < from {
		return end, damaged("the segment with record %d is missing", end.number)
	}
	return end, nil
}

// countBefore returns how many segments, short of the last, hold only records before a number.
func countBefore(segments []segment, number uint64) (count int) {
	for count+1 < len(segments) && segments[count+1].first <= number {
		count++
	}
	return count
}
