package model

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestASeriesAgreesWithAMapInBothItsForms(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, buckets := range []int64{3, maxListed, 4 * maxListed} {
		s, truth := new(series), map[int64]*cell{}
		for range 3000 {
			bucket := random.Int64N(buckets) - buckets/2
			switch found := s.find(bucket); {
			case found != truth[bucket]:
				t.Fatalf("bucket %d holds %v, want %v", bucket, found, truth[bucket])
			case found == nil:
				truth[bucket] = &cell{bucket: bucket}
				s.insert(truth[bucket])
			case random.IntN(3) == 0:
				delete(truth, bucket)
				s.remove(bucket)
			}
			span := Span{bucket - random.Int64N(buckets), bucket + random.Int64N(buckets) - 1}
			want := slices.DeleteFunc(slices.Sorted(maps.Keys(truth)), func(b int64) bool { return !span.Holds(b) })
			var got []int64
			for found := range s.within(span) {
				got = append(got, found.bucket)
			}
			if slices.Sort(got); !slices.Equal(got, want) || s.empty() != (len(truth) == 0) {
				t.Fatalf("%v holds %v, want %v", span, got, want)
			}
		}
		if mapped := s.mapped != nil; mapped != (buckets > maxListed) {
			t.Errorf("with %d buckets, mapped is %v", buckets, mapped)
		}
	}
}
