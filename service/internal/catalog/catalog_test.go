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
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

// rig is a catalog on a real file, with a clock and a disk that the test controls.
type rig struct {
	*Catalog
	t     *testing.T
	path  string
	nowMs atomic.Int64
	// leapMs is how far the wall clock is off.
	leapMs atomic.Int64
	full   atomic.Bool
	// unreadable names a table that cannot be scanned.
	unreadable string
}

type fillableStore struct {
	Store
	full       *atomic.Bool
	unreadable string
}

func (s fillableStore) Scan(table string, fn func(key, value []byte) error) error {
	if table == s.unreadable {
		return errors.New("input/output error")
	}
	return s.Store.Scan(table, fn)
}

var errFull = errors.New("no space left on device")

func (s fillableStore) Write(fn func(storage.Writer) error) error {
	if s.full.Load() {
		return errFull
	}
	return s.Store.Write(fn)
}

func (s fillableStore) Free(fn func(storage.Writer) error) error { return s.Write(fn) }

func (s fillableStore) OpenLog(from uint64, replay func([]byte) error) (Log, error) {
	return hookLog(s.append)(s.Store.OpenLog(from, replay))
}

func (s fillableStore) CreateLog(from uint64) (Log, error) {
	return hookLog(s.append)(s.Store.CreateLog(from))
}

func (s fillableStore) append(do func() error) error {
	if s.full.Load() {
		return errFull
	}
	return do()
}

// hookedLog passes each append through a function.
type hookedLog struct {
	Log
	hook func(do func() error) error
}

func (l hookedLog) Append(parts ...[]byte) error {
	return l.hook(func() error { return l.Log.Append(parts...) })
}

func hookLog(hook func(do func() error) error) func(Log, error) (Log, error) {
	return func(log Log, err error) (Log, error) {
		if err != nil {
			return nil, err
		}
		return hookedLog{log, hook}, nil
	}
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
		Store: fillableStore{NewDirectory(db, r.path), &r.full, r.unreadable}, MaxCells: 100, Logger: slog.New(slog.DiscardHandler),
		Clock: func() (int64, int64) { return r.nowMs.Load() + r.leapMs.Load(), r.nowMs.Load() },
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

func (r *rig) submit(update state.Update, rows uint32) state.Wait {
	r.t.Helper()
	batch, err := proto.Marshal(&summaryv1.Batch{Rows: rows})
	r.check(err)
	if update.Name, update.Batch = "s", batch; update.Spec == nil {
		update.Spec = statsSpec
	}
	wait, err := r.Submit(r.t.Context(), update)
	r.check(err)
	return wait
}

func (r *rig) send(update state.Update, rows uint32) error {
	_, err := r.submit(update, rows)(r.t.Context())
	return err
}

func (r *rig) wantCount(want uint64) {
	r.t.Helper()
	description, err := r.Describe("s")
	r.check(err)
	if got := description.GetCount(); got != want {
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
		r.check(r.send(state.Update{RequestID: "old"}, 1))
		r.pass(59 * time.Minute)
		r.check(r.send(state.Update{RequestID: "new"}, 10))
		restart()
		r.check(r.send(state.Update{RequestID: "old"}, 1))
		r.wantCount(11)

		r.pass(2 * time.Minute)
		r.check(r.send(state.Update{RequestID: "old"}, 1))
		r.wantCount(12)
		restart()
		r.check(r.send(state.Update{RequestID: "old"}, 1))
		r.check(r.send(state.Update{RequestID: "new"}, 10))
		r.wantCount(12)

		r.pass(2 * time.Hour)
		r.restart(false)
		r.check(r.config.Store.Scan(state.RequestsTable, func(_, _ []byte) error { return errors.New("forgotten ids are still stored") }))
	})
}

func TestAProducerRemembersItsLastFiles(t *testing.T) {
	file := func(producer string, number int) model.Source {
		return model.Source{Producer: producer, File: fmt.Sprint(number)}
	}
	eachRestart(t, func(r *rig, restart func()) {
		r.check(r.send(state.Update{Source: file("other", 0)}, 1))
		r.check(r.send(state.Update{Source: file("p", 0)}, 1))
		r.pass(time.Second)
		r.check(r.send(state.Update{Source: file("p", 1)}, 1))
		r.pass(400 * 24 * time.Hour)
		r.check(r.send(state.Update{Source: file("p", 0), Offset: 1}, 0))
		for i := 2; i < 10_000; i++ {
			r.submit(state.Update{Source: file("p", i)}, 1)
		}
		r.check(r.send(state.Update{Source: file("p", 10_000)}, 1))
		restart()
		place, err := r.Producer(r.t.Context(), "s", "p")
		r.check(err)
		if got := len(place.GetFiles()); got != 10_000 {
			r.t.Errorf("it remembers %d files", got)
		}
		r.wantReason(r.send(state.Update{Source: file("p", 1), Offset: 1}, 1), fault.OffsetGap)
		r.check(r.send(state.Update{Source: file("p", 0)}, 1))
		r.check(r.send(state.Update{Source: file("other", 0)}, 1))
		r.wantCount(10_002)
	})
}

