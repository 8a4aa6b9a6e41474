package state

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/storage"
)

const (
	// Every id is kept for requestKeptAtLeast, and the newest keptRequests for requestKeptFor.
	requestKeptAtLeast = 2 * time.Minute
	requestKeptFor     = time.Hour
	keptRequests       = 1_000_000
	maxRequests        = 10_000_000

	// RequestsTable holds the chunks.
	RequestsTable = "requests"
	digestBytes   = 16
)

// digest stands for a request id within one summary.
type digest [digestBytes]byte

func digestOf(summary uint64, requestID string) digest {
	var scratch [8 + maxIDBytes]byte
	sum := sha256.Sum256(append(binary.BigEndian.AppendUint64(scratch[:0], summary), requestID...))
	return digest(sum[:digestBytes])
}

type request struct {
	digest digest
	// rows is the digest of its batch, or 0 in format 1.
	rows   uint64
	seenMs int64
}

// Requests is the recent request ids of all summaries. They are numbered as they arrive, and stored
// in chunks whose key is the number after their last.
type Requests struct {
	numbers map[digest]uint64
	// recent is in order of arrival. The number of its first is oldest.
	recent []request
	oldest uint64
	// chunks holds the keys of the stored chunks, in order.
	chunks []uint64
}

func newRequests() *Requests { return &Requests{numbers: map[digest]uint64{}} }

func (r *Requests) next() uint64 { return r.oldest + uint64(len(r.recent)) }

// check reports whether a request is a repeat, and refuses one that is neither that nor can be added.
func (r *Requests) check(asked request, id string) (repeat bool, err error) {
	number, found := r.numbers[asked.digest]
	if !found {
		if len(r.recent) >= maxRequests {
			return false, fault.New(fault.LimitExceeded, "%d request ids have come in two minutes, which is the limit; "+
				"try again later, and send larger batches or use a producer", maxRequests)
		}
		return false, nil
	}
	if rows := r.recent[number-r.oldest].rows; rows != 0 && rows != asked.rows {
		return false, fault.New(fault.RequestIDReused, "request id %q has come before, with other rows; give each batch an id of its own", id)
	}
	return true, nil
}

func (r *Requests) add(added request) {
	r.numbers[added.digest] = r.next()
	r.recent = append(r.recent, added)
}

func (r *Requests) removeNewest() {
	last := len(r.recent) - 1
	delete(r.numbers, r.recent[last].digest)
	r.recent = r.recent[:last]
}

// Trim forgets the ids that have been kept long enough.
func (r *Requests) Trim(nowMs int64) {
	for len(r.recent) > 0 {
		keptFor := requestKeptFor
		if len(r.recent) > keptRequests {
			keptFor = requestKeptAtLeast
		}
		if nowMs-r.recent[0].seenMs <= keptFor.Milliseconds() {
			return
		}
		// A loaded chunk may hold an id that was forgotten and then came again.
		if d := r.recent[0].digest; r.numbers[d] == r.oldest {
			delete(r.numbers, d)
		}
		r.recent, r.oldest = r.recent[1:], r.oldest+1
	}
}

// unsaved returns the ids that are in no chunk.
func (r *Requests) unsaved() []request {
	if len(r.chunks) == 0 {
		return r.recent
	}
	return r.recent[max(r.chunks[len(r.chunks)-1], r.oldest)-r.oldest:]
}

// stale returns the chunks whose ids are all forgotten.
func (r *Requests) stale() []uint64 {
	count := 0
	for count < len(r.chunks) && r.chunks[count] <= r.oldest {
		count++
	}
	return r.chunks[:count]
}

func (r *Requests) changed() bool { return len(r.unsaved()) > 0 || len(r.stale()) > 0 }

func (r *Requests) save(w storage.Writer) error {
	for _, key := range r.stale() {
		if err := w.Delete(RequestsTable, NumberKey(key)); err != nil {
			return err
		}
	}
	return r.putNew(w)
}

func (r *Requests) putNew(w Putter) error {
	var chunk storev1.Requests
	for _, request := range r.unsaved() {
		chunk.Digests = append(chunk.Digests, request.digest[:]...)
		chunk.Rows = append(chunk.Rows, request.rows)
		chunk.SeenUnixMs = append(chunk.SeenUnixMs, request.seenMs)
	}
	if len(chunk.Digests) == 0 {
		return nil
	}
	return Put(w, RequestsTable, NumberKey(r.next()), &chunk)
}

func (r *Requests) saved() {
	if len(r.unsaved()) > 0 {
		r.chunks = append(r.chunks, r.next())
	}
	r.chunks = r.chunks[len(r.stale()):]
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
