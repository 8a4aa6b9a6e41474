package main

import (
	"cmp"
	"fmt"
	"math"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/workload"
)

const (
	weekName = "rollups/week"
	yearName = "rollups/year"
	topName  = "rollups/top"

	day    = 24 * time.Hour
	routes = 100
	// calmBatches is the batches of a minute in the week, and in the day of items.
	calmBatches = routes * rowsPerCell / batchRows
	topItems    = 100
)

// withRollups returns a spec with minute buckets and some rollups, all kept for ever.
func withRollups(spec *summaryv1.Spec, widths ...time.Duration) *summaryv1.Spec {
	spec = byMinute(spec)
	for _, width := range widths {
		spec.Rollups = append(spec.Rollups, &summaryv1.Rollup{Width: durationpb.New(width)})
	}
	return spec
}

func (l *lab) rollupComparisons() []comparison {
	n := l.scaled(streamBatches) * batchRows
	someItems := sync.OnceValue(func() items { return usualItems(n) })
	someValues := sync.OnceValue(func() values { return newValues(n) })
	itemFeed := func() feed { return someItems().feed() }
	valueFeed := func() feed { return someValues().feed().withLabels(routes) }

	toNone := func(name string, spec *summaryv1.Spec, rows func() feed, perMinute time.Duration, target float64) comparison {
		paced := func() feed { return rows().withTimes(time.Minute / perMinute) }
		ours := l.streamSide(withRollups(spec, time.Hour, day), paced)
		return comparison{name: name, ours: ours, against: "no rollups", peer: l.streamSide(byMinute(spec), paced), target: target}
	}
	return []comparison{
		toNone("rollups/ingest/quantile", labelled(quantileSpec), valueFeed, calmBatches, 0.7),
		toNone("rollups/ingest/quantile-busy", labelled(quantileSpec), valueFeed, batchesPerMinute, 0.7),
		toNone("rollups/ingest/hybrid", hybridSpec, itemFeed, calmBatches, 0.5),
		toNone("rollups/ingest/hybrid-busy", hybridSpec, itemFeed, batchesPerMinute, 0.5),
		toNone("rollups/ingest/hybrid-routes", labelled(hybridSpec), func() feed { return itemFeed().withLabels(routes) }, batchesPerMinute, 0.5),
	}
}

func (l *lab) rollupTrials() []trial {
	return []trial{
		{[]string{weekName, yearName}, l.routesTrial},
		{[]string{topName}, l.topTrial},
	}
}

func (l *lab) topTrial() error {
	rows := workload.Zipf(1, keys, 0.8).Items(l.scaled(minutesPerDay*calmBatches) * batchRows)
	truth := map[string]uint64{}
	for _, item := range rows {
		truth[item]++
	}
	batches := items{rows: rows}.feed()
	requests := batches.withTimes(day / time.Duration(len(batches.batches))).encode()
	_, err := l.withSummary(withRollups(hybridSpec, day), func(s *summaryd) error {
		if err := cmp.Or(s.stream(requests, len(requests)), s.restart()); err != nil {
			return err
		}
		reply, err := s.Query(s.ctx, &summaryv1.QueryRequest{Name: summaryName, Top: new(uint32(topItems))})
		result, missing := onlyResult(reply)
		if err := cmp.Or(err, missing, checkCount(result.GetCount(), len(rows)), checkTopList(result, truth)); err != nil {
			return err
		}
		meanError, certain := 0.0, 0
		for _, item := range result.GetTop() {
			meanError += math.Abs(float64(item.GetEstimate())/float64(truth[item.GetItem()])-1) / topItems
			if item.GetCertain() {
				certain++
			}
		}
		what := fmt.Sprintf("mean error of a day's top %d, of %.3g M items", topItems, float64(len(rows))/1e6)
		printRow("`"+topName+"`", what, fmt.Sprintf("%.2g%%", 100*meanError), "< 0.1%", yesOrNo(meanError < 0.001))
		printRow("`"+topName+"`", "items that are certain, with no false bound", fmt.Sprint(certain), "≥ 95", yesOrNo(certain >= 95))
		return nil
	})
	return err
}

// checkTopList checks every bound of a list, and every claim that an item is certain.
func checkTopList(result *summaryv1.Result, truth map[string]uint64) error {
	listed := map[string]bool{}
	for _, item := range result.GetTop() {
		listed[item.GetItem()] = true
	}
	if len(listed) != topItems {
		return fmt.Errorf("the list has %d different items; want %d", len(listed), topItems)
	}
	var unlisted uint64
	for item, count := range truth {
		if !listed[item] {
			unlisted = max(unlisted, count)
		}
	}
	if unlisted > result.GetUnlistedHigh() {
		return fmt.Errorf("no unlisted item is said to pass %d, but one has %d", result.GetUnlistedHigh(), unlisted)
	}
	for _, item := range result.GetTop() {
		count := truth[item.GetItem()]
		if count < item.GetLow() || count > item.GetHigh() || item.GetCertain() && count < unlisted {
			return fmt.Errorf("the list has %v; the truth is %d, and %d for the first unlisted item", item, count, unlisted)
		}
	}
	return nil
}
