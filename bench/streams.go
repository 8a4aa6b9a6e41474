package main

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/workload"
)

const (
	streamBatches = 3000
	labelSets     = 1000
	manyLabelSets = 10_000
	labelName     = "host"
	// batchesPerMinute sets the pace of the rows' own times.
	batchesPerMinute = 1000
)

var firstTime = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// medianScript is the kind median with a learning rate, as a Redis user would write it.
var medianScript = fmt.Sprintf(`
local estimate = tonumber(redis.call('GET', KEYS[1]) or ARGV[1])
for i = 1, #ARGV do
	local value = tonumber(ARGV[i])
	if value > estimate then estimate = estimate + %[1]g elseif value < estimate then estimate = estimate - %[1]g end
end
redis.call('SET', KEYS[1], string.format('%%.17g', estimate))`, learningRate)

// feed is rows as batches, and the check of an answer about them.
type feed struct {
	batches []*summaryv1.Batch
	check   func(*summaryv1.Result) error
}

func (d items) feed() feed {
	f := feed{check: d.checkResult}
	for rows := range slices.Chunk(d.rows, batchRows) {
		f.batches = append(f.batches, &summaryv1.Batch{Items: rows})
	}
	return f
}

func (d values) feed() feed {
	f := feed{check: d.checkResult}
	for rows := range slices.Chunk(d.rows, batchRows) {
		f.batches = append(f.batches, &summaryv1.Batch{Values: rows})
	}
	return f
}

// withLabels gives each row one of n label sets, at random.
func (f feed) withLabels(n int) feed {
	hosts, draw := make([]string, n), workload.Uniform(2, n)
	for i := range hosts {
		hosts[i] = fmt.Sprintf("h%05d", i)
	}
	for _, batch := range f.batches {
		column := &summaryv1.LabelColumn{Name: labelName, Values: make([]string, batchRows)}
		for row := range column.Values {
			column.Values[row] = hosts[draw()]
		}
		batch.Labels = []*summaryv1.LabelColumn{column}
	}
	return f
}

// withTimes gives each batch one time, a step after the last.
func (f feed) withTimes(step time.Duration) feed {
	for i, batch := range f.batches {
		batch.TimesUnixMs = []int64{firstTime.Add(time.Duration(i) * step).UnixMilli()}
	}
	return f
}

func (f feed) encode() []encoded {
	requests := make([]encoded, len(f.batches))
	for i, batch := range f.batches {
		requests[i] = encodeUpdate(summaryName, batch)
	}
	return requests
}

func labelled(spec *summaryv1.Spec) *summaryv1.Spec {
	spec = proto.CloneOf(spec)
	spec.Labels = []string{labelName}
	return spec
}

func byMinute(spec *summaryv1.Spec) *summaryv1.Spec {
	spec = proto.CloneOf(spec)
	spec.Buckets = &summaryv1.Spec_Bucket{Bucket: durationpb.New(time.Minute)}
	return spec
}

// source gives the same rows each time, as new batches.
type source func() feed

