package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const (
	worstName = "questions/worst"
	liveName  = "questions/live-outliers"

	worstKept = 10
	// idleAfter is when a new server has given back what it needed to start.
	idleAfter = 2500 * time.Millisecond
	// liveReads is how many reads make one timing, since each takes about a millisecond.
	liveReads = 100
)

func (l *lab) questionTrials() []trial {
	return []trial{{[]string{worstName}, l.worstTrial}, {[]string{liveName}, l.liveTrial}}
}

func (l *lab) worstTrial() error {
	return cmp.Or(l.worstIn("memory", labelled(quantileSpec)), l.worstIn("blocks", byMinute(labelled(quantileSpec))))
}

func (l *lab) worstIn(place string, spec *summaryv1.Spec) error {
	groups := l.scaled(100_000)
	_, err := l.withSummary(spec, func(s *summaryd) error {
		if err := loadGroups(s.client, groups); err != nil {
			return err
		}
		request := &summaryv1.QueryRequest{Name: summaryName, Selection: &summaryv1.Selection{By: []string{labelName}}}
		all, err := l.costOf(s, request)
		if err != nil {
			return err
		}
		request.Sort, request.Limit = "p99", worstKept
		worst, err := l.costOf(s, request)
		if err != nil {
			return err
		}
		what := fmt.Sprintf("the %d worst of %d groups in %s, against all of them: ", worstKept, groups, place)
		printRatio(worstName, what+"time", worst.seconds, all.seconds, 1, formatSeconds)
		printRatio(worstName, what+"growth of the server's memory", worst.bytes, all.bytes, 0.1, formatBytes)
		return checkWorst(worst.results, all.results, groups)
	})
	return err
}

func loadGroups(c *client, groups int) error {
	const perBatch = 1000
	return c.streamEach((groups+perBatch-1)/perBatch, func(i int) encoded {
		column := &summaryv1.LabelColumn{Name: labelName}
		batch := &summaryv1.Batch{TimesUnixMs: []int64{firstTime.UnixMilli()}, Labels: []*summaryv1.LabelColumn{column}}
		for row := i * perBatch * rowsPerCell; row < min((i+1)*perBatch, groups)*rowsPerCell; row++ {
			column.Values = append(column.Values, host(row/rowsPerCell))
			batch.Values = append(batch.Values, latencies()[row%len(latencies())])
		}
		return encodeUpdate(summaryName, batch)
	})
}

// readCost is the medians of some runs of a query, and its answer.
type readCost struct {
	seconds, bytes float64
	results        []*summaryv1.Result
}

// costOf gives each run a new process, so that none finds memory that another has left.
func (l *lab) costOf(s *summaryd, request *summaryv1.QueryRequest) (cost readCost, err error) {
	var growths []int
	cost.seconds, err = l.median(func() (time.Duration, error) {
		if err := s.restart(); err != nil {
			return 0, err
		}
		time.Sleep(idleAfter)
		// This makes the peak start again from what is resident.
		if err := os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", s.process.Process.Pid), []byte("5"), 0o600); err != nil {
			return 0, err
		}
		before, mapped := residentBytes(s.process), mappedBytes(s)
		elapsed, err := timed(func() error {
			reply, err := s.Query(s.ctx, request, grpc.MaxCallRecvMsgSize(256*mebibyte))
			cost.results = reply.GetResults()
			return err
		})
		growths = append(growths, peakBytes(s.process)-before-(mappedBytes(s)-mapped))
		return elapsed, err
	})
	if err == nil {
		cost.bytes = medianOf(growths, func(bytes int) float64 { return float64(bytes) })
	}
	return cost, err
}

// mappedBytes is the pages of files that are resident, which are the system's to take back.
func mappedBytes(s *summaryd) int { return processFigure(s.process, "status", "RssFile") << 10 }

func checkWorst(worst, all []*summaryv1.Result, groups int) error {
	if len(all) != groups || len(worst) != min(worstKept, groups) {
		return fmt.Errorf("the answers have %d and %d groups", len(all), len(worst))
	}
	tail := func(r *summaryv1.Result) float64 { return r.GetQuantiles()[2].GetValue() }
	slices.SortStableFunc(all, func(a, b *summaryv1.Result) int { return cmp.Compare(tail(b), tail(a)) })
	for i, result := range worst {
		all[i].SortValue = new(tail(all[i]))
		if !proto.Equal(result, all[i]) {
			return fmt.Errorf("result %d is %v; want %v", i, result, all[i])
		}
	}
	return nil
}

func (l *lab) liveTrial() error {
	day, err := l.liveSeconds(minutesPerDay)
	if err != nil {
		return err
	}
	days := l.scaled(365)
	year, err := l.liveSeconds(days * minutesPerDay)
	if err == nil {
		printRatio(liveName, fmt.Sprintf("`outliers --last 5m`, `trailing:1h`, on %d days of minutes against one", days), year, day, level, formatSeconds)
	}
	return err
}

// liveSeconds loads so many minutes up to now, in the last four of which one label set is slow, and times the search for it.
func (l *lab) liveSeconds(minutes int) (seconds float64, err error) {
	request := &summaryv1.QueryOutliersRequest{
		Name: summaryName, Selection: &summaryv1.Selection{Last: durationpb.New(5 * time.Minute)},
		Rule: &summaryv1.OutlierRule{
			Window: durationpb.New(10 * time.Minute), Slide: durationpb.New(time.Minute),
			Baseline: summaryv1.Baseline_BASELINE_TRAILING, Lookback: durationpb.New(time.Hour),
		},
	}
	_, err = l.withSummary(byMinute(labelled(quantileSpec)), func(s *summaryd) error {
		if err := cmp.Or(loadUpToNow(s.client, minutes), s.restart()); err != nil {
			return err
		}
		seconds, err = l.median(func() (time.Duration, error) {
			elapsed, err := timed(func() error { return findSlowHost(s.client, request) })
			return elapsed / liveReads, err
		})
		return err
	})
	return seconds, err
}

func findSlowHost(c *client, request *summaryv1.QueryOutliersRequest) error {
	for range liveReads {
		reply, err := c.QueryOutliers(c.ctx, request)
		if err != nil {
			return err
		}
		if found := reply.GetEpisodes(); len(found) != 1 || found[0].GetLabels()[labelName] != host(0) {
			return fmt.Errorf("the episodes are %v; want one of %s", found, host(0))
		}
	}
	return nil
}

// loadUpToNow sends a row a minute for each of five label sets, a day to a batch.
func loadUpToNow(c *client, minutes int) error {
	const sets = 5
	now := time.Now()
	return c.streamEach(minutes/minutesPerDay, func(day int) encoded {
		column := &summaryv1.LabelColumn{Name: labelName}
		batch := &summaryv1.Batch{Labels: []*summaryv1.LabelColumn{column}}
		for row := range minutesPerDay * sets {
			ago, set, value := minutes-1-day*minutesPerDay-row/sets, row%sets, 50.0
			if ago < 4 && set == 0 {
				value = 5000
			}
			column.Values = append(column.Values, host(set))
			batch.Values = append(batch.Values, value)
			batch.TimesUnixMs = append(batch.TimesUnixMs, now.Add(-time.Duration(ago)*time.Minute).UnixMilli())
		}
		return encodeUpdate(summaryName, batch)
	})
}
