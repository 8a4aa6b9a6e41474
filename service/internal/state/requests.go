package state

import (
	"crypto/sha256"
	"encoding/binary"
	"sync"
	"time"

	"github.com/summaryd/summaryd/service/internal/fault"
)

const (
	// Every id is kept for requestKeptAtLeast, and the newest keptRequests for requestKeptFor.
	requestKeptAtLeast = 2 * time.Minute
	requestKeptFor     = time.Hour
	keptRequests       = 1_000_000
	maxRequests        = 10_000_000

	digestBytes = 16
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

// Requests is the recent request ids of all summaries. They are numbered as they arrive.
type Requests struct {
	lock    sync.Mutex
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
	r.lock.Lock()
	defer r.lock.Unlock()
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
	r.lock.Lock()
	defer r.lock.Unlock()
	r.numbers[added.digest] = r.next()
	r.recent = append(r.recent, added)
}

func (r *Requests) removeNewest() {
	r.lock.Lock()
	defer r.lock.Unlock()
	last := len(r.recent) - 1
	delete(r.numbers, r.recent[last].digest)
	r.recent = r.recent[:last]
}

// Trim forgets the ids that have been kept long enough.
func (r *Requests) Trim(nowMs int64) {
	r.lock.Lock()
	defer r.lock.Unlock()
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
