package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// Score holds a sketch against the true top n. All its figures are shares: 1 is 100%.
type Score struct {
	// Recall is the share of the true top n in the sketch's. An item that ties with the last counts.
	Recall float64 `json:"recall"`
	// Error is the mean of |estimate - truth| / truth over the true top n, listed or not.
	Error float64 `json:"error"`
	// Width is the mean of (high - low) / truth over the same items.
	Width float64 `json:"width"`
}

// truth is the exact counts of a stream.
type truth struct {
	counts  map[string]uint64
	leaders []string
}

func newTruth(stream *Stream, top int) truth {
	counts := map[string]uint64{}
	for row, item := range stream.Items {
		counts[item] += stream.weight(row)
	}
	top = min(top, len(counts))
	least := slices.Sorted(maps.Values(counts))[len(counts)-top]
	var leaders []string
	for item, count := range counts {
		if count >= least {
			leaders = append(leaders, item)
		}
	}
	slices.SortFunc(leaders, func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	return truth{counts, leaders[:top]}
}

func (t truth) score(s sketch) (score Score) {
	n := len(t.leaders)
	for _, listed := range s.Top(n).Items {
		if t.counts[listed.Item] >= t.counts[t.leaders[n-1]] {
			score.Recall++
		}
	}
	for _, item := range t.leaders {
		answer, count := s.Frequency(item), float64(t.counts[item])
		score.Error += math.Abs(float64(answer.Estimate)-count) / count
		score.Width += float64(answer.High-answer.Low) / count
	}
	return Score{score.Recall / float64(n), score.Error / float64(n), score.Width / float64(n)}
}
