package catalog

import (
	"context"
	"time"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

// strandedFor is how long a directory that had upstreams holds its cells without any. So an offline
// command drops none, and nor does a start that leaves out the flag.
const strandedFor = time.Hour

// Epoch changes after whatever a source must hear of: a forget, an alter, a delete, new marks or a restart.
func (c *Catalog) Epoch(context.Context) (uint64, error) { return c.Run + c.edits.Load(), nil }

// Standing says what a summary has had from a source.
func (c *Catalog) Standing(_ context.Context, outline *peerv1.Outline) (*peerv1.Standing, error) {
	s, err := c.find(outline.GetName())
	if err != nil {
		return nil, err
	}
	return c.Machine.Standing(outline, s.Spec(), s.Marks(), c.Receipts(s.Name), c.Now().TrustedMs), nil
}

// Receipts returns those of all origins of a summary that still hold, or none if it cannot be found.
func (c *Catalog) Receipts(name string) (receipts model.Receipts) {
	if s, err := c.find(name); err == nil {
		s.Locked(func(data *model.Summary) {
			for _, contribution := range data.Contributions() {
				receipts = append(receipts, contribution.Receipts.Under(data.Spec)...)
			}
		})
	}
	return receipts
}

// Pin keeps the stored cells that are taken from now on readable, until it is released.
func (c *Catalog) Pin() (release func()) { return c.blocks.Pin() }

// readHolding takes the entry that says that the directory has upstreams. A catalog with none holds all cells.
func (c *Catalog) readHolding(value []byte) error {
	if c.config.Holds == nil {
		c.stranded.Store(true)
		c.Holds = func(string) bool { return c.stranded.Load() }
	}
	sentMs, err := numberOf(value)
	c.SentMs = int64(sentMs)
	return err
}

// NoteSent stores that the directory has upstreams, and a time at which they had all its cells.
func (c *Catalog) NoteSent(sentMs int64) error {
	return c.db().Free(func(w storage.Writer) error {
		return w.Put(state.NodeTable, []byte(holdingKey), state.NumberKey(uint64(sentMs)))
	})
}

// releaseStranded lets retention drop the cells that were held for upstreams that are gone.
func (c *Catalog) releaseStranded(ctx context.Context) {
	c.config.Logger.Warn("this data directory had upstreams; expired cells that they may lack are dropped if it has none within an hour")
	if !pause(ctx, strandedFor) || c.db().Free(func(w storage.Writer) error { return w.Delete(state.NodeTable, []byte(holdingKey)) }) != nil {
		return
	}
	c.stranded.Store(false)
	for _, s := range c.durableSummaries() {
		s.Locked(func(data *model.Summary) { data.Hold = nil })
	}
}
