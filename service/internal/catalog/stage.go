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
	// target is the summary that the origins are for, if there is one yet.
	target *summary
	// unstagedBytes is the memory of the whole origins that have not been written.
	unstagedBytes int64
	// staged has the runs that have been written.
	staged map[model.Origin]*blocks.Run
}

func (c *Catalog) newStage(ctx context.Context, writer *blocks.Writer, name string, spec *model.Spec) *stage {
	return &stage{c: c, ctx: ctx, writer: writer, name: name, spec: spec, staged: map[model.Origin]*blocks.Run{}}
}

// held returns the version of an origin in the target, and whether a copy of that version can add nothing.
func (s *stage) held(origin model.Origin) (version uint64, final bool) {
	if s.target != nil {
		s.target.Locked(func(data *model.Summary) {
			if c := data.Find(origin); c != nil {
				version, final = c.Version, !data.Spec.Grid.Timed() || c == data.OwnContribution()
			}
		})
	}
	return version, final
}

func (s *stage) Wants(offered model.History) bool {
	version, final := s.held(offered.Origin)
	return !final || offered.Version > version
}

// limit is how many bytes of cells stay in memory.
func (s *stage) limit() int64 {
	if s.c.MaxMemory > 0 {
		return min(maxStagedBytes, s.c.MaxMemory/16)
	}
	return maxStagedBytes
}

func (s *stage) Grown(contribution *model.Contribution) error {
	if !s.c.Evicts(s.spec) || int64(contribution.HeadBytes()) < s.limit() {
		return nil
	}
	return s.flush(contribution, false)
}

// Whole leaves in memory what it can of an origin that is held, since only its newer cells will be kept.
func (s *stage) Whole(contribution *model.Contribution) error {
	if !s.c.HasDisk {
		return nil
	}
	version, _ := s.held(contribution.Origin)
	bytes := s.unstagedBytes + int64(contribution.HeadBytes())
	if version > 0 && (bytes < s.limit() || !s.c.Evicts(s.spec)) {
		s.unstagedBytes = bytes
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
