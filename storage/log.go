package storage

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
)

const (
	bufferSize = 256 << 10
	// cachePage is the unit in which the system caches a file.
	cachePage     = 4096
	maxRecordSize = 1 << 30
)

// A Log is a sequence of records, numbered from 0, in the segment files of a directory. Its methods may
// be called concurrently. It takes no lock: hold the directory's data file open while it is in use.
//
// Records go to space that is allocated already. Small ones, and all in a recycled file, overwrite
// what was written before, so that a sync has no metadata to write.
type Log struct {
	dir  string
	next atomic.Uint64
	// sync is a field so that a test can make it fail.
	sync func(*os.File) error

	appending sync.Mutex
	// These are guarded by appending.
	file   *os.File // of the tail, from its first write on
	tail   segment  // the last one
	offset int64    // of its next frame
	buffer *bufio.Writer
	failed error // what every later Append returns

	pool pool
}

// ScanLog calls fn for each record from a number on, as OpenLog does, but changes nothing.
func ScanLog(dir string, from uint64, fn func(record []byte) error) error {
	segments, _, err := listSegments(dir)
	if err == nil {
		_, err = readLog(segments, from, fn)
	}
	if err != nil {
		return fmt.Errorf("read the log in %s: %w", dir, err)
	}
	return nil
}

// OpenLog calls replay for each record from a number on, which is valid only during the call. A torn last
// record is dropped. Damage before it, or a missing segment, is ErrDamaged, and no segment is ErrNoLog.
func OpenLog(dir string, from uint64, replay func(record []byte) error) (*Log, error) {
	l, err := openLog(dir, from, replay)
	if err != nil {
		return nil, fmt.Errorf("open the log in %s: %w", dir, err)
	}
	return l, nil
}

func openLog(dir string, from uint64, replay func(record []byte) error) (*Log, error) {
	segments, spares, err := listSegments(dir)
	if err != nil {
		return nil, err
	}
	// A killed process may have left a record that is not on disk. What replay makes of it must not get there first.
	if len(segments) > 0 {
		if err := errors.Join(syncFile(segments[len(segments)-1].path), syncDirectory(dir)); err != nil {
			return nil, err
		}
	}
	end, err := readLog(segments, from, replay)
	if err != nil {
		return nil, err
	}
	l := &Log{dir: dir, sync: syncData, tail: segments[len(segments)-1], offset: end.offset, buffer: bufio.NewWriterSize(nil, bufferSize)}
	l.next.Store(end.number)
	l.pool = pool{dir: dir, segments: segments, spares: spares}
	l.Trim(from)
	uncache(l.tail.path) // Reading ahead has cached it in large units.
	return l, nil
}

// CreateLog makes an empty log whose next record has the given number, in place of any other.
func CreateLog(dir string, from uint64) (*Log, error) {
	err := removeSegments(dir)
	if err == nil {
		// An empty file is a whole segment, so this works on a disk with no free block.
		_, err = createSegment(newSegment(dir, from, 0).path, minSegmentSize, true, new(atomic.Bool))
	}
	if err != nil {
		return nil, fmt.Errorf("create the log in %s: %w", dir, err)
	}
	return OpenLog(dir, from, func([]byte) error { return nil })
}

// Next returns the number that the next record will have.
func (l *Log) Next() uint64 { return l.next.Load() }

// Append adds one record, the concatenation of the parts, and returns once it is on disk. After
// ErrUncertain the disk may hold it or not, and every later call fails. After any other error, the
// log holds what it held before.
func (l *Log) Append(parts ...[]byte) error {
	l.appending.Lock()
	defer l.appending.Unlock()
	if err := l.append(parts); err != nil {
		return fmt.Errorf("append to the log in %s: %w", l.dir, err)
	}
	return nil
}

