package catalog

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

// ailingStore is a real file that can be full but for its reserve, or damaged for a while.
type ailingStore struct {
	Store
	full atomic.Bool
	// badBlock makes the file's first block unreadable, and badTable the table of summary s unwritable.
	badBlock, badTable atomic.Bool
}

func (s *ailingStore) Get(table string, key []byte, fn func([]byte) error) error {
	if s.badBlock.Load() && string(key) == string(state.NumberKey(1)) {
		return storage.ErrDamaged
	}
	return s.Store.Get(table, key, fn)
}

func (s *ailingStore) Write(fn func(storage.Writer) error) error {
	if s.full.Load() {
		return errFull
	}
	return s.Store.Write(func(w storage.Writer) error { return fn(ailingWriter{w, s}) })
}

type ailingWriter struct {
	storage.Writer
	store *ailingStore
}

func (w ailingWriter) Put(table string, key, value []byte) error {
	if w.store.badTable.Load() && table == state.TablePrefix+"s" {
		return storage.ErrDamaged
	}
	return w.Writer.Put(table, key, value)
}

// ward is a catalog on an ailingStore.
type ward struct {
	*Catalog
	t    *testing.T
	path string
	disk ailingStore
}

func newWard(t *testing.T) *ward {
	w := &ward{t: t, path: filepath.Join(t.TempDir(), "db")}
	w.open()
	t.Cleanup(func() { must(t, w.Close()) })
	return w
}

func (w *ward) open() {
	db, err := storage.Open(w.path)
	must(w.t, err)
	w.disk.Store = NewDirectory(db, w.path)
	w.Catalog, err = Open(atMinuteTen(configOn(&w.disk)))
	must(w.t, err)
}

// restart with crash leaves the log to be replayed.
func (w *ward) restart(crash bool) {
	w.t.Helper()
	w.disk.full.Store(crash)
	if err := w.Close(); !crash {
		must(w.t, err)
	}
	w.disk.full.Store(false)
	w.open()
}

func (w *ward) send(name string, from, to int64, value float64) error {
	return sendToMinutes(w.t, w.Catalog, state.Update{Name: name}, from, to, value)
}

func (w *ward) wantSums(want map[string]float64) {
	w.t.Helper()
	if got := sums(w.t, w.Catalog); !maps.Equal(got, want) {
		w.t.Fatalf("the sums are %v, want %v", got, want)
	}
}

func (w *ward) wantError(err error, reason fault.Reason, text string) {
	w.t.Helper()
	if fault.ReasonOf(err) != reason || !strings.Contains(err.Error(), text) {
		w.t.Fatalf("got %v, want %s with %q", err, reason, text)
	}
}

// damage leaves summary s with a saved row, and one in the same cell that cannot be saved.
func (w *ward) damage(bad *atomic.Bool) {
	must(w.t, errors.Join(w.send("s", 0, 1, 1), w.checkpoint(routine), w.send("s", 0, 1, 2)))
	bad.Store(true)
}

func TestDamageUnderTheHeadStopsOnlyItsSummary(t *testing.T) {
	for _, part := range []string{"block", "table"} {
		for _, crash := range []bool{false, true} {
			t.Run(fmt.Sprint(part, ",crash=", crash), func(t *testing.T) {
				w := newWard(t)
				bad := map[string]*atomic.Bool{"block": &w.disk.badBlock, "table": &w.disk.badTable}[part]
				w.damage(bad)
				// Each of these needs a checkpoint to make room for it.
				for i := range int64(3) {
					must(t, w.send("other", 64*i, 64*i+64, 1))
				}
				w.wantError(w.send("s", 5, 6, 4), fault.DataLoss, "takes no rows until a restart")
				w.restart(crash)
				must(t, errors.Join(w.send("other", 0, 1, 8), w.checkpoint(routine), w.Close()))

				bad.Store(false)
				w.open()
				must(t, w.send("s", 0, 1, 16))
				w.restart(crash)
				w.wantSums(map[string]float64{"s": 19, "other": 200})
				wantNoLeak(t, w.Catalog)
			})
		}
	}
}

func TestASummaryThatCannotBeSavedIsNotSealed(t *testing.T) {
	w := newWard(t)
	w.damage(&w.disk.badTable)
	w.wantError(erase(t, w.Catalog, "s", 0, 1), fault.DataLoss, "takes no rows until a restart")
	w.wantSums(map[string]float64{"s": 3})

	// The delete of another summary must leave its rows held.
	must(t, errors.Join(w.send("other", 0, 1, 1), w.Delete(t.Context(), "other")))
	w.disk.badTable.Store(false)
	w.restart(false)
	w.wantSums(map[string]float64{"s": 3})
}

func TestDeletingASummaryThatCannotBeSavedDropsItsRows(t *testing.T) {
	w := newWard(t)
	w.damage(&w.disk.badBlock)
	must(t, errors.Join(w.checkpoint(routine), w.Delete(t.Context(), "s"), w.send("s", 0, 1, 4)))
	w.restart(false)
	w.wantSums(map[string]float64{"s": 4})
	must(t, w.store.Scan(heldTable, func(_, _ []byte) error { return errors.New("an entry is still held") }))
	wantNoLeak(t, w.Catalog)
}

// fill leaves summary s with a stretch for each two of its first six minutes, and the disk full.
func (w *ward) fill() {
	for i := range int64(3) {
		must(w.t, errors.Join(w.send("s", 2*i, 2*i+2, float64(int(1)<<(2*i))), w.checkpoint(routine)))
	}
	w.disk.full.Store(true)
}

func (w *ward) storedCells() (cells int) {
	for _, run := range w.runs(w.summaries["s"]) {
		_, size, err := run.From(model.NoHorizons[0])
		must(w.t, err)
		cells += size.Cells
	}
	return cells
}

func TestALowerRetentionFreesAFullDisk(t *testing.T) {
	w := newWard(t)
	w.fill()
	must(t, w.send("s", 8, 9, 64))
	w.wantError(w.checkpoint(routine), fault.StorageFailed, "no space left")
	must(t, retain(t, w.Catalog, "s", 6*time.Minute))
	if cells := w.storedCells(); cells != 2 {
		t.Errorf("%d cells are stored, want 2", cells)
	}
	w.restart(true)
	w.wantSums(map[string]float64{"s": 96})
	wantNoLeak(t, w.Catalog)
}

func TestAnEraseOnAFullDisk(t *testing.T) {
	const advice = "first lower a retention, forget an origin or delete a summary"
	w := newWard(t)
	w.fill()
	must(t, erase(t, w.Catalog, "s", 0, 2)) // A whole stretch needs no room.
	w.wantError(erase(t, w.Catalog, "s", 2, 3), fault.StorageFailed, advice)
	must(t, w.send("s", 4, 5, 64))
	w.wantError(erase(t, w.Catalog, "s", 4, 6), fault.StorageFailed, advice)
	w.wantSums(map[string]float64{"s": 104})

	w.restart(true)
	w.wantSums(map[string]float64{"s": 104})
	must(t, errors.Join(erase(t, w.Catalog, "s", 2, 3), erase(t, w.Catalog, "s", 4, 6)))
	w.wantSums(map[string]float64{"s": 4})
	wantNoLeak(t, w.Catalog)
}
