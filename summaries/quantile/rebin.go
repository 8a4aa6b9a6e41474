package quantile

import (
	"fmt"

	"github.com/summaryd/summaryd/summaries/stats"
)

// rebinCache is how many bins a Rebinner remembers: at the default accuracy, 34 factors of ten.
const rebinCache = 1 << 12

// A Rebinner puts the weights of sketches into the buckets of another histogram. Each bin goes whole to
// the bucket of a value that is within the accuracy of all that it holds. It is not safe for concurrent use.
type Rebinner[Bucket any] struct {
	bucketOf func(value float64) Bucket
	options  Options
	scale    scale
	// cache saves most of the work, which is to find a bin's value.
	cache [rebinCache]rebinned[Bucket]
	bins  []bin
}

type rebinned[Bucket any] struct {
	known  bool
	key    int32
	bucket Bucket
}

// NewRebinner returns a Rebinner for the histogram whose buckets bucketOf finds.
func NewRebinner[Bucket any](bucketOf func(value float64) Bucket) *Rebinner[Bucket] {
	return &Rebinner[Bucket]{bucketOf: bucketOf}
}

// Rebin calls add for each bin of a sketch, from the lowest values to the highest.
func (r *Rebinner[Bucket]) Rebin(s *Sketch, add func(bucket Bucket, weight uint64)) {
	if s.options != r.options {
		r.reset(s)
	}
	r.each(s.bins.sorted(), add)
}

// RebinBinary is Rebin for what AppendBinary wrote, without making the sketch. It returns its Stats.
func (r *Rebinner[Bucket]) RebinBinary(data []byte, add func(bucket Bucket, weight uint64)) (stats.Sketch, error) {
	var s Sketch
	if err := r.read(&s, data); err != nil {
		return stats.Sketch{}, fmt.Errorf("rebin quantile sketch: %w", err)
	}
	r.each(r.bins, add)
	return s.stats, nil
}

func (r *Rebinner[Bucket]) read(s *Sketch, data []byte) (err error) {
	if r.bins, err = s.read(data, r.bins[:0]); err != nil {
		return err
	}
	if s.options != r.options || r.options == (Options{}) {
		empty, err := New(s.options)
		if err != nil {
			return err
		}
		r.reset(empty)
	}
	return s.checkWeights(r.bins)
}

func (r *Rebinner[Bucket]) reset(like *Sketch) {
	r.options, r.scale = like.options, like.scale
	clear(r.cache[:])
}

func (r *Rebinner[Bucket]) each(bins []bin, add func(Bucket, uint64)) {
	for _, b := range bins {
		cached := &r.cache[b.key&(rebinCache-1)]
		if !cached.known || cached.key != b.key {
			*cached = rebinned[Bucket]{known: true, key: b.key, bucket: r.bucketOf(r.scale.span(b.key).middle)}
		}
		add(cached.bucket, b.weight)
	}
}