func TestALeapOfTheClockLosesNothing(t *testing.T) {
	spec := proto.CloneOf(statsSpec)
	spec.Buckets, spec.Retain = &summaryv1.Spec_Bucket{Bucket: durationpb.New(time.Minute)}, durationpb.New(24*time.Hour)
	const year = 365 * 24 * time.Hour
	byProducer, byID := state.Update{Spec: spec, Source: model.Source{Producer: "p"}}, state.Update{Spec: spec, RequestID: "a"}
	eachRestart(t, func(r *rig, restart func()) {
		r.check(r.send(byProducer, 1))
		r.leapMs.Store(year.Milliseconds())
		r.wantCount(1)
		r.pass(30 * time.Minute)
		r.check(r.send(byID, 10))
		r.check(r.checkpoint(routine))
		r.pass(29 * time.Minute)
		r.check(r.send(state.Update{Spec: spec}, 100))
		r.leapMs.Store(0)
		r.check(r.send(state.Update{Spec: spec}, 1000))
		restart()
		r.check(r.send(byProducer, 1))
		r.check(r.send(byID, 10))
		r.wantCount(1111)

		// A leap that stands is believed. The rows that the first leap stamped are then the newest.
		r.leapMs.Store(year.Milliseconds())
		r.wantCount(1111)
		r.pass(61 * time.Minute)
		r.wantCount(110)
	})
}

func TestAPassingReadErrorLosesNothing(t *testing.T) {
	eachRestart(t, func(r *rig, restart func()) {
		r.check(r.send(state.Update{Source: model.Source{Producer: "p"}}, 1))
		r.restart(false)
		r.check(r.send(state.Update{Source: model.Source{Producer: "p"}, Offset: 1}, 10))
		r.unreadable = state.TablePrefix + "s"
		r.restart(true)
		_, err := r.Find("s")
		r.wantReason(err, fault.DataLoss)
		r.restart(false)
		restart()
		r.unreadable = ""
		for range 3 {
			restart()
			r.wantCount(11)
		}
		r.check(r.send(state.Update{Source: model.Source{Producer: "p"}, Offset: 11}, 100))
		r.restart(false)
		r.wantCount(111)
		r.check(r.store.Scan(heldTable, func(_, _ []byte) error { return errors.New("an entry is still held") }))
	})
}

func TestProducersAreLimitedAndForgotten(t *testing.T) {
	eachRestart(t, func(r *rig, restart func()) {
		for i := range 10_000 - 1 {
			r.submit(state.Update{Source: model.Source{Producer: fmt.Sprint(i)}}, 1)
		}
		r.check(r.send(state.Update{Source: model.Source{Producer: "busy"}}, 1))
		r.wantReason(r.send(state.Update{Source: model.Source{Producer: "late"}}, 1), fault.LimitExceeded)
		r.pass(89 * 24 * time.Hour)
		r.check(r.send(state.Update{Source: model.Source{Producer: "busy"}, Offset: 1}, 1))
		r.pass(2 * 24 * time.Hour)
		restart()
		r.check(r.send(state.Update{Source: model.Source{Producer: "late"}}, 1))
		r.check(r.send(state.Update{Source: model.Source{Producer: "busy"}, Offset: 2}, 1))
		r.wantReason(r.send(state.Update{Source: model.Source{Producer: "0"}, Offset: 1}, 1), fault.OffsetGap)
		r.wantCount(10_000 + 3)
	})
}

func TestRetentionFollowsTheClock(t *testing.T) {
	spec := proto.CloneOf(statsSpec)
	spec.Buckets, spec.Retain = &summaryv1.Spec_Bucket{Bucket: durationpb.New(time.Minute)}, durationpb.New(10*time.Minute)
	eachRestart(t, func(r *rig, restart func()) {
		for minute := range 300 { // three times the limit on cells
			r.pass(time.Minute)
			r.check(r.send(state.Update{Spec: spec}, 1))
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
		r.wantReason(r.send(state.Update{}, 1), fault.StorageFailed)
		_, err := r.Find("s")
		r.wantReason(err, fault.SummaryNotFound)

		r.full.Store(false)
		r.check(r.send(state.Update{Source: model.Source{Producer: "p"}}, 1))
		r.full.Store(true)
		var chain state.Chain
		r.wantReason(r.send(state.Update{Source: model.Source{Producer: "p"}, Offset: 1, Chain: &chain}, 10), fault.StorageFailed)
		r.wantReason(r.send(state.Update{RequestID: "a"}, 100), fault.StorageFailed)
		r.wantCount(1)

		r.full.Store(false)
		r.wantReason(r.send(state.Update{Chain: &chain}, 1000), fault.BatchSkipped)
		r.check(r.send(state.Update{Source: model.Source{Producer: "p"}, Offset: 1}, 10))
		r.check(r.send(state.Update{RequestID: "a"}, 100))
		restart()
		r.wantCount(111)
	})
}

func TestTheLogOfASmallSummaryStaysShort(t *testing.T) {
	r := newRig(t)
	values := make([]float64, 100_000)
	const batches = 3 * minLogBytes / (8 * 100_000)
	for range batches {
		r.check(submit(t, r.Catalog, state.Update{Name: "s", Spec: statsSpec, Batch: encode(t, &summaryv1.Batch{Values: values})}))
	}
	if unsaved := r.LogBytes(); unsaved > 2*minLogBytes+8*int64(len(values))+2*recordOverhead {
		t.Errorf("the log has %d bytes that no checkpoint covers", unsaved)
	}
	r.restart(true)
	r.wantCount(uint64(batches * len(values)))
}
