package storage

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// Segments grow with the log, so that a small one costs little.
	minSegmentSize = 64 << 10
	maxSegmentSize = 8 << 20
	maxSpares      = 4
	// zeroStep is what a new segment writes between syncs, and so what an append may have to queue behind.
	zeroStep = 1 << 20
	// From largeFrame on, zeroing the space of a frame costs more than it saves its sync.
	largeFrame = 32 << 10
)

// A pool has the files of a log: segments, and spares that are ready to become segments.
type pool struct {
	dir      string
	preparer sync.WaitGroup
	trimming sync.Mutex
	closed   atomic.Bool

	// lock is never held during a system call. It guards the rest.
	lock      sync.Mutex
	segments  []segment
	spares    []segment
	trimmed   uint64
	preparing bool
}

func bySize(a, b segment) int { return cmp.Compare(a.size, b.size) }

func totalSize(segments []segment) (total int64) {
	for _, s := range segments {
		total += s.size
	}
	return total
}

func (p *pool) resizeTail(size int64) {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.segments[len(p.segments)-1].size = size
}

// take returns the largest spare. With none, it returns the last segment if all its records, which
// end before next, are trimmed: a full disk may leave nothing else.
func (p *pool) take(next uint64) (_ segment, found bool) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if len(p.spares) == 0 {
		return p.segments[len(p.segments)-1], p.trimmed == next
	}
	slices.SortFunc(p.spares, bySize)
	spare := p.spares[len(p.spares)-1]
	p.spares = p.spares[:len(p.spares)-1]
	return spare, true
}

// push adds the segment that was made of what take returned.
func (p *pool) push(fresh, taken segment) {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.segments = append(slices.DeleteFunc(p.segments, func(s segment) bool { return s.path == taken.path }), fresh)
}

// prepare starts to make a spare, unless there is one. frame is the size of the frame being appended,
// and usual that of those before it.
func (p *pool) prepare(frame, usual int64) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if p.preparing || len(p.spares) > 0 {
		return
	}
	p.preparing = true
	size := min(roundUp(2*(totalSize(p.segments)+frame), minSegmentSize), maxSegmentSize)
	p.preparer.Go(func() {
		path := newSparePath(p.dir)
		size, err := createSegment(path, size, usual < largeFrame, &p.closed)
		if err != nil || size == 0 {
			_ = os.Remove(path) // An append that needs the room will meet the same error.
		}
		p.lock.Lock()
		defer p.lock.Unlock()
		p.preparing = false
		if err == nil && size > 0 {
			p.spares = append(p.spares, segment{path: path, size: size})
		}
	})
}

// createSegment makes a file of up to size zeros, as many as fit, and returns their number. Unless they
// are to be written, it only allocates them.
func createSegment(path string, size int64, write bool, stop *atomic.Bool) (written int64, _ error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, err
	}
	if !write && allocate(file, 0, 0, size) == nil {
		written, err = size, syncData(file)
	}
	for full := false; err == nil && !full && written < size && !stop.Load(); written += zeroStep {
		full = writeZeros(file, written, min(size, written+zeroStep)) != nil
		err = syncData(file)
	}
	info, statErr := file.Stat()
	if err := errors.Join(err, statErr, file.Close()); err != nil {
		return 0, err
	}
	return info.Size(), nil
}

var zeros [cachePage]byte

// writeZeros writes a page at a time: Linux may cache a larger write as one unit, which a small
// record would then dirty whole.
func writeZeros(file *os.File, from, to int64) error {
	for ; from < to; from += int64(len(zeros)) {
		if _, err := file.WriteAt(zeros[:min(to-from, int64(len(zeros)))], from); err != nil {
			return err
		}
	}
	return nil
}

// trim makes spares of the segments that end before a number, and keeps only the largest spares.
func (p *pool) trim(before uint64) {
	p.trimming.Lock()
	defer p.trimming.Unlock()
	if p.closed.Load() {
		return
	}
	var spares []segment
	for _, s := range p.cut(before) {
		spare := segment{path: newSparePath(p.dir), size: s.size}
		if os.Rename(s.path, spare.path) != nil {
			continue
		}
		if spare.size > maxSegmentSize && os.Truncate(spare.path, maxSegmentSize) == nil {
			spare.size = maxSegmentSize
		}
		uncache(spare.path)
		spares = append(spares, spare)
	}
	for _, surplus := range p.keep(spares) {
		_ = os.Remove(surplus.path)
	}
}

func (p *pool) cut(before uint64) []segment {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.trimmed = max(p.trimmed, before)
	count := countBefore(p.segments, p.trimmed)
	cut := p.segments[:count]
	p.segments = p.segments[count:]
	return cut
}

func (p *pool) keep(spares []segment) (surplus []segment) {
	p.lock.Lock()
	defer p.lock.Unlock()
	spares = append(spares, p.spares...)
	slices.SortFunc(spares, bySize)
	count := max(0, len(spares)-maxSpares)
	p.spares = spares[count:]
	return spares[:count]
}

func (p *pool) close() {
	p.trimming.Lock()
	defer p.trimming.Unlock()
	p.closed.Store(true)
	p.preparer.Wait()
}
