package blocks

import (
	"context"
	"slices"

	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

const (
	// stretchBytes is the size that the records of a stretch should have. A short range costs a whole
	// stretch to read, and each takes a little memory and time at start-up.
	stretchBytes = 4 << 20
	// fanIn is how many small stretches are joined at once, so a cell is rewritten only a few times.
	fanIn = 4
	// fanOut is the most stretches that one is cut into at once.
	fanOut = 64
)

// Repack returns the run with its small stretches joined and its large ones cut. What it rewrites loses
// what has expired. A damaged stretch stays as it is.
func (r *Run) Repack(ctx context.Context, w *Writer, horizons model.Horizons) (*Run, error) {
	for end := len(r.stretches); end > 0; end-- {
		start := r.toRepack(end)
		if start == end {
			continue
		}
		old := r.stretches[start:end]
		packed, err := r.pack(ctx, w, old, horizons)
		if fault.ReasonOf(err) == fault.DataLoss {
			continue
		}
		if err != nil {
			return nil, err
		}
		w.Drop(r.with(old))
		r = r.with(slices.Concat(r.stretches[:start], packed, r.stretches[end:]))
		// What has just been packed may be due again: as a part of a larger join, or for a further cut.
		if end = start + len(packed); len(packed) != len(old) {
			end++
		}
	}
	return r, nil
}

// toRepack returns the first of the stretches before end that should be packed anew, or end if none should.
func (r *Run) toRepack(end int) int {
	last := r.stretches[end-1]
	if last.recordBytes > 3*stretchBytes && last.span.To-last.span.From > 1 {
		return end - 1
	}
	// The next checkpoint or push rewrites a level's newest cells, so those stay on their own.
	if end == len(r.stretches) || r.stretches[end].level() != last.level() {
		return end
	}
	start, bytes := end-1, last.recordBytes
	for ; start > 0 && r.stretches[start-1].level() == last.level(); start-- {
		// One that is far larger than all after it waits for them to grow.
		before := r.stretches[start-1].recordBytes
		if before > 2*bytes || max(before, last.recordBytes) > stretchBytes/2 || bytes > stretchBytes {
			break
		}
		bytes += before
	}
	if end-start >= fanIn || (end-start > 1 && bytes > stretchBytes/2) {
		return start
	}
	return end
}

// pack writes the cells of some stretches anew, as stretches of about the right size.
func (r *Run) pack(ctx context.Context, w *Writer, old []stretch, horizons model.Horizons) (packed []stretch, err error) {
	cuts, err := r.cuts(old)
	if err != nil {
		return nil, err
	}
	outs := make([]*stretchWriter, len(cuts)+1)
	for i := range outs {
		outs[i] = w.newStretch(model.Tally{})
	}
	err = r.with(old).records(ctx, model.Everything, horizons.AllSlots(), func(found record) error {
		return outs[partOf(cuts, found.Bucket)].count(found)
	})
	for _, out := range outs {
		if err == nil {
			packed, err = out.finish(packed)
			continue
		}
		for _, b := range out.blocks {
			w.dropped.Blocks = append(w.dropped.Blocks, b.id)
		}
	}
	return packed, err
}

// cuts returns the buckets at which a large stretch is to be cut into parts with equally many cells.
func (r *Run) cuts(old []stretch) (cuts []int64, err error) {
	if len(old) > 1 {
		return nil, nil
	}
	s := old[0]
	index, err := r.store.index(s.index)
	if err != nil {
		return nil, r.damaged(s.span, err)
	}
	return cutsOf(index.totals, s.size.Cells/min(s.recordBytes/stretchBytes, fanOut)), nil
}
