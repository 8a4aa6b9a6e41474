package catalog

import (
	"context"
	"math"

	"github.com/summaryd/summaryd/service/internal/blocks"
	"github.com/summaryd/summaryd/service/internal/model"
)

// maxStagedBytes is how much of an origin that is being read stays in memory.
const maxStagedBytes = 16 << 20

// stage writes the cells of origins that are being read into blocks, where they count for nothing yet.
// It implements state.Stage.
type stage struct {
	c      *Catalog
	ctx    context.Context
	writer *blocks.Writer
	name   string
	spec   *model.Spec
	// final has the versions up to which copies of some origins add nothing.
	final map[model.Origin]uint64
	// staged has the runs that have been written.
	staged map[model.Origin]*blocks.Run
}

func (c *Catalog) newStage(ctx context.Context, writer *blocks.Writer, name string, spec *model.Spec) *stage {
	return &stage{c: c, ctx: ctx, writer: writer, name: name, spec: spec, staged: map[model.Origin]*blocks.Run{}}
}

func (s *stage) Wants(offered model.History) bool {
	return offered.Version > s.final[offered.Origin]
}

func (s *stage) Grown(contribution *model.Contribution) error {
	limit := int64(maxStagedBytes)
	if s.c.MaxMemory > 0 {
		limit = min(limit, s.c.MaxMemory/16)
	}
	if !s.c.Evicts(s.spec) || int64(contribution.HeadBytes()) < limit {
		return nil
	}
	return s.flush(contribution, false)
}

func (s *stage) Whole(contribution *model.Contribution) error {
	if !s.c.HasDisk {
		return nil
	}
	return s.flush(contribution, true)
}

func (s *stage) flush(contribution *model.Contribution, repack bool) error {
	changes := contribution.Freeze(s.spec)
	run, err := s.c.runOf(s.name, s.spec, changes.History, changes.Stored).Update(s.ctx, s.writer, changes)
	if err == nil && repack {
		run, err = run.Repack(s.ctx, s.writer, model.NoHorizons)
	}
	if err != nil {
		return err
	}
	changes.Saved(run)
	s.staged[changes.Origin] = run
	if s.c.Evicts(s.spec) {
		contribution.Evict(true, nil, math.MaxInt)
	}
	return nil
}
