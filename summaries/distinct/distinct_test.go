package distinct_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/summaryd/summaryd/summaries/distinct"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sketchOf returns a sketch of n different items, which no other prefix shares.
func sketchOf(t testing.TB, prefix string, n int) *distinct.Sketch {
	s := new(distinct.Sketch)
	for i := range n {
		must(t, s.Add(prefix+strconv.Itoa(i)))
	}
	return s
}

func encode(t testing.TB, s *distinct.Sketch) []byte {
	data, err := s.MarshalBinary()
	must(t, err)
	return data
}

func TestSmallCountsAreExact(t *testing.T) {
	var s distinct.Sketch
	for n := range uint64(2049) {
		if s.Estimate() != n || s.Count() != 2*n {
			t.Fatalf("%d items, each twice, give %d in %d rows", n, s.Estimate(), s.Count())
		}
		for range 2 {
			must(t, s.Add(strconv.FormatUint(n, 10)))
		}
	}
}

func TestAccuracy(t *testing.T) {
	const streams = 20
	for _, n := range []int{2049, 10_000, 40_000, 200_000} {
		var squares, worst float64
		for stream := range streams {
			s := sketchOf(t, fmt.Sprint(stream, "/"), n)
			// Doubling the rows keeps the bound of Count from hiding an overestimate.
			s, err := distinct.Merge(s, s)
			must(t, err)
			miss := math.Abs(float64(s.Estimate())/float64(n) - 1)
			squares, worst = squares+miss*miss, max(worst, miss)
		}
		rms := math.Sqrt(squares / streams)
		t.Logf("%d items: root mean square error %.2f%%, worst %.2f%%", n, 100*rms, 100*worst)
		if rms > 0.01 || worst > 0.025 {
			t.Errorf("%d items are not counted to about 1%%", n)
		}
	}
}

func TestOrderShardsReadsAndReloadsLeaveNoTrace(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{0, 1, 100, 2048, 2049, 3000, 20_000} {
		whole := sketchOf(t, "", n)
		for _, shardCount := range []int{1, 2, 7} {
			shards := make([]*distinct.Sketch, shardCount)
			for i := range shards {
				shards[i] = new(distinct.Sketch)
			}
			for _, item := range random.Perm(n) {
				// Shards of unequal size meet in both forms.
				shard := shards[min(random.IntN(shardCount), random.IntN(shardCount))]
				must(t, shard.Add(strconv.Itoa(item)))
				if random.IntN(500) == 0 {
					shard.Estimate()
					must(t, shard.UnmarshalBinary(encode(t, shard)))
				}
			}
			random.Shuffle(shardCount, func(i, j int) { shards[i], shards[j] = shards[j], shards[i] })
			merged, err := distinct.Merge(shards...)
			must(t, err)
			if !bytes.Equal(encode(t, merged), encode(t, whole)) || merged.Estimate() != whole.Estimate() {
				t.Errorf("%d items in %d shards give another sketch: %d, not %d", n, shardCount, merged.Estimate(), whole.Estimate())
			}
		}
	}
}

func TestReadsMayRunAtOnceAndCopiesAreIndependent(t *testing.T) {
	for _, n := range []int{100, 5000} {
		s := sketchOf(t, "", n)
		before := encode(t, s)
		var readers sync.WaitGroup
		for range 4 {
			readers.Go(func() {
				s.Estimate()
				merged, _ := distinct.Merge(s)
				for i := range 100 {
					_, _ = merged.Add(strconv.Itoa(-i)), s.Clone().Add(strconv.Itoa(-i))
				}
			})
		}
		readers.Wait()
		if !bytes.Equal(encode(t, s), before) {
			t.Errorf("reading changed a sketch of %d items", n)
		}
	}
}

func TestMemoryStartsSmallAndStops(t *testing.T) {
	for n, limit := range map[int]int{3: 80, 2048: 16_500, 100_000: 16_500} {
		if got := sketchOf(t, "", n).MemoryBytes(); got > limit {
			t.Errorf("%d items take %d bytes, want at most %d", n, got, limit)
		}
	}
}

// A change here means that stored sketches no longer merge with new ones.
func TestBytesStayTheSame(t *testing.T) {
	for n, want := range map[int]string{3: "ca2e7e07e668f3e5", 5000: "ba30ce02f814b452"} {
		if got := fmt.Sprintf("%.8x", sha256.Sum256(encode(t, sketchOf(t, "", n)))); got != want {
			t.Errorf("the bytes of %d items have the digest %s, want %s", n, got, want)
		}
	}
}

func encoding(rows uint64, hashCount byte, rest ...[]byte) []byte {
	return slices.Concat(binary.AppendUvarint([]byte{1, 'd'}, rows), []byte{hashCount}, slices.Concat(rest...))
}

func registers(header string, value byte) []byte {
	return append([]byte(header+"\x00\x00\x40\x00"), bytes.Repeat([]byte{value}, 1<<14)...)
}

const dense = "\x02\x0e\x00\x00"

func TestImpossibleBytesAreRefused(t *testing.T) {
	one, two := []byte("\x01       "), []byte("\x02       ")
	for _, c := range []struct {
		data []byte
		want string
	}{
		{nil, "cut short"},
		{[]byte{1, 't', 0, 0}, "another kind"},
		{encoding(1<<63, 0), "count is"},
		{encoding(0, 0, one), "trailing"},
		{encoding(1, 2, one, two), "at most 1"},
		{encoding(2, 2, one), "cut short"},
		{encoding(2, 2, two, one), "out of order"},
		{encoding(2, 2, one, one), "out of order"},
		{encoding(1, 0), "cut short"},
		{encoding(1e6, 0, registers("\x02\x0e\x00\x01", 1)), "dense form"},
		{encoding(1e6, 0, registers("\x02\x12\x00\x00", 1)), "dense form"},
		{encoding(1e6, 0, registers(dense, 0)), "0 registers"},
		{encoding(3000, 0, registers(dense, 1)), "16384 registers"},
		{encoding(1e6, 0, registers(dense, 52)), "max 51"},
	} {
		s := sketchOf(t, "", 3)
		if err := s.UnmarshalBinary(c.data); err == nil || !strings.Contains(err.Error(), c.want) || s.Estimate() != 3 {
			t.Errorf("%.20x gives %v and %d items, want %q and no change", c.data, err, s.Estimate(), c.want)
		}
	}
}

func TestTheRowLimitChangesNothing(t *testing.T) {
	var full distinct.Sketch
	must(t, full.UnmarshalBinary(encoding(math.MaxInt64, 1, make([]byte, 8))))
	_, err := distinct.Merge(&full, sketchOf(t, "", 1))
	if err == nil || full.Add("more") == nil || full.Count() != math.MaxInt64 || full.Estimate() != 1 {
		t.Errorf("a full sketch took more: %v, %d rows, %d items", err, full.Count(), full.Estimate())
	}
}

func FuzzUnmarshalBinary(f *testing.F) {
	for _, n := range []int{0, 3, 3000} {
		f.Add(encode(f, sketchOf(f, "", n)))
	}
	f.Add(encoding(1e6, 0, registers(dense, 51)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var s distinct.Sketch
		if s.UnmarshalBinary(data) == nil && (!bytes.Equal(encode(t, &s), data) || s.Estimate() > s.Count()) {
			t.Errorf("accepted bytes do not round trip, or give %d items in %d rows", s.Estimate(), s.Count())
		}
	})
}
