package catalog

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"slices"
	"sync"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/chunks"
	"github.com/summaryd/summaryd/service/internal/clock"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

// Backup returns the catalog as it is after every update submitted so far. It can be encoded until the
// context ends.
func (c *Catalog) Backup(ctx context.Context) (*state.Image, error) {
	// The image has a pointer to each cell of the head, which takes under an eighth of what a cell does.
	account, head := budget.Of(ctx), int(c.MemoryBytes())
	if err := account.Take(chunks.SendBytes + head/8); err != nil {
		return nil, err
	}
	account.Pin(head)
	c.intake.RLock()
	defer c.intake.RUnlock()
	if c.closed {
		return nil, errShuttingDown
	}
	context.AfterFunc(ctx, c.blocks.Pin())
	var (
		image *state.Image
		lock  sync.Mutex
	)
	nowMs := c.Now().TrustedMs
	c.cut(func() { image = c.Image(nowMs) }, func(s *summary) {
		capture := s.Capture(model.Everything, nowMs)
		lock.Lock()
		defer lock.Unlock()
		image.Summaries = append(image.Summaries, capture)
	})
	image.Damaged = c.damagedNames()
	return image, image.LeaveOutDamaged(ctx)
}

// offline returns a catalog that has not been loaded, and runs nothing in the background.
func offline(store Store) *Catalog {
	return newCatalog(Config{Store: store, Logger: slog.New(slog.DiscardHandler), Clock: clock.System})
}

// Restore fills an empty store from a backup. Every summary gets a new origin to write to: peers may
// hold later versions of the old one. After an error the store is to be thrown away.
func Restore(backup io.Reader, store Store) error {
	c := offline(store)
	if err := c.load(true); err != nil {
		return err
	}
	r := &restorer{importer: c.newImport()}
	defer r.close()
	if _, err := state.ReadImage(backup, r.read); err != nil {
		return err
	}
	if err := cmp.Or(r.endSummary(), r.commit()); err != nil {
		return err
	}
	return c.db().Write(func(w storage.Writer) (err error) {
		for _, entry := range r.shared {
			err = cmp.Or(err, w.Put(entry.GetTable(), entry.GetKey(), entry.GetValue()))
		}
		return cmp.Or(err, behind{anyName: true}.put(w, nil))
	})
}

type restorer struct {
	*importer
	loader *state.Loader
	// shared has the entries that belong to no summary.
	shared []*storev1.Entry
}

func (r *restorer) read(entry *storev1.Entry) error {
	name, ofSummary := state.SummaryName(entry.GetTable())
	if !ofSummary {
		r.shared = append(r.shared, entry)
		return nil
	}
	if r.loader == nil || r.loader.Name != name {
		if err := r.endSummary(); err != nil {
			return err
		}
		r.loader = state.NewLoader(name)
		r.begin(r.loader)
	}
	return r.damaged(r.loader.Read(entry.GetKey(), entry.GetValue()))
}

func (r *restorer) endSummary() error {
	if r.loader == nil {
		return nil
	}
	contributions, err := r.loader.Contributions()
	if err != nil {
		return r.damaged(err)
	}
	contributions = slices.DeleteFunc(contributions, func(c *model.Contribution) bool { return c.Version == 0 })
	r.loader.Own = model.NewOrigin()
	_, err = r.finish(r.loader, contributions)
	return r.damaged(err)
}

func (r *restorer) damaged(err error) error {
	if err == nil || fault.ReasonOf(err) == fault.StorageFailed {
		return err
	}
	return fault.New(fault.InvalidSnapshot, "the backup is damaged: summary %s: %w", r.loader.Name, err)
}