func (l *Log) append(parts [][]byte) error {
	if l.failed != nil {
		return l.failed
	}
	var length int64
	for _, part := range parts {
		length += int64(len(part))
	}
	if length > maxRecordSize {
		return fmt.Errorf("a record of %d bytes is over the limit of %d", length, maxRecordSize)
	}
	size := frameSize(length)
	usual := (l.offset + size) / int64(l.Next()-l.tail.first+1)
	if l.offset+size+frameHeaderSize > l.tail.size {
		l.rotate() // If it cannot, the tail grows.
	}
	if l.offset+size > l.tail.size/2 {
		l.pool.prepare(size, usual)
	}
	err := l.write(parts, length)
	if err != nil && l.failed == nil {
		// The disk is full, or the file at its limit. A spare may have room.
		l.pool.prepare(size, usual)
		l.pool.preparer.Wait()
		if l.rotate() {
			err = l.write(parts, length)
		}
	}
	if err != nil {
		return cmp.Or(l.failed, err)
	}
	if err := l.sync(l.file); err != nil {
		return l.fail(err)
	}
	l.offset += size
	l.next.Add(1)
	return nil
}

// fail stops the log. A second sync would prove nothing: the system may have dropped the pages that it failed to write.
func (l *Log) fail(err error) error {
	l.failed = fmt.Errorf("%w: %w", ErrUncertain, err)
	return l.failed
}

// write puts the header last, so that a failure leaves no frame.
func (l *Log) write(parts [][]byte, length int64) error {
	if l.failed != nil {
		return l.failed
	}
	if l.file == nil {
		file, err := os.OpenFile(l.tail.path, os.O_RDWR, 0)
		if err != nil {
			return err
		}
		l.file = file
	}
	// Zeros fill the header's place and the last page, which the system would else have to read first.
	end := l.offset + frameHeaderSize + length
	padding := max(min(roundUp(end, cachePage), l.tail.size)-end, 0)
	l.buffer.Reset(io.NewOffsetWriter(l.file, l.offset))
	_, _ = l.buffer.Write(zeros[:frameHeaderSize]) // Flush returns the error.
	for _, part := range parts {
		_, _ = l.buffer.Write(part)
	}
	_, _ = l.buffer.Write(zeros[:padding])
	err := l.buffer.Flush()
	if err == nil {
		header := newFrameHeader(l.tail.salt, l.Next(), uint32(length), parts...)
		_, err = l.file.WriteAt(header[:], l.offset)
	}
	if end > l.tail.size {
		if err != nil {
			_ = l.file.Truncate(l.tail.size) // It only gives the space back.
		} else {
			l.tail.size = end
			l.pool.resizeTail(end)
		}
	}
	return err
}

// rotate goes on in a recycled file, and reports whether there was one.
func (l *Log) rotate() bool {
	if l.offset == 0 {
		return false
	}
	spare, found := l.pool.take(l.Next())
	if !found {
		return false
	}
	if l.file != nil {
		_ = l.file.Close() // Its records are synced, and Windows renames no open file.
		l.file = nil
	}
	fresh := newSegment(l.dir, l.Next(), spare.size)
	if os.Rename(spare.path, fresh.path) != nil {
		return false
	}
	if err := syncDirectory(l.dir); err != nil {
		_ = l.fail(err)
		return false
	}
	if spare.path != l.tail.path && l.tail.seal(position{offset: l.offset, number: fresh.first}) == nil {
		l.pool.resizeTail(max(l.tail.size, l.offset+frameHeaderSize))
	}
	l.pool.push(fresh, spare)
	l.tail, l.offset = fresh, 0
	return true
}

// Trim frees the records before a number. Files that it fails to free are tried again by OpenLog.
func (l *Log) Trim(before uint64) { l.pool.trim(min(before, l.Next())) }

// Close waits for running calls, and closes the log.
func (l *Log) Close() error {
	l.appending.Lock()
	defer l.appending.Unlock()
	l.pool.close()
	l.failed = cmp.Or(l.failed, fs.ErrClosed)
	file := l.file
	if file == nil {
		return nil
	}
	l.file = nil
	return file.Close()
}

// Remove closes the log and deletes its files.
func (l *Log) Remove() error {
	if err := errors.Join(l.Close(), removeSegments(l.dir)); err != nil {
		return fmt.Errorf("remove the log in %s: %w", l.dir, err)
	}
	return nil
}

func syncFile(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
