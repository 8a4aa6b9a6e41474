package blocks

import (
	"context"

	"github.com/summaryd/summaryd/service/internal/model"
)

// cursor reads those records of some blocks that pass a filter.
type cursor struct {
	run    *Run
	filter model.Filter
	// cached makes it keep blocks in the cache, which one pass over a history would only sweep clean.
	cached bool
	// parks makes it let go of its block after each label set.
	parks bool

	// blocks[0] is being read. Its data is nil until it is needed.
	blocks []block
	data   []byte
	parser parser
	// record is the one that next found.
	record record
}

func (r *Run) cursor(s stretch, filter model.Filter) (*cursor, error) {
	index, err := r.store.index(s.index)
	if err != nil {
		return nil, r.damaged(s.span, err)
	}
	return &cursor{run: r, filter: filter, blocks: index.blocks}, nil
}

// next moves to the next record, and reports whether there is one.
func (c *cursor) next(ctx context.Context) (bool, error) {
	for ; len(c.blocks) > 0; c.skipBlocks(1) {
		if c.parser.at == 0 && !c.mayPass() {
			continue
		}
		if err := c.load(ctx); err != nil {
			return false, err
		}
		found := c.nextInBlock()
		if c.parser.malformed {
			return false, c.run.damaged(c.blocks[0].span, errMalformed)
		}
		if found {
			return true, nil
		}
	}
	return false, nil
}

func (c *cursor) skipBlocks(count int) {
	c.blocks, c.data, c.parser = c.blocks[count:], nil, parser{}
}

func (c *cursor) mayPass() bool {
	if c.blocks[0].span.Intersect(c.filter.Span).Empty() || !c.filter.PassesStamp(c.blocks[0].stamp) {
		return false
	}
	last := model.LastLabelSet
	if len(c.blocks) > 1 {
		last = c.blocks[1].first.Labels
	}
	return c.filter.MayPass(c.blocks[0].first.Labels, last)
}

func (c *cursor) load(ctx context.Context) (err error) {
	if c.data != nil {
		return nil
	}
	store, b := c.run.store, c.blocks[0]
	c.data = store.cache.get(b.id).data
	if c.data != nil || ctx.Err() != nil {
		return ctx.Err()
	}
	if c.data, err = store.read(b.id); err != nil {
		return c.run.damaged(b.span, err)
	}
	if c.cached {
		store.cache.put(cached{id: b.id, data: c.data, bytes: cap(c.data)})
	}
	return nil
}

func (c *cursor) nextInBlock() bool {
	p := &c.parser
	for p.at < len(c.data) && !p.malformed {
		if p.at == p.seriesEnd {
			c.record = record{key: key{CellKey: model.CellKey{Labels: model.LabelSet(p.series(c.data))}}}
			if !c.filter.Passes(c.record.Labels) {
				p.at = p.seriesEnd
			}
			continue
		}
		p.record(c.data, &c.record)
		if c.record.Bucket >= c.filter.Span.To {
			p.at = p.seriesEnd
		} else if c.record.Bucket >= c.filter.Span.From && c.filter.PassesStamp(c.record.stamp) {
			return true
		}
	}
	return false
}

// park lets go of the block, which is read again when it is needed.
func (c *cursor) park() {
	c.record.data = append([]byte(nil), c.record.data...)
	c.data = nil
}
