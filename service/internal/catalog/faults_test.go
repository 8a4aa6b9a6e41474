package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/blocks"
	"github.com/summaryd/summaryd/service/internal/clock"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func configOn(store Store) Config {
	return Config{Store: store, MaxCells: 100, Logger: slog.New(slog.DiscardHandler), Clock: clock.System}
}

func encode(t testing.TB, batch *summaryv1.Batch) []byte {
	encoded, err := proto.Marshal(batch)
	must(t, err)
	return encoded
}

// failure is a way in which a storage operation can fail.
type failure string

const (
	refused       failure = "refused"
	uncertainKept failure = "uncertain and kept"
	uncertainLost failure = "uncertain and lost"
)

// failingStore fails one operation on a real file: a call within a transaction, or a commit.
type failingStore struct {
	Store
	how failure
	// left counts down to the operation that fails.
	left *atomic.Int64
}

var errInjected = errors.New("the disk is out of order")

func (s failingStore) step() error {
	if s.left.Add(-1) != 0 {
		return nil
	}
	if s.how == refused {
		return errInjected
	}
	return storage.ErrUncertain
}

func (s failingStore) Write(fn func(storage.Writer) error) error {
	if s.how == uncertainKept {
		return errors.Join(s.Store.Write(fn), s.step())
	}
	return s.Store.Write(func(w storage.Writer) error {
		if s.how == refused {
			w = failingWriter{w, s.step}
		}
		if err := fn(w); err != nil {
			return err
		}
		return s.step()
	})
}

func (s failingStore) Free(fn func(storage.Writer) error) error { return s.Write(fn) }

func (s failingStore) OpenLog(from uint64, replay func([]byte) error) (Log, error) {
	return hookLog(s.append)(s.Store.OpenLog(from, replay))
}

func (s failingStore) CreateLog(from uint64) (Log, error) {
	if s.how == refused {
		if err := s.step(); err != nil {
			return nil, err
		}
	}
	return hookLog(s.append)(s.Store.CreateLog(from))
}

func (s failingStore) append(do func() error) error {
	if s.how == uncertainKept {
		return errors.Join(do(), s.step())
	}
	if err := s.step(); err != nil {
		return err
	}
	return do()
}

type failingWriter struct {
	w    storage.Writer
	step func() error
}

func (f failingWriter) Put(table string, key, value []byte) error {
	return errors.Join(f.w.Put(table, key, value), f.step())
}

func (f failingWriter) Delete(table string, key []byte) error {
	return errors.Join(f.w.Delete(table, key), f.step())
}

func (f failingWriter) DeletePrefix(table string, prefix []byte) error {
	return errors.Join(f.w.DeletePrefix(table, prefix), f.step())
}

func (f failingWriter) DropTable(table string) error {
	return errors.Join(f.w.DropTable(table), f.step())
}

func (f failingWriter) DropOldLog() error { return errors.Join(f.w.DropOldLog(), f.step()) }

var exactSpec = &summaryv1.Spec{Kind: &summaryv1.Spec_Exact{Exact: &summaryv1.ExactOptions{}}}

func sendValues(t testing.TB, c *Catalog, update state.Update, values ...float64) error {
	update.Spec, update.Batch = exactSpec, encode(t, &summaryv1.Batch{Values: values})
	return submit(t, c, update)
}

// sendToMinutes writes a value to each of some minutes of a summary whose cells can leave memory.
func sendToMinutes(t testing.TB, c *Catalog, update state.Update, from, to int64, value float64) error {
	batch := &summaryv1.Batch{}
	for minute := from; minute < to; minute++ {
		batch.Values = append(batch.Values, value)
		batch.TimesUnixMs = append(batch.TimesUnixMs, minute*60_000)
	}
	update.Spec = &summaryv1.Spec{Kind: statsSpec.GetKind(), Buckets: &summaryv1.Spec_Bucket{Bucket: durationpb.New(time.Minute)}}
	update.Batch = encode(t, batch)
	return submit(t, c, update)
}

// snapshotOf returns a snapshot of a new origin, and that origin.
func snapshotOf(t testing.TB, values ...float64) ([]byte, model.Origin) {
	c, err := Open(configOn(nil))
	must(t, err)
	must(t, errors.Join(sendValues(t, c, state.Update{Name: "s"}, values...), c.Close()))
	s := c.summaries["s"].Summary
	return serialize(t, c, s).Bytes(), s.Own.Origin
}

func serialize(t testing.TB, c *Catalog, s *state.Summary) *bytes.Buffer {
	var snapshot bytes.Buffer
	must(t, c.view(s, model.Everything, func(view *model.View) error { return model.WriteSnapshot(t.Context(), &snapshot, view) }))
	return &snapshot
}

