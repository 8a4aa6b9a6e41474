package topn_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/summaryd/summaryd/internal/workload"
)

func TestAddDoesNotAllocateOnceWarm(t *testing.T) {
	items := workload.Zipf(1, 1_000_000, 0.8).Items(20_000)
	forEachKind(t, func(t *testing.T, k kind) {
		s, weight := k.standard(), uint64(1<<32)
		// The first run is a warm-up. Rising weights keep the evictions coming.
		allocations := testing.AllocsPerRun(1, func() {
			for _, item := range items {
				weight += 1 << 20
				if err := s.Add(item, weight); err != nil {
					t.Fatal(err)
				}
			}
		})
		if allocations != 0 {
			t.Errorf("%v allocations in %d adds", allocations, len(items))
		}
	})
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestSmallSketchesAreSmall(t *testing.T) {
	forEachKind(t, func(t *testing.T, k kind) {
		sketches := make([]sketch, 10_000)
		before := liveBytes()
		for i := range sketches {
			sketches[i] = tally{}.add(t, k.standard(), row{workload.Item(i), 1}, row{workload.Item(i + 1), 2}, row{workload.Item(i + 2), 1 << 40})
		}
		held := (liveBytes() - before) / len(sketches)
		reported, encoded := sketches[0].MemoryBytes(), len(encode(sketches[0]))
		t.Logf("three items hold %d bytes, report %d and encode to %d", held, reported, encoded)
		if held > 800 || encoded > 200 || reported > held+8 || reported < held*9/10 {
			t.Error("too large, or misreported")
		}
		if reloaded := k.reload(t, sketches[0]).MemoryBytes(); reloaded > reported {
			t.Errorf("reloading grew the sketch to %d bytes", reloaded)
		}
		runtime.KeepAlive(sketches)
	})
}

func filled(tb testing.TB, k kind, seed uint64, rows int) sketch {
	s := k.standard()
	for _, item := range workload.Zipf(seed, 1_000_000, 1.1).Items(rows) {
		if err := s.Add(item, 1); err != nil {
			tb.Fatal(err)
		}
	}
	return s
}

func TestFullSketchesStayWithinTheirSize(t *testing.T) {
	limits := map[string]int{"cms": 64 << 10, "spacesaving": 90 << 10, "hybrid": 68 << 10}
	forEachKind(t, func(t *testing.T, k kind) {
		s := filled(t, k, 1, 100_000)
		t.Logf("holds %d bytes and encodes to %d", s.MemoryBytes(), len(encode(s)))
		if s.MemoryBytes() > limits[k.name] {
			t.Errorf("want at most %d bytes", limits[k.name])
		}
	})
}

func BenchmarkAdd(b *testing.B) {
	const n = 1 << 21
	uniform := workload.Uniform(1, 1_000_000).Items(n)
	streams := []struct {
		name  string
		items []string
		rise  uint64
	}{
		{"zipf1.1", workload.Zipf(1, 1_000_000, 1.1).Items(n), 0},
		{"few", workload.Zipf(1, 50, 1.1).Items(n), 0},
		{"uniform", uniform, 0},
		{"rising", uniform, 1},
	}
	for _, k := range kinds {
		for _, stream := range streams {
			b.Run(k.name+"/"+stream.name, func(b *testing.B) {
				s := k.standard()
				b.ReportAllocs()
				for i := uint64(0); b.Loop(); i++ {
					if err := s.Add(stream.items[i%n], 1+i*stream.rise); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkWholeSketch(b *testing.B) {
	for _, k := range kinds {
		inputs := make([]sketch, 16)
		for i := range inputs {
			inputs[i] = filled(b, k, uint64(i), 100_000)
		}
		run := func(name string, operation func()) {
			b.Run(k.name+"/"+name, func(b *testing.B) {
				for b.Loop() {
					operation()
				}
			})
		}
		run("merge16", func() { must(k.merge(inputs...)) })
		for _, n := range []int{100, 1000} {
			young := make([]sketch, n)
			for i := range young {
				young[i] = filled(b, k, uint64(i), 1000)
			}
			run(fmt.Sprint("merge-young", n), func() { must(k.merge(young...)) })
		}
		run("clone", func() { k.clone(inputs[0]) })
		run("top100", func() { inputs[0].Top(100) })
		run("marshal", func() { must(inputs[0].MarshalBinary()) })
		run("round-trip", func() { k.reload(b, inputs[0]) })
	}
}