func (l *lab) streamComparisons() []comparison {
	n := l.scaled(streamBatches) * batchRows
	someItems := sync.OnceValue(func() items { return usualItems(n) })
	someValues := sync.OnceValue(func() values { return newValues(n) })
	itemFeed, valueFeed := func() feed { return someItems().feed() }, func() feed { return someValues().feed() }

	toPFADD := func(name string, spec *summaryv1.Spec, rows source) comparison {
		return comparison{name: name, ours: l.streamSide(spec, rows), against: "Redis `PFADD`", peer: l.pfaddSide(someItems), target: 5}
	}
	toOneCell := func(name string, spec *summaryv1.Spec, rows source, sets int, target float64) comparison {
		return comparison{name: name, ours: l.labelsSide(spec, rows, sets), against: "one cell", peer: l.streamSide(spec, rows), target: target}
	}
	// Each run makes its own rows, which would else stay in memory.
	moreItems := func() feed { return usualItems(growthFactor * n).feed() }
	moreValues := func() feed { return newValues(growthFactor * n).feed() }
	toUsual := func(name string, large, usual side) comparison {
		return comparison{name: name, ours: large, against: "a tenth of the rows", peer: usual, target: 0.9}
	}
	return []comparison{
		toPFADD("stream/hybrid", hybridSpec, itemFeed),
		toPFADD("stream/quantile", quantileSpec, valueFeed),
		toPFADD("stream/median", medianSpec, valueFeed),
		toPFADD("stream/cms", cmsSpec, itemFeed),
		toPFADD("stream/spacesaving", spaceSavingSpec, itemFeed),
		{name: "stream/topk", ours: l.streamSide(hybridSpec, itemFeed), against: "Redis `TOPK.ADD`", peer: l.topKSide(someItems)},
		{name: "stream/lua", ours: l.streamSide(medianSpec, valueFeed), against: "Redis, median in Lua", peer: l.luaSide(someValues)},
		toOneCell("labels/hybrid", hybridSpec, itemFeed, labelSets, 0.5),
		toOneCell("labels/quantile", quantileSpec, valueFeed, labelSets, 0.65),
		toOneCell("labels/hybrid-10k", hybridSpec, itemFeed, manyLabelSets, 0.35),
		toOneCell("labels/quantile-10k", quantileSpec, valueFeed, manyLabelSets, 0.35),
		toUsual("long/hybrid", l.streamSide(hybridSpec, moreItems), l.streamSide(hybridSpec, itemFeed)),
		toUsual("long/hybrid-labels", l.labelsSide(hybridSpec, moreItems, labelSets), l.labelsSide(hybridSpec, itemFeed, labelSets)),
		toUsual("long/quantile-labels", l.labelsSide(quantileSpec, moreValues, labelSets), l.labelsSide(quantileSpec, valueFeed, labelSets)),
	}
}

// labelsSide spreads the rows over some label sets, and over minutes.
func (l *lab) labelsSide(spec *summaryv1.Spec, rows source, sets int) side {
	return l.streamSide(byMinute(labelled(spec)), func() feed { return rows().withLabels(sets).withTimes(time.Minute / batchesPerMinute) })
}

func (l *lab) streamSide(spec *summaryv1.Spec, rows source) side {
	return func() (sample, error) {
		f := rows()
		requests, check := f.encode(), f.check
		var elapsed time.Duration
		cpu, err := l.withSummary(spec, func(s *summaryd) (err error) {
			if elapsed, err = timed(func() error { return s.stream(requests, len(requests)) }); err != nil {
				return err
			}
			return s.verify(check)
		})
		return rate(len(requests)*batchRows, elapsed, cpu), err
	}
}

// redisSide times the commands that prepare returns, and then checks what they left.
func (l *lab) redisSide(prepare func(*redis) ([]encoded, error), check func(*redis) error) side {
	return func() (sample, error) {
		var commands []encoded
		var elapsed time.Duration
		cpu, err := l.withRedis(func(r *redis) (err error) {
			if commands, err = prepare(r); err != nil {
				return err
			}
			runtime.GC()
			if elapsed, err = timed(func() error { return r.stream(commands) }); err != nil {
				return err
			}
			return check(r)
		})
		return rate(len(commands)*batchRows, elapsed, cpu), err
	}
}

func (l *lab) pfaddSide(data func() items) side {
	return l.redisSide(
		func(*redis) ([]encoded, error) { return encodeCommands(data().rows, "PFADD", redisKey), nil },
		func(r *redis) error { return r.checkDistinct(data()) })
}

func (l *lab) topKSide(data func() items) side {
	return l.redisSide(func(r *redis) ([]encoded, error) {
		if err := r.reserveTopK(); err != nil {
			return nil, err
		}
		return encodeCommands(data().rows, "TOPK.ADD", redisKey), nil
	}, func(r *redis) error {
		top, err := r.call("TOPK.LIST", redisKey)
		if err != nil {
			return err
		}
		return data().checkTop(top)
	})
}

func (l *lab) luaSide(data func() values) side {
	return l.redisSide(func(r *redis) ([]encoded, error) {
		digest, err := r.call("SCRIPT", "LOAD", medianScript)
		if err != nil {
			return nil, err
		}
		texts := make([]string, len(data().rows))
		for i, value := range data().rows {
			texts[i] = strconv.FormatFloat(value, 'f', -1, 64)
		}
		return encodeCommands(texts, "EVALSHA", digest, "1", redisKey), nil
	}, func(r *redis) error {
		estimate, err := r.number("GET", redisKey)
		if err != nil {
			return err
		}
		return data().checkWalk(estimate)
	})
}
