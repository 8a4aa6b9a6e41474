package service_test

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/timestamppb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
)

// event is a row whose value is in tenths, so that the oracle sees the decimal that a user wrote.
type event struct {
	host, path string
	timeMs     int64
	valued     bool
	tenths     int64
}

// bruteRule is a rule and a selection, with times in seconds and numbers as decimals.
type bruteRule struct {
	window, slide, lookback, minCount int64
	measure, baseline, direction      string
	ratio, floor                      string
	from, to                          int64
	byHost, onlyHostA, overlap        bool
	// With last, the question is asked in the last millisecond of the second now.
	last, lateness, now int64
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func drawBruteRule(random *rand.Rand) bruteRule {
	r := bruteRule{
		window: 1 + random.Int64N(7), slide: 1 + random.Int64N(5), minCount: pick[int64](random, 0, 0, 1, 1, 3),
		measure: pick(random, "COUNT", "SUM", "MEAN"), direction: pick(random, "UP", "DOWN", "BOTH"),
		baseline: pick(random, "OVERALL", "PREVIOUS", "AGO", "TRAILING"),
		ratio:    pick(random, "1", "1.2", "1.5", "2", "3"), floor: pick(random, "", "", "0", "0.3", "2"),
		from: pick[int64](random, -1000, -1000, -3), to: pick[int64](random, 1000, 1000, 12),
		byHost: random.IntN(3) == 0, onlyHostA: random.IntN(4) == 0, overlap: random.IntN(3) == 0,
	}
	switch r.baseline {
	case "AGO":
		r.lookback = 1 + random.Int64N(12)
	case "TRAILING":
		r.lookback = r.window + pick[int64](random, 0, 1, 6, 100)
	}
	return r
}

func (r bruteRule) request() string {
	rule := fmt.Sprintf("window{seconds:%d} slide{seconds:%d} measure:MEASURE_%s baseline:BASELINE_%s direction:DIRECTION_%s ratio:%s min_count:%d",
		r.window, r.slide, r.measure, r.baseline, r.direction, r.ratio, r.minCount)
	selection := fmt.Sprintf("from{seconds:%d} to{seconds:%d}", r.from, r.to)
	more := fmt.Sprint("overlap:", r.overlap)
	if r.last > 0 {
		selection, more = fmt.Sprintf("last{seconds:%d}", r.last), fmt.Sprintf("lateness{seconds:%d}", r.lateness)
	}
	if r.lookback > 0 {
		rule += fmt.Sprintf(" lookback{seconds:%d}", r.lookback)
	}
	if r.floor != "" {
		rule += " floor:" + r.floor
	}
	if r.byHost {
		selection += ` by:"host"`
	}
	if r.onlyHostA {
		selection += ` where{name:"host" values:"a"}`
	}
	return "rule{" + rule + "} selection{" + selection + "} " + more
}

// picks reports whether the window that starts at s is judged for a rise, and for a fall.
func (r bruteRule) picks(s, end int64) (rise, fall bool) {
	if r.last == 0 {
		picked := s+r.window <= end && s < r.to && (s >= r.from || r.overlap && s+r.window > r.from)
		return picked, picked
	}
	overlaps, settled := s+r.window > end-r.last, r.now-r.lateness
	rise = overlaps && s-r.slide+r.window <= r.now
	return rise, s+r.window <= settled && (overlaps || s+r.slide+r.window > settled)
}

func secondOf(e event) int64 { return int64(math.Floor(float64(e.timeMs) / 1000)) }

func secondsOf(events []event) (first, end int64) {
	first, end = math.MaxInt64, math.MinInt64
	for _, e := range events {
		first, end = min(first, secondOf(e)), max(end, secondOf(e)+1)
	}
	return first, end
}

// timeline is the seconds that the rows of all labels cover, and those of any silence longer than the rest.
type timeline struct{ first, end, silentFrom, silentTo int64 }

func timelineOf(events []event, first, end int64) timeline {
	seconds := []int64{end}
	for _, e := range events {
		seconds = append(seconds, min(secondOf(e), end))
	}
	slices.Sort(seconds)
	for i := 1; i < len(seconds); i++ {
		if silent := seconds[i] - seconds[i-1] - 1; silent > end-first-silent {
			return timeline{first, end, seconds[i-1] + 1, seconds[i]}
		}
	}
	return timeline{first: first, end: end}
}

// measureOver returns the rows in [from, to) and their measure, which is nil for the mean of nothing.
// A count or a sum is spread over so many seconds.
func (r bruteRule) measureOver(events []event, from, to, length int64) (rows int64, measure *big.Rat) {
	var values, tenths int64
	for _, e := range events {
		if second := secondOf(e); second >= from && second < to {
			if rows++; e.valued {
				values, tenths = values+1, tenths+e.tenths
			}
		}
	}
	switch {
	case r.measure == "COUNT":
		return rows, big.NewRat(rows*r.window, length)
	case r.measure == "SUM":
		return rows, big.NewRat(tenths*r.window, 10*length)
	case values == 0:
		return rows, nil
	default:
		return rows, big.NewRat(tenths, 10*values)
	}
}

func decimal(text string) *big.Rat {
	number, _ := new(big.Rat).SetString("0" + text)
	return number
}

// judge returns the value and the baseline of the window that starts at s, if it is an outlier.
func (r bruteRule) judge(events []event, s int64, all timeline) (value, baseline *big.Rat) {
	first, end := all.first, all.end
	span := map[string][2]int64{
		"OVERALL":  {first, end},
		"PREVIOUS": {s - r.slide, s - r.slide + r.window},
		"AGO":      {s - r.lookback, s - r.lookback + r.window},
		"TRAILING": {max(s-r.lookback, first), s},
	}[r.baseline]
	ownFirst, _ := secondsOf(events)
	length := span[1] - span[0]
	if r.measure != "MEAN" {
		length -= max(0, min(span[1], all.silentTo)-max(span[0], all.silentFrom))
	}
	rows, value := r.measureOver(events, s, s+r.window, r.window)
	rise, fall := r.picks(s, end)
	short := length < r.window && (r.baseline != "OVERALL" || length < end-first)
	if span[0] < first || short || rows < r.minCount || value == nil || rows == 0 && s < ownFirst {
		return nil, nil
	}
	if _, baseline = r.measureOver(events, span[0], span[1], length); baseline == nil {
		return nil, nil
	}
	if fall && r.direction != "UP" && baseline.Sign() > 0 && value.Cmp(new(big.Rat).Quo(baseline, decimal(r.ratio))) < 0 {
		return value, baseline
	}
	floor := decimal(r.floor)
	if r.floor == "" && r.measure == "COUNT" {
		floor = decimal("1")
	}
	baseline = slices.MaxFunc([]*big.Rat{baseline, floor}, (*big.Rat).Cmp)
	if rise && r.direction != "DOWN" && baseline.Sign() > 0 && value.Cmp(new(big.Rat).Mul(baseline, decimal(r.ratio))) > 0 {
		return value, baseline
	}
	return nil, nil
}

// outliers tries every window of every group.
func (r bruteRule) outliers(events []event) (found []*summaryv1.Outlier) {
	first, end := secondsOf(events)
	if r.last > 0 {
		end = r.now + 1
	}
	all, groups := timelineOf(events, first, end), map[string][]event{}
	for _, e := range events {
		if key := e.host + " " + e.path; e.host == "a" || !r.onlyHostA {
			if r.byHost {
				key = e.host
			}
			groups[key] = append(groups[key], e)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		host, path, withPath := strings.Cut(key, " ")
		labels := map[string]string{"host": host}
		if withPath {
			labels["path"] = path
		}
		for s := first; s < end; s++ {
			if rise, fall := r.picks(s, end); s%r.slide != 0 || !rise && !fall {
				continue
			}
			if value, baseline := r.judge(groups[key], s, all); value != nil {
				o := &summaryv1.Outlier{Labels: labels, Start: &timestamppb.Timestamp{Seconds: s}, End: &timestamppb.Timestamp{Seconds: s + r.window}}
				o.Value, _ = value.Float64()
				o.Baseline, _ = baseline.Float64()
				o.Ratio = o.GetValue() / o.GetBaseline()
				found = append(found, o)
			}
		}
	}
	return found
}

func factorOf(ratio float64) float64 { return max(ratio, 1/max(ratio, 0)) }

// checkEpisodes wants each episode to be the next windows that overlap or touch, and all of them.
func checkEpisodes(t tester, episodes []*summaryv1.Episode, windows []*summaryv1.Outlier) {
	for _, e := range episodes {
		n := 1
		for n < len(windows) && maps.Equal(windows[n].GetLabels(), windows[0].GetLabels()) &&
			windows[n].GetStart().GetSeconds() <= windows[n-1].GetEnd().GetSeconds() {
			n++
		}
		own := windows[:n]
		isPeak := func(w *summaryv1.Outlier) bool {
			return w.GetValue() == e.GetValue() && w.GetBaseline() == e.GetBaseline() && w.GetRatio() == e.GetRatio()
		}
		isFurther := func(w *summaryv1.Outlier) bool { return factorOf(w.GetRatio()) > factorOf(e.GetRatio()) }
		if e.GetWindows() != uint64(n) || !maps.Equal(e.GetLabels(), own[0].GetLabels()) ||
			e.GetStart().GetSeconds() != own[0].GetStart().GetSeconds() || e.GetEnd().GetSeconds() != own[n-1].GetEnd().GetSeconds() ||
			!slices.ContainsFunc(own, isPeak) || slices.ContainsFunc(own, isFurther) {
			t.Fatalf("%v is not the episode of %v", e, own)
		}
		windows = windows[n:]
	}
	wantEqual(t, len(windows), 0)
}

// drawEvents favours ties and leaves gaps. Its rows are in no order, and some lie before 1970.
func drawEvents(random *rand.Rand) []event {
	// Tenths that are not halves round, and could cancel to noise beside negative values.
	values := pick(random, []int64{1, 3, 3, 9, 12, 100}, []int64{-20, -5, 0, 10, 15, 30}, []int64{10, 10, 10, 1e12})
	reach := pick[int64](random, 4000, 15_000, 40_000)
	events := make([]event, pick(random, 2, 10, 40, 120))
	for i := range events {
		events[i] = event{
			host: pick(random, "a", "a", "b"), path: pick(random, "", "x"), timeMs: random.Int64N(2*reach) - reach,
			valued: random.IntN(8) > 0, tenths: pick(random, values...),
		}
	}
	events[0].host, events[0].valued = "a", true
	events[1].timeMs += pick[int64](random, 0, 0, -200_000, 200_000)
	return events
}

func (n *node) sendEvents(name string, events []event) {
	n.create(name, `outlier{window{seconds:1}} labels:["host", "path"]`)
	for _, e := range events {
		batch := &summaryv1.Batch{
			TimesUnixMs: []int64{e.timeMs},
			Labels:      []*summaryv1.LabelColumn{{Name: "host", Values: []string{e.host}}, {Name: "path", Values: []string{e.path}}},
		}
		if e.valued {
			batch.Values = []float64{float64(e.tenths) / 10}
		}
		_, err := n.Update(n.t.Context(), &summaryv1.UpdateRequest{Name: name, Batch: batch})
		must(n.t, err)
	}
}

func TestOutliersMatchBruteForce(t *testing.T) {
	t.Parallel()
	n, fired := startWith(t, service.Config{InMemory: true}), map[string]bool{}
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 4))
		name, events := fmt.Sprint("seed", seed), drawEvents(random)
		cut := random.IntN(len(events))
		n.sendEvents(name, events[:cut])
		n.sendEvents(name+"-shard", events[cut:])
		n.merge(name, n.serialize(name+"-shard"))
		for range 25 {
			rule := drawBruteRule(random)
			if n.checkOutliers(name, rule, events) {
				fired[rule.measure+rule.baseline+rule.direction] = true
			}
		}
	}
	wantEqual(t, len(fired), 3*4*3)
}

