// Package compare scores the three top-n kinds against exact counts, at equal memory.
package compare

// The charts of docs/choosing.md.
//go:generate go run ../.. compare --no-time --plot ../../../../docs/images/compare-default.svg
//go:generate go run ../.. compare --no-time --keys 700 --plot ../../../../docs/images/compare-few-keys.svg

import (
	"context"
	"fmt"
	"runtime"
	"time"
)

// Limits keep a comparison within the sizes that every kind allows, and within a few GiB.
const (
	MaxMemory = 8 << 20
	MaxRows   = 20_000_000
	MaxShards = 256
)

// Options say how the kinds are tried.
type Options struct {
	// Memory is the most bytes that a sketch may take.
	Memory int
	// Top is the length of the list that is scored.
	Top int
	// Shards is how many consecutive slices of a stream are sketched apart and merged. With 1 there
	// is only the whole.
	Shards int
	// Timed asks for the time that an update takes, the only figure that varies from run to run.
	Timed bool
}

// Result is how one kind did on one stream, whole or merged.
type Result struct {
	Stream string `json:"stream"`
	Shards int    `json:"shards"`
	Kind   string `json:"kind"`
	// Options are the flags that give a summary this sketch.
	Options     string `json:"options"`
	MemoryBytes int    `json:"memoryBytes"`
	Score
	// NsPerUpdate is set only for a whole stream.
	NsPerUpdate *float64 `json:"nsPerUpdate,omitempty"`
}

// Run tries each kind on a stream, which must have rows. The results for the whole come first.
func Run(ctx context.Context, stream *Stream, options Options) ([]Result, error) {
	truth := newTruth(stream, options.Top)
	var whole, merged []Result
	for _, kind := range kinds {
		design, sketch, err := kind.fit(ctx, stream, options)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", kind.name, err)
		}
		result := Result{Stream: stream.Name, Shards: 1, Kind: kind.name, Options: design.flags, MemoryBytes: sketch.MemoryBytes()}
		if options.Shards > 1 {
			all, err := design.sketch(ctx, stream.split(options.Shards)...)
			if err != nil {
				return nil, err
			}
			result := result
			result.Shards, result.MemoryBytes, result.Score = options.Shards, all.MemoryBytes(), truth.score(all)
			merged = append(merged, result)
		}
		if options.Timed {
			if result.NsPerUpdate, err = timeUpdates(ctx, design, stream); err != nil {
				return nil, err
			}
		}
		result.Score = truth.score(sketch)
		whole = append(whole, result)
	}
	return append(whole, merged...), nil
}

// timeUpdates takes the best of three runs, since other work can only slow one down.
func timeUpdates(ctx context.Context, design design, stream *Stream) (*float64, error) {
	runtime.GC()
	var best time.Duration
	for run := range 3 {
		start := time.Now()
		if _, err := design.sketch(ctx, stream); err != nil {
			return nil, err
		}
		if took := time.Since(start); run == 0 || took < best {
			best = took
		}
	}
	return new(float64(best.Nanoseconds()) / float64(len(stream.Items))), nil
}
