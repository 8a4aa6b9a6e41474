package catalog

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/storage"
)

// rig is a catalog on a real file, with a clock and a disk that the test controls.
type rig struct {
	*Catalog
	t     *testing.T
	path  string
	nowMs atomic.Int64
	full  atomic.Bool
}

type fillableStore struct {
	*storage.DB
	full *atomic.Bool
}

func (s fillableStore) Write(fn func(storage.Writer) error) error {
	if s.full.Load() {
		return errors.New("no space left on device")
	}
	return s.DB.Write(fn)
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, path: filepath.Join(t.TempDir(), "db")}
	r.nowMs.Store(1_700_000_000_000)
	r.open()
	t.Cleanup(func() { r.check(r.Close()) })
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) open() {
	db, err := storage.Open(r.path)
	r.check(err)
	r.Catalog, err = Open(Config{
		Store: fillableStore{db, &r.full}, MaxCells: 100, Logger: slog.New(slog.DiscardHandler),
		Clock: func() time.Time { return time.UnixMilli(r.nowMs.Load()) },
	})
	r.check(err)
}

// restart goes through a checkpoint, or with crash leaves the log to be replayed.
func (r *rig) restart(crash bool) {
	r.full.Store(crash)
	if err := r.Close(); !crash {
		r.check(err)
	}
	r.full.Store(false)
	r.open()
}

func (r *rig) pass(d time.Duration) { r.nowMs.Add(d.Milliseconds()) }

var statsSpec = &summaryv1.Spec{Kind: &summaryv1.Spec_Stats{Stats: &summaryv1.StatsOptions{}}}

func (r *rig) submit(update Update, rows uint32) Ticket {
	r.t.Helper()
	batch, err := proto.Marshal(&summaryv1.Batch{Rows: rows})
	r.check(err)
	if update.Name, update.Batch = "s", batch; update.Spec == nil {
		update.Spec = statsSpec
	}
	ticket, err := r.Submit(r.t.Context(), update)
	r.check(err)
	return ticket
}

func (r *rig) send(update Update, rows uint32) error {
	_, err := r.submit(update, rows).Wait(r.t.Context())
	return err
}

func (r *rig) wantCount(want uint64) {
	r.t.Helper()
	s, err := r.Find("s")
	r.check(err)
	if got := s.Describe().GetCount(); got != want {
		r.t.Fatalf("count is %d, want %d", got, want)
	}
}

func (r *rig) wantReason(err error, want fault.Reason) {
	r.t.Helper()
	if fault.ReasonOf(err) != want {
		r.t.Fatalf("got %v, want reason %s", err, want)
	}
}

func eachRestart(t *testing.T, test func(r *rig, restart func())) {
	for _, crash := range []bool{false, true} {
		t.Run(fmt.Sprint("crash=", crash), func(t *testing.T) {
			r := newRig(t)
			test(r, func() { r.restart(crash) })
		})
	}
}

func TestRequestIDsLastAnHour(t *testing.T) {
	eachRestart(t, func(r *rig, restart func()) {
		r.check(r.send(Update{RequestID: "old"}, 1))
		r.pass(59 * time.Minute)
		r.check(r.send(Update{RequestID: "new"}, 10))
		restart()
		r.check(r.send(Update{RequestID: "old"}, 1))
		r.wantCount(11)

		r.pass(2 * time.Minute)
		r.check(r.send(Update{RequestID: "old"}, 1))
		r.wantCount(12)
		restart()
		r.check(r.send(Update{RequestID: "old"}, 1))
		r.check(r.send(Update{RequestID: "new"}, 10))
		r.wantCount(12)

		r.pass(2 * time.Hour)
		r.restart(false)
		if left := len(r.requests.chunks); left != 0 {
			r.t.Errorf("%d chunks of forgotten ids are still stored", left)
		}
	})
}

func TestOnlyTheNewestMillionRequestIDsAreKept(t *testing.T) {
	r := newRequests()
	for i := range uint64(maxRequests + 1) {
		r.add(digestOf(i, ""), 0)
	}
	r.trim(0)
	if r.has(digestOf(0, "")) || !r.has(digestOf(1, "")) {
		t.Error("trim should drop the oldest id, and only that")
	}
}

func TestProducersAreLimitedAndForgotten(t *testing.T) {
	eachRestart(t, func(r *rig, restart func()) {
		for i := range maxProducers - 1 {
			r.submit(Update{Producer: fmt.Sprint(i)}, 1)
		}
		r.check(r.send(Update{Producer: "busy"}, 1))
		r.wantReason(r.send(Update{Producer: "late"}, 1), fault.LimitExceeded)
		r.pass(89 * 24 * time.Hour)
		r.check(r.send(Update{Producer: "busy", Offset: 1}, 1))
		r.pass(2 * 24 * time.Hour)
		restart()
		r.check(r.send(Update{Producer: "late"}, 1))
		r.check(r.send(Update{Producer: "busy", Offset: 2}, 1))
		r.wantReason(r.send(Update{Producer: "0", Offset: 1}, 1), fault.OffsetGap)
		r.wantCount(maxProducers + 3)
	})
}

func TestRetentionFollowsTheClock(t *testing.T) {
	spec := proto.CloneOf(statsSpec)
	spec.Buckets, spec.Retain = &summaryv1.Spec_Bucket{Bucket: durationpb.New(time.Minute)}, durationpb.New(10*time.Minute)
	eachRestart(t, func(r *rig, restart func()) {
		for minute := range 300 { // three times the limit on cells
			r.pass(time.Minute)
			r.check(r.send(Update{Spec: spec}, 1))
			if minute%70 == 0 {
				restart()
			}
		}
		r.wantCount(11)
		r.pass(5 * time.Minute)
		restart()
		r.wantCount(6)
	})
}

func TestAFailedCommitLeavesNoTrace(t *testing.T) {
	eachRestart(t, func(r *rig, restart func()) {
		r.full.Store(true)
		r.wantReason(r.send(Update{}, 1), fault.StorageFailed)
		_, err := r.Find("s")
		r.wantReason(err, fault.SummaryNotFound)

		r.full.Store(false)
		r.check(r.send(Update{Producer: "p"}, 1))
		r.full.Store(true)
		var chain Chain
		r.wantReason(r.send(Update{Producer: "p", Offset: 1, Chain: &chain}, 10), fault.StorageFailed)
		r.wantReason(r.send(Update{RequestID: "a"}, 100), fault.StorageFailed)
		r.wantCount(1)

		r.full.Store(false)
		r.wantReason(r.send(Update{Chain: &chain}, 1000), fault.BatchSkipped)
		r.check(r.send(Update{Producer: "p", Offset: 1}, 10))
		r.check(r.send(Update{RequestID: "a"}, 100))
		restart()
		r.wantCount(111)
	})
}

func TestTheLogOfASmallSummaryStaysShort(t *testing.T) {
	r := newRig(t)
	values := make([]float64, 100_000)
	const batches = 3 * minLogBytes / (8 * 100_000)
	for range batches {
		r.check(submit(t, r.Catalog, Update{Name: "s", Spec: statsSpec, Batch: encode(t, &summaryv1.Batch{Values: values})}))
	}
	stored := 0
	r.check(r.alone(t.Context(), func() error {
		return r.config.Store.ScanLog(func(record []byte) error { stored += len(record); return nil })
	}))
	if stored > minLogBytes {
		t.Errorf("the log has %d bytes, want at most %d", stored, minLogBytes)
	}
	r.restart(true)
	r.wantCount(uint64(batches * len(values)))
}
