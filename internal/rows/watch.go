package rows

import (
	"sort"
	"sync"
)

// watcher follows what a row's meaning takes from the rows around it, since blocks are encoded
// several at a time. It sees each whole record once and in order, as soon as that is read: before it
// is encoded, and also if a resumed load passes over it.
type watcher interface {
	// watch is given no text at the end of the input.
	watch(b block)
	// undecided returns the first line that must wait for more text, or 0.
	undecided() int
}

// watched is a watcher and how far it has seen.
type watched struct {
	watcher
	// seen is a length of the pending text, and line is the line there.
	seen, line int
}

// addWatcher starts a watcher at the pending text.
func (r *blockReader) addWatcher(w watcher) {
	r.watchers = append(r.watchers, &watched{watcher: w, line: r.pending.line})
	r.showWatchers()
}

func (r *blockReader) showWatchers() {
	if len(r.watchers) == 0 {
		return
	}
	whole := r.wholeRecords()
	for _, w := range r.watchers {
		if w.seen < len(whole) {
			text := whole[w.seen:]
			w.watch(block{text, w.line})
			w.seen = len(whole)
			w.line = w.line + countLines(text)
		}
		if r.atEnd() {
			w.watch(block{line: w.line})
		}
	}
}

// decided cuts from whole records those that a watcher has yet to decide.
func (r *blockReader) decided(whole []byte) []byte {
	for _, w := range r.watchers {
		if line := w.undecided(); line > 0 {
			whole = whole[:lengthOfLines(whole, line-r.pending.line)]
		}
	}
	return whole
}

// watchedLength returns how much of the pending text can be dropped with no watcher missing any.
func (r *blockReader) watchedLength() int {
	n := len(r.pending.text)
	for _, w := range r.watchers {
		n = min(n, w.seen)
	}
	return n
}

// timeline is a value that changes at some lines of a file. A watcher sets it, and encoders read it.
type timeline[T any] struct {
	mutex  sync.RWMutex
	lines  []int
	values []T
}

// set gives the value from a line on, which is no earlier than the last one set.
func (t *timeline[T]) set(line int, value T) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.lines = append(t.lines, line)
	t.values = append(t.values, value)
}

// at returns the value at a line, which is zero above the first one set.
func (t *timeline[T]) at(line int) (value T) {
	t.mutex.RLock()
	defer t.mutex.RUnlock()
	if after := sort.SearchInts(t.lines, line+1); after > 0 {
		value = t.values[after-1]
	}
	return value
}
