package compare

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/wire"
	"github.com/summaryd/summaryd/internal/workload"
)

// Stream is rows held in memory, so that every kind gets the same ones and reading is not timed.
type Stream struct {
	Name  string
	Items []string
	// Weights is nil if they are all 1.
	Weights []uint64
}

// Shape describes generated streams.
type Shape struct {
	Rows, Keys int
	// Skew is the exponent of the Zipf law.
	Skew float64
	Seed uint64
}

// eras is how many sets of leaders the drifting stream has.
const eras = 4

// Streams yields a uniform, a Zipf and a drifting stream, making each only when it is wanted.
func (s Shape) Streams(yield func(*Stream) bool) {
	for _, generated := range []struct {
		name string
		keys workload.Stream
	}{
		{"uniform", workload.Uniform(s.Seed, s.Keys)},
		{"zipf", workload.Zipf(s.Seed, s.Keys, s.Skew)},
		{"drifting", workload.Drifting(s.Seed, s.Keys, s.Skew, (s.Rows+eras-1)/eras)},
	} {
		if !yield(&Stream{Name: generated.name, Items: generated.keys.Items(s.Rows)}) {
			return
		}
	}
}

// Append adds the rows of a batch, but for those of weight 0.
func (s *Stream) Append(encoded wire.Batch) error {
	var batch summaryv1.Batch
	if err := proto.Unmarshal(encoded, &batch); err != nil {
		return err
	}
	if len(s.Items)+len(batch.GetItems()) > MaxRows {
		return fmt.Errorf("%s has over %d rows, the most that compare holds; give it a part", s.Name, MaxRows)
	}
	for i, item := range batch.GetItems() {
		if weights := batch.GetWeights(); len(weights) == 0 {
			s.Items = append(s.Items, item)
		} else if weights[i] > 0 {
			s.Items, s.Weights = append(s.Items, item), append(s.Weights, weights[i])
		}
	}
	return nil
}

func (s *Stream) weight(row int) uint64 {
	if s.Weights == nil {
		return 1
	}
	return s.Weights[row]
}

func (s *Stream) feed(ctx context.Context, to sketch) error {
	row := 0
	for items := range slices.Chunk(s.Items, 1<<16) {
		if err := ctx.Err(); err != nil {
			return err
		}
		for _, item := range items {
			if err := to.Add(item, s.weight(row)); err != nil {
				return err
			}
			row++
		}
	}
	return nil
}

// split cuts the stream into n consecutive slices, as time buckets would.
func (s *Stream) split(n int) []*Stream {
	parts := make([]*Stream, n)
	cut := func(i int) int64 { return int64(i) * int64(len(s.Items)) / int64(n) }
	for i := range parts {
		parts[i] = &Stream{Items: s.Items[cut(i):cut(i+1)]}
		if s.Weights != nil {
			parts[i].Weights = s.Weights[cut(i):cut(i+1)]
		}
	}
	return parts
}
