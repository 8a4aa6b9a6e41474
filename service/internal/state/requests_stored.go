package state

import (
	"encoding/binary"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
)

// RequestsTable holds the request ids in chunks, each under the number after its last.
const RequestsTable = "requests"

// RequestChanges is what the stored request ids lacked at one moment.
type RequestChanges struct {
	// Stale has the keys of the chunks whose ids are all forgotten.
	Stale []uint64
	added []request
	end   uint64
}

// Freeze returns what has changed since the last changes that were saved. No write may be admitted
// that could still be taken back.
func (r *Requests) Freeze() RequestChanges {
	r.lock.Lock()
	defer r.lock.Unlock()
	changes := RequestChanges{added: r.recent, end: r.next()}
	for _, end := range r.chunks {
		if end <= r.oldest {
			changes.Stale = append(changes.Stale, end)
		} else {
			changes.added = r.recent[end-r.oldest:]
		}
	}
	return changes
}

// all is Freeze for an image, which has nothing yet.
func (r *Requests) all() RequestChanges {
	r.lock.Lock()
	defer r.lock.Unlock()
	return RequestChanges{added: r.recent, end: r.next()}
}

// Empty reports whether nothing had changed.
func (c RequestChanges) Empty() bool { return len(c.added) == 0 && len(c.Stale) == 0 }

// Put stores the ids that were added.
func (c RequestChanges) Put(w Putter) error {
	if len(c.added) == 0 {
		return nil
	}
	var chunk storev1.Requests
	for _, request := range c.added {
		chunk.Digests = append(chunk.Digests, request.digest[:]...)
		chunk.Rows = append(chunk.Rows, request.rows)
		chunk.SeenUnixMs = append(chunk.SeenUnixMs, request.seenMs)
	}
	return Put(w, RequestsTable, NumberKey(c.end), &chunk)
}

// Saved notes that some changes are on disk.
func (r *Requests) Saved(changes RequestChanges) {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.chunks = slices.Delete(r.chunks, 0, len(changes.Stale))
	if len(changes.added) > 0 {
		r.chunks = append(r.chunks, changes.end)
	}
}

// LoadChunk takes an entry of RequestsTable.
func (r *Requests) LoadChunk(key, value []byte) error {
	var chunk storev1.Requests
	if err := proto.Unmarshal(value, &chunk); err != nil {
		return err
	}
	count := len(chunk.GetSeenUnixMs())
	if len(chunk.GetRows()) == 0 {
		chunk.Rows = make([]uint64, count)
	}
	if len(key) != 8 || len(chunk.GetDigests()) != count*digestBytes || len(chunk.GetRows()) != count || binary.BigEndian.Uint64(key) < uint64(count) {
		return errors.New("a chunk of request ids is malformed")
	}
	end := binary.BigEndian.Uint64(key)
	if first := end - uint64(count); first != r.next() {
		// The ids in between were forgotten before they were stored, so all older ones were too.
		clear(r.numbers)
		r.recent, r.oldest = nil, first
	}
	for i, seenMs := range chunk.GetSeenUnixMs() {
		r.add(request{digest: digest(chunk.GetDigests()[i*digestBytes:]), rows: chunk.GetRows()[i], seenMs: seenMs})
	}
	r.chunks = append(r.chunks, end)
	return nil
}
