package compare

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/summaryd/summaryd/summaries/cms"
	"github.com/summaryd/summaryd/summaries/hybrid"
	"github.com/summaryd/summaryd/summaries/spacesaving"
	"github.com/summaryd/summaryd/summaries/topn"
)

const (
	// MaxTop is the most counters that a sketch can have.
	MaxTop    = 100_000
	cellBytes = 4
)

type sketch interface {
	Add(item string, weight uint64) error
	Top(n int) topn.List
	Frequency(item string) topn.Item
	MemoryBytes() int
}

// design is a kind at one size.
type design struct {
	flags string
	// sketch feeds each stream to a sketch of its own, and merges them.
	sketch func(ctx context.Context, streams ...*Stream) (sketch, error)
}

// kind has one dimension that is fitted to the memory. Its counters keep their default
// proportion to that, but are enough for the list.
type kind struct {
	name string
	// sizes gives the least of that dimension, and one that is as large as could fit.
	sizes  func(Options) (least, most int)
	design func(o Options, size int) design
}

var kinds = []kind{
	{
		name: "cms",
		// Its error option cannot ask for a width under 3 or over 271,828.
		sizes: func(o Options) (int, int) { return 3, min(o.Memory/cellBytes/5, 271_828) },
		design: func(o Options, width int) design {
			options := cms.DefaultOptions()
			options.Counters = max(o.Top, int(float64(options.Counters*width)*options.Error/math.E))
			// Three digits make a flag that people can type.
			errorText := strconv.FormatFloat(math.E/float64(width), 'g', 3, 64)
			options.Error, _ = strconv.ParseFloat(errorText, 64)
			return newDesign(options, cms.New, cms.Merge, "--counters %d --error %s", options.Counters, errorText)
		},
	},
	{
		name:  "spacesaving",
		sizes: func(o Options) (int, int) { return o.Top, min(o.Memory/32, MaxTop) },
		design: func(_ Options, counters int) design {
			return newDesign(spacesaving.Options{Counters: counters}, spacesaving.New, spacesaving.Merge, "--counters %d", counters)
		},
	},
	{
		name:  "hybrid",
		sizes: func(o Options) (int, int) { return 1, o.Memory / cellBytes / hybrid.DefaultOptions().Depth },
		design: func(o Options, width int) design {
			options := hybrid.DefaultOptions()
			options.Counters, options.Width = max(o.Top, options.Counters*width/options.Width), width
			return newDesign(options, hybrid.New, hybrid.Merge, "--counters %d --width %d", options.Counters, width)
		},
	},
}

func newDesign[O any, S sketch](options O, create func(O) (S, error), merge func(...S) (S, error), flags string, args ...any) design {
	return design{fmt.Sprintf(flags, args...), func(ctx context.Context, streams ...*Stream) (_ sketch, err error) {
		shards := make([]S, len(streams))
		for i, stream := range streams {
			if shards[i], err = create(options); err != nil {
				return nil, err
			}
			if err := stream.feed(ctx, shards[i]); err != nil {
				return nil, err
			}
		}
		if len(shards) == 1 {
			return shards[0], nil
		}
		return merge(shards...)
	}}
}

// fit finds, to 2%, the largest design that is within the memory at the end of the stream. It runs
// the stream for each guess, because the lengths of the items and the size of the weights count too.
func (k kind) fit(ctx context.Context, stream *Stream, o Options) (best design, filled sketch, err error) {
	least, most := k.sizes(o)
	smallest := math.MaxInt
	for low, high := least-1, max(least, most)+1; high-low > max(1, low/50); {
		size := (low + high) / 2
		guess := k.design(o, size)
		switch tried, err := guess.sketch(ctx, stream); {
		case err != nil:
			return best, nil, err
		case tried.MemoryBytes() <= o.Memory:
			low, best, filled = size, guess, tried
		default:
			high, smallest = size, min(smallest, tried.MemoryBytes())
		}
	}
	if filled == nil {
		return best, nil, fmt.Errorf("a top %d of %s takes at least %d bytes; raise --memory or lower --top", o.Top, stream.Name, smallest)
	}
	return best, filled, nil
}