func mergeSnapshot(t testing.TB, c *Catalog, name string, in io.Reader) error {
	snapshot, err := model.OpenSnapshot(in, c.CheckSnapshot)
	if err == nil {
		_, err = c.Merge(t.Context(), state.Merge{Name: name, View: snapshot.View()})
	}
	return err
}

// sums returns the sum of each summary. The tests' values are powers of two, so a sum shows which rows count.
func sums(t testing.TB, c *Catalog) map[string]float64 {
	all := map[string]float64{}
	for _, name := range c.Names() {
		s, err := c.Find(name)
		must(t, err)
		all[name] = 0
		must(t, c.view(s, model.Everything, func(view *model.View) error {
			return view.Parts(func(part model.Part) error {
				return part.Cells(t.Context(), func(cell model.Cell) error {
					cell, err := view.Spec.Decoded(cell)
					if err == nil && model.LevelOf(cell.Bucket) == part.Levels.Top() {
						stats := model.StatsOf(cell.Sketch)
						figures, _ := stats.Figures()
						all[name] += figures.Sum
					}
					return err
				})
			})
		}))
	}
	return all
}

// A step can be repeated without harm, and leads to the given sums.
type step struct {
	run  func(*Catalog) error
	sums map[string]float64
}

func everyKindOfChange(t *testing.T) []step {
	type want = map[string]float64
	ctx := t.Context()
	spec, err := model.NewSpec(exactSpec)
	must(t, err)
	snapshot, origin := snapshotOf(t, 64)
	merge := func(name string) func(*Catalog) error {
		return func(c *Catalog) error { return mergeSnapshot(t, c, name, bytes.NewReader(snapshot)) }
	}
	send := func(update state.Update, values ...float64) func(*Catalog) error {
		return func(c *Catalog) error { return sendValues(t, c, update, values...) }
	}
	sendMinutes := func(id string, from, to int64, value float64) func(*Catalog) error {
		return func(c *Catalog) error {
			return sendToMinutes(t, c, state.Update{Name: "t", RequestID: id}, from, to, value)
		}
	}
	checkpoint := func(c *Catalog) error { return c.checkpoint(routine) }
	unless := func(done fault.Reason, err error) error {
		if fault.ReasonOf(err) == done {
			return nil
		}
		return err
	}
	return []step{
		{func(c *Catalog) error { _, _, err := c.Create(ctx, "a", spec); return err }, want{"a": 0}},
		{send(state.Update{Name: "a", Source: model.Source{Producer: "p"}}, 1, 2), want{"a": 3}},
		{send(state.Update{Name: "b", RequestID: "r"}, 4), want{"a": 3, "b": 4}},
		{checkpoint, want{"a": 3, "b": 4}},
		{send(state.Update{Name: "a", Source: model.Source{Producer: "p"}, Offset: 1}, 2, 8), want{"a": 11, "b": 4}},
		{merge("a"), want{"a": 75, "b": 4}},
		{merge("c"), want{"a": 75, "b": 4, "c": 64}},
		{checkpoint, want{"a": 75, "b": 4, "c": 64}},
		{func(c *Catalog) error { return unless(fault.OriginNotFound, c.Forget(ctx, "a", origin)) }, want{"a": 11, "b": 4, "c": 64}},
		{func(c *Catalog) error { return unless(fault.SummaryNotFound, c.Delete(ctx, "b")) }, want{"a": 11, "c": 64}},
		{send(state.Update{Name: "b", RequestID: "r"}, 16), want{"a": 11, "b": 16, "c": 64}},
		// No two of these fit in memory together, and the last goes to cells of both the others.
		{sendMinutes("1", 0, 64, 1), want{"a": 11, "b": 16, "c": 64, "t": 64}},
		{sendMinutes("2", 64, 128, 2), want{"a": 11, "b": 16, "c": 64, "t": 192}},
		{sendMinutes("3", 32, 96, 4), want{"a": 11, "b": 16, "c": 64, "t": 448}},
		{func(c *Catalog) error { return c.checkpoint(evicting) }, want{"a": 11, "b": 16, "c": 64, "t": 448}},
	}
}

