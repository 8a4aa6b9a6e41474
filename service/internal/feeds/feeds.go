// Package feeds runs a node's feeds: it makes their summaries, writes the rows of each request to them,
// and counts what is skipped.
package feeds

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/feed"
	"github.com/summaryd/summaryd/service/internal/cluster"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

// Backend is where the summaries are.
type Backend interface {
	Create(ctx context.Context, name string, spec *model.Spec) (summary *summaryv1.Summary, created bool, err error)
	Describe(ctx context.Context, name string, wholeCluster bool) (*summaryv1.Summary, cluster.Coverage, error)
	UpdateAll(ctx context.Context, portions []state.Portion) []state.Outcome
}

// Feeds is those of one node. Its methods may be called concurrently, but for Use.
type Feeds struct {
	backend Backend
	logger  *slog.Logger
	current atomic.Pointer[[]*running]
	// room is for the batches of requests, from their reading until they are on disk.
	room      *semaphore.Weighted
	roomBytes int64
}

// running is a feed with the specs of its summaries, and its counts.
type running struct {
	*feed.Feed
	specs []*model.Spec
	*tally
}

// New returns a node's feeds, which are none until Use. A maxMemory of 0 is no limit.
func New(backend Backend, maxMemory int64, logger *slog.Logger) *Feeds {
	f := &Feeds{backend: backend, logger: logger, roomBytes: max(maxMemory/8, leastRoom)}
	if maxMemory == 0 {
		f.roomBytes = unlimitedRoom
	}
	f.room = semaphore.NewWeighted(f.roomBytes)
	f.current.Store(new([]*running))
	return f
}

// Use puts feeds in place of those before, and makes the summaries that are missing. After a mistake
// it has changed nothing.
func (f *Feeds) Use(ctx context.Context, feeds []*feed.Feed) error {
	var next []*running
	specs := map[string]*model.Spec{}
	for _, defined := range feeds {
		r := &running{Feed: defined, tally: newTally()}
		if before := f.named(defined.Name); before != nil {
			r.tally = before.tally
		}
		for _, s := range defined.Summaries {
			spec, err := f.check(ctx, s, specs[s.Name])
			if err != nil {
				return s.Blame(err)
			}
			specs[s.Name] = spec
			r.specs = append(r.specs, spec)
		}
		next = append(next, r)
	}
	for name, spec := range specs {
		// A full disk or a damaged summary is no mistake in the file, and must not keep the node from starting.
		if _, _, err := f.backend.Create(ctx, name, spec); err != nil {
			f.logger.Error("a feed's summary could not be made; each request will try again", "summary", name, "error", err)
		}
	}
	f.current.Store(&next)
	return nil
}

// check returns a summary's spec, unless it differs from the one that is stored, or from an earlier feed's.
func (f *Feeds) check(ctx context.Context, s *feed.Summary, earlier *model.Spec) (*model.Spec, error) {
	if err := cmp.Or(model.CheckName(s.Name), s.CheckColumns()); err != nil {
		return nil, err
	}
	spec, err := model.NewSpec(s.Spec)
	if err != nil {
		return nil, err
	}
	if earlier != nil {
		return spec, earlier.Same(spec, "an earlier feed", "this one")
	}
	// For a summary that exists, creating only compares the specs, former ones too.
	if _, _, err := f.backend.Describe(ctx, s.Name, false); err == nil {
		if _, _, err := f.backend.Create(ctx, s.Name, spec); fault.ReasonOf(err) == fault.NameTaken {
			return nil, err
		}
	}
	return spec, nil
}

func (f *Feeds) all() []*running { return *f.current.Load() }

func (f *Feeds) named(name string) *running {
	for _, r := range f.all() {
		if r.Name == name {
			return r
		}
	}
	return nil
}
