// Package upstream is both ends of sync, in which a source pushes its changes to its upstreams.
//
// Each node numbers the changes of its copy of an origin with stamps. An upstream keeps a receipt for each
// copy that it has had, and the source sends the cells with later stamps. The source stores nothing: it
// asks for the receipts when it starts, and again whenever the upstream's epoch has changed.
package upstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/catalog"
)

// drainPause is how long a drain waits before it tries again.
const drainPause = 250 * time.Millisecond

// Config says what is pushed where. The addresses are the only ones that a source dials.
type Config struct {
	Addresses []string
	// Patterns pick the summaries, as path.Match reads them. With none, all are pushed.
	Patterns           []string
	Every, Hold, Drain time.Duration
	DialOptions        []grpc.DialOption
	Logger             *slog.Logger
}

// Check refuses a config that cannot work.
func (c Config) Check() error {
	for _, address := range c.Addresses {
		if host, port, err := net.SplitHostPort(address); err != nil || host == "" || port == "" {
			return fmt.Errorf("upstream %q is not of the form HOST:PORT", address)
		}
	}
	for _, pattern := range c.Patterns {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return fmt.Errorf("%q is not a pattern of names; * stands for any text, and ? for one character", pattern)
		}
	}
	if c.Every <= 0 || c.Hold <= 0 || c.Drain <= 0 {
		return errors.New("the interval, the hold and the drain of sync must be positive")
	}
	return nil
}

// Pushes reports whether the summary of a name is pushed.
func (c Config) Pushes(name string) bool {
	return len(c.Patterns) == 0 || slices.ContainsFunc(c.Patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // Check has read it.
		return matches
	})
}

// Source pushes the summaries of a catalog. Its methods may be called concurrently.
type Source struct {
	config  Config
	catalog *catalog.Catalog
	links   []*link
	// releasing is held while the holds are moved on, and guards notedMs.
	releasing sync.Mutex
	notedMs   int64

	stop    context.CancelFunc
	running sync.WaitGroup
}

// New returns a source that dials nothing until it is used. It may have no upstream. It must be closed.
func New(config Config, summaries *catalog.Catalog) (*Source, error) {
	s := &Source{config: config, catalog: summaries}
	for _, address := range config.Addresses {
		if slices.ContainsFunc(s.links, func(l *link) bool { return l.address == address }) {
			continue
		}
		l, err := s.newLink(address)
		if err != nil {
			s.Close()
			return nil, err
		}
		s.links = append(s.links, l)
	}
	return s, nil
}

// Start starts the rounds, which go on until Drain.
func (s *Source) Start() {
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	for _, l := range s.links {
		s.running.Go(func() { l.run(ctx) })
	}
}

// Has reports whether the summary of a name has any upstream.
func (s *Source) Has(name string) bool { return len(s.links) > 0 && s.config.Pushes(name) }

func (s *Source) names() []string {
	return slices.DeleteFunc(s.catalog.Names(), func(name string) bool { return !s.config.Pushes(name) })
}

// Sync runs a round for each upstream, and says how it ended.
func (s *Source) Sync(ctx context.Context) ([]*summaryv1.Upstream, error) {
	all := make([]*summaryv1.Upstream, len(s.links))
	var running sync.WaitGroup
	for i, l := range s.links {
		running.Go(func() {
			err := l.round(ctx, true)
			all[i] = l.status()
			all[i].Error = textOf(err) // A later round may have ended since.
		})
	}
	running.Wait()
	return all, ctx.Err()
}

// Status says how each upstream stands.
func (s *Source) Status() (all []*summaryv1.Upstream) {
	for _, l := range s.links {
		all = append(all, l.status())
	}
	return all
}

// Drain ends the rounds and pushes what is left, for as long as it may. It fails if that was not all.
func (s *Source) Drain() error {
	s.stop()
	s.running.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), s.config.Drain)
	defer cancel()
	errs := make([]error, len(s.links))
	for i, l := range s.links {
		s.running.Go(func() { errs[i] = l.drain(ctx) })
	}
	s.running.Wait()
	return errors.Join(errs...)
}

// Close closes the connections.
func (s *Source) Close() {
	for _, l := range s.links {
		_ = l.conn.Close() // It fails only when called twice.
	}
}

// drain runs a round even if nothing has changed, since the upstream may have lost what it had.
func (l *link) drain(ctx context.Context) error {
	cause := errors.New("there was no time")
	for {
		if err := l.round(ctx, true); err != nil && ctx.Err() == nil {
			cause = err
		}
		behind := l.behind()
		if behind == 0 {
			return nil
		}
		select {
		case <-time.After(drainPause):
		case <-ctx.Done():
			return fmt.Errorf("upstream %s may lack rows of %d summaries (%w); they are kept, and are pushed after the next start",
				l.address, behind, cause)
		}
	}
}