// everyKindOfEdit changes what is stored of summaries with time buckets.
func everyKindOfEdit(t *testing.T) []step {
	type want = map[string]float64
	// The later copy of this origin has lost minute 0, and gained a row in minute 1 and one in minute 9.
	source, err := Open(atMinuteTen(configOn(nil)))
	must(t, err)
	must(t, sendToMinutes(t, source, state.Update{Name: "t"}, 0, 2, 256))
	earlier := serialize(t, source, source.summaries["t"].Summary).Bytes()
	must(t, errors.Join(sendToMinutes(t, source, state.Update{Name: "t"}, 1, 2, 1024), sendToMinutes(t, source, state.Update{Name: "t"}, 9, 10, 2048)))
	must(t, retain(t, source, "t", 9*time.Minute))
	later := serialize(t, source, source.summaries["t"].Summary).Bytes()
	must(t, source.Close())

	merge := func(snapshot []byte) func(*Catalog) error {
		return func(c *Catalog) error { return mergeSnapshot(t, c, "t", bytes.NewReader(snapshot)) }
	}
	send := func(producer string, from, to int64, value float64) func(*Catalog) error {
		return func(c *Catalog) error {
			return sendToMinutes(t, c, state.Update{Name: "t", Source: model.Source{Producer: producer}}, from, to, value)
		}
	}
	addRollup := func(c *Catalog) error {
		_, err := c.Alter(t.Context(), &summaryv1.AlterSummaryRequest{Name: "t", Rollups: []*summaryv1.Rollup{{Width: durationpb.New(2 * time.Minute)}}})
		return err
	}
	keepLess := func(c *Catalog) error {
		_, err := c.Alter(t.Context(), &summaryv1.AlterSummaryRequest{
			Name: "t", Confirm: true, Retention: &summaryv1.AlterSummaryRequest_Retain{Retain: durationpb.New(6 * time.Minute)},
			Rollups: []*summaryv1.Rollup{{Width: durationpb.New(2 * time.Minute), Retain: durationpb.New(6 * time.Minute)}},
		})
		return err
	}
	return []step{
		{send("p", 0, 8, 1), want{"t": 8}},
		{merge(earlier), want{"t": 520}},
		{merge(later), want{"t": 3592}},
		{addRollup, want{"t": 3592}},
		{send("p", 0, 8, 1), want{"t": 3592}}, // The producer has passed to the new origin.
		{send("q", 2, 10, 16), want{"t": 3720}},
		{func(c *Catalog) error { return erase(t, c, "t", 6, 10) }, want{"t": 1606}},
		{merge(later), want{"t": 1606}},
		{send("r", 0, 8, 4096), want{"t": 34374}},
		{keepLess, want{"t": 16418}},
		{func(c *Catalog) error { return c.checkpoint(evicting) }, want{"t": 16418}},
	}
}

// atMinuteTen stops the clock.
func atMinuteTen(config Config) Config {
	config.Clock = func() (int64, int64) { return 600_000, 600_000 }
	return config
}

func retain(t testing.TB, c *Catalog, name string, length time.Duration) error {
	_, err := c.Alter(t.Context(), &summaryv1.AlterSummaryRequest{
		Name: name, Confirm: true, Retention: &summaryv1.AlterSummaryRequest_Retain{Retain: durationpb.New(length)},
	})
	return err
}

// erase drops some minutes from every origin that has rows.
func erase(t testing.TB, c *Catalog, name string, from, to int64) error {
	s, err := c.find(name)
	must(t, err)
	held, err := s.Capture(model.Filter{}, c.Now().TrustedMs).Holding()
	must(t, err)
	var marks model.Marks
	for _, part := range held.Parts {
		marks = marks.With(model.MarksOn(part.Origin, model.Span{From: from, To: to}, nil))
	}
	_, err = c.Merge(t.Context(), state.Merge{Name: name, View: model.Holding{Spec: held.Spec, Marks: marks}.View(), Confirmed: true, MustExist: true})
	return err
}

func TestEveryStorageOperationFailsInTurn(t *testing.T) {
	for name, steps := range map[string]func(*testing.T) []step{"changes": everyKindOfChange, "edits": everyKindOfEdit} {
		for _, how := range []failure{refused, uncertainKept, uncertainLost} {
			t.Run(name+"/"+string(how), func(t *testing.T) {
				t.Parallel()
				steps, operation := steps(t), 1
				for failOperation(t, steps, how, operation) {
					operation++
				}
				if operation <= len(steps) {
					t.Errorf("only %d operations failed in %d steps", operation-1, len(steps))
				}
			})
		}
	}
}

// wantNoLeak checks that every block is whole, and that a sweep finds none that is not listed as garbage.
func wantNoLeak(t *testing.T, c *Catalog) {
	t.Helper()
	c.stop()
	c.running.Wait()
	count := func() (count int) {
		must(t, c.store.Scan("blocks", func(_, _ []byte) error {
			count++
			return nil
		}))
		return count
	}
	must(t, c.blocks.Collect(t.Context()))
	var runs []*blocks.Run
	for _, s := range c.durableSummaries() {
		runs = slices.AppendSeq(runs, maps.Values(c.runs(s)))
	}
	for _, run := range runs {
		must(t, run.Verify(t.Context()))
	}
	before := count()
	must(t, c.blocks.Sweep(t.Context(), runs))
	if leaked := before - count(); leaked != 0 {
		t.Fatalf("%d blocks leaked", leaked)
	}
}

