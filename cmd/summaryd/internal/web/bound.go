package web

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// SmallBytes is the size up to which a body or a reply needs no room.
	SmallBytes = 64 << 10
	// requestBytes is about the memory of a request with such a body.
	requestBytes = 4 * SmallBytes
	// replySwell is how many times its size a reply takes, with the message that it was made from.
	replySwell = 3
)

// Limits is what HTTP requests may take.
type Limits struct {
	// Memory is that from which the budgets follow.
	Memory int64
	// Patience is how long a caller may stall.
	Patience time.Duration
}

// LimitsFor returns the limits under a value of --max-memory.
func LimitsFor(maxMemory int64) Limits {
	return Limits{Memory: max(cmp.Or(maxMemory, math.MaxInt64), 128<<20), Patience: time.Minute}
}

// Bound limits the requests that run at once and the replies that wait for their readers, and cuts off
// a caller that stalls.
func Bound(limits Limits, next http.Handler) http.Handler {
	requests := semaphore.NewWeighted(limits.Memory / requestBytes)
	replies := semaphore.NewWeighted(limits.replyBytes())
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 {
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(limits.Patience)) // The client has gone.
		}
		reply := &boundedReply{ResponseWriter: w, limits: limits, room: replies}
		if !requests.TryAcquire(1) {
			refuseBusy(reply, "requests")
			return
		}
		defer requests.Release(1)
		next.ServeHTTP(reply, r)
	})
}

func (l Limits) replyBytes() int64 { return l.Memory / 4 }

// refuseBusy writes a google.rpc.Status, as the JSON API does.
func refuseBusy(w http.ResponseWriter, what string) {
	w.Header().Del("Content-Length")
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusTooManyRequests)
	_, _ = w.Write([]byte(`{"code":8,"message":"other HTTP ` + what + ` take all the memory that there is for them; ` +
		`try again, or raise the server's --max-memory","details":[{"@type":"type.googleapis.com/google.rpc.ErrorInfo",` +
		`"reason":"LIMIT_EXCEEDED","domain":"summaryd"}]}` + "\n")) // The client has gone.
}

type boundedReply struct {
	http.ResponseWriter
	limits Limits
	room   *semaphore.Weighted
	// begun means that it is too late to refuse.
	begun bool
}

func (b *boundedReply) Unwrap() http.ResponseWriter { return b.ResponseWriter }

func (b *boundedReply) WriteHeader(code int) {
	b.begun = true
	b.ResponseWriter.WriteHeader(code)
}

// Write refuses a large reply for which there is no room: waiting would keep it in memory.
func (b *boundedReply) Write(data []byte) (written int, err error) {
	if len(data) > SmallBytes && !b.begun {
		cost := min(replySwell*int64(len(data)), b.limits.replyBytes())
		if !b.room.TryAcquire(cost) {
			refuseBusy(b, "replies")
			return len(data), nil
		}
		defer b.room.Release(cost)
	}
	b.begun = true
	for piece := range slices.Chunk(data, SmallBytes) {
		_ = http.NewResponseController(b.ResponseWriter).SetWriteDeadline(time.Now().Add(b.limits.Patience)) // The write will say.
		n, err := b.ResponseWriter.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}