func TestLiveOutliersMatchBruteForce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, fired := startWith(t, service.Config{InMemory: true}), map[string]bool{}
		time.Sleep(999 * time.Millisecond)
		now := time.Now().Unix()
		for seed := range uint64(30) {
			random := rand.New(rand.NewPCG(seed, 5))
			name, events := fmt.Sprint("seed", seed), drawEvents(random)
			_, end := secondsOf(events)
			silent := pick[int64](random, 0, 0, 1, 4, 100)
			for i := range events {
				events[i].timeMs += 1000 * (now + 1 - silent - end)
			}
			n.sendEvents(name, events)
			for range 25 {
				rule := drawBruteRule(random)
				rule.last, rule.lateness, rule.now = pick[int64](random, 1, 3, 10, 120), pick[int64](random, 0, 1, 5), now
				if n.checkOutliers(name, rule, events) {
					fired[rule.baseline+rule.direction] = true
				}
			}
		}
		wantEqual(t, len(fired), 4*3)
	})
}

// checkOutliers reports whether there are any.
func (n *node) checkOutliers(name string, rule bruteRule, events []event) bool {
	got, want := n.outliers(name, rule.request()), rule.outliers(events)
	if !slices.EqualFunc(got.GetOutliers(), want, sameOutlier) {
		diff := gocmp.Diff(want, got.GetOutliers(), protocmp.Transform(), cmpopts.EquateApprox(1e-14, 0))
		n.t.Fatalf("%s, %s (-want +got):\n%s", name, rule.request(), diff)
	}
	checkEpisodes(n.t, got.GetEpisodes(), got.GetOutliers())
	return len(want) > 0
}

func sameOutlier(a, b *summaryv1.Outlier) bool {
	near := func(x, y float64) bool { return math.Abs(x-y) <= 1e-14*math.Abs(y) }
	return maps.Equal(a.GetLabels(), b.GetLabels()) &&
		a.GetStart().AsTime().Equal(b.GetStart().AsTime()) && a.GetEnd().AsTime().Equal(b.GetEnd().AsTime()) &&
		near(a.GetValue(), b.GetValue()) && near(a.GetBaseline(), b.GetBaseline()) && near(a.GetRatio(), b.GetRatio())
}