// failOperation reports whether the steps took as many operations as that.
func failOperation(t *testing.T, steps []step, how failure, operation int) bool {
	var (
		c           *Catalog
		left, halts atomic.Int64
	)
	path := filepath.Join(t.TempDir(), "db")
	open := func() {
		db, err := storage.Open(path)
		must(t, err)
		config := atMinuteTen(configOn(failingStore{NewDirectory(db, path), how, &left}))
		config.OnHalt = func() { halts.Add(1) }
		c, err = Open(config)
		must(t, err)
	}
	wantSums := func(when string, want map[string]float64) {
		t.Helper()
		if diff := cmp.Diff(want, sums(t, c)); diff != "" {
			t.Fatalf("operation %d, %s (-want +got):\n%s", operation, when, diff)
		}
	}
	open()
	left.Store(int64(operation))
	before := map[string]float64{}
	for _, s := range steps {
		if err := s.run(c); err != nil {
			if fault.ReasonOf(err) != fault.StorageFailed || strings.Contains(err.Error(), "nothing was changed") != (how == refused) {
				t.Fatalf("operation %d: %v", operation, err)
			}
			wantSums("after the failure", before)
			if how != refused {
				wantHalted(t, c, append(everyKindOfChange(t), s), int(halts.Load()))
				_ = c.Close() // Its checkpoint is refused too.
				open()
				// What was kept may be only a step on the way, such as the note that there is a log.
				if how == uncertainLost || !maps.Equal(sums(t, c), s.sums) {
					wantSums("after a restart", before)
				}
			}
			must(t, s.run(c))
		}
		wantSums("after a step", s.sums)
		before = s.sums
	}
	reached := left.Swap(0) <= 0
	// The failure may have met the deletion of garbage, after the last step.
	if err := c.Close(); c.haltedBy() == nil {
		must(t, err)
	}
	open()
	wantSums("at the end", before)
	wantNoLeak(t, c)
	must(t, c.Close())
	return reached
}

func wantHalted(t *testing.T, c *Catalog, steps []step, halts int) {
	t.Helper()
	// Not the checkpoints, which may have nothing to write, unless one is the step that failed.
	for _, i := range []int{0, 1, 2, 5, 8, 9, len(steps) - 1} {
		if err := steps[i].run(c); !errors.Is(err, storage.ErrUncertain) || halts != 1 {
			t.Fatalf("after %d halts, step %d gave %v", halts, i, err)
		}
	}
}

// stalledStore is a disk on which each record waits for a turn.
type stalledStore struct {
	noDisk
	turns chan struct{}
}

func (s stalledStore) CreateLog(uint64) (Log, error) {
	return hookedLog{noDisk{}, func(func() error) error {
		<-s.turns
		return nil
	}}, nil
}

func TestAFastWriterIsSlowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := stalledStore{noDisk{}, make(chan struct{}, 1)}
		c, err := Open(configOn(disk))
		must(t, err)
		update := state.Update{Name: "s", Spec: statsSpec, Batch: encode(t, &summaryv1.Batch{Values: make([]float64, 1<<17)})}
		disk.turns <- struct{}{}
		_, err = c.Submit(t.Context(), update)
		must(t, err)

		// Time passes here only once everything is blocked.
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		taken := 0
		for ; err == nil && taken < queueLength; taken++ {
			_, err = c.Submit(ctx, update)
		}
		if held := (taken - 1) * len(update.Batch); !errors.Is(err, context.DeadlineExceeded) || held == 0 || held > maxWaitingBytes {
			t.Errorf("a stalled disk let %d bytes queue up, and then gave %v", held, err)
		}
		close(disk.turns)
		must(t, c.Close())
		if got, want := c.Entry("s").GetCount(), uint64(taken)<<17; got != want {
			t.Errorf("the count is %d, want %d", got, want)
		}
	})
}

func TestSummariesAreLimited(t *testing.T) {
	c, err := Open(configOn(nil))
	must(t, err)
	defer c.Close()
	spec, err := model.NewSpec(exactSpec)
	must(t, err)
	for i := range 100_000 {
		_, _, err := c.Create(t.Context(), fmt.Sprint(i), spec)
		must(t, err)
	}
	if err := sendValues(t, c, state.Update{Name: "more"}, 1); fault.ReasonOf(err) != fault.LimitExceeded {
		t.Errorf("got %v", err)
	}
	must(t, c.Delete(t.Context(), "0"))
	must(t, sendValues(t, c, state.Update{Name: "more"}, 1))
}

func (c *Catalog) view(s *state.Summary, filter model.Filter, use func(*model.View) error) error {
	capture, release := c.Read(s, filter)
	defer release()
	held, err := capture.Holding()
	if err != nil {
		return err
	}
	return use(held.View())
}
