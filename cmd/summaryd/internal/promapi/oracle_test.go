package promapi

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"testing"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/summaryd/summaryd/service"
)

// The errors that the docs state.
const (
	sketchError = 0.01
	fineError   = 0.0028
	chartError  = 0.022
)

const (
	// levels leaves days before 20 days ago, and hours before 6 days ago. No check depends on just where.
	levels      = `"bucket": "60s", "retain": "518400s", "rollups": [{"width": "3600s", "retain": "1728000s"}, {"width": "86400s"}]`
	labelsField = `"labels": ["route", "status"]`
)

// shop is rows in order of time.
type shop []row

// newShop makes 30 days up to yesterday's start, the last hours densely. One route has rows only now and
// then, and nothing has for three hours of the last day.
func newShop(end time.Time) (rows shop) {
	random := rand.New(rand.NewPCG(23, 7))
	for at := end.Add(-30 * day); at.Before(end); {
		r := row{at: at, route: []string{"/", "/cart", "/cart", "/rare"}[random.IntN(4)], status: "200", value: math.Exp(3 + random.NormFloat64())}
		r.client = fmt.Sprint("c", int(math.Exp(3*random.Float64())))
		switch random.IntN(20) {
		case 0:
			r.value = 0
		case 1, 2:
			r.value, r.status = -r.value, "500"
		}
		left := end.Sub(at)
		if silent := left > 4*time.Hour && left < 7*time.Hour; !silent && (r.route != "/rare" || at.Hour()%3 == 0) {
			rows = append(rows, r)
		}
		pause := 40 * time.Minute
		if left < 9*time.Hour {
			pause = 30 * time.Second
		}
		at = at.Add(time.Duration(random.Int64N(pause.Milliseconds())+1) * time.Millisecond)
	}
	return rows
}

func (s shop) between(from, to time.Time) shop {
	first := func(t time.Time) int { return sort.Search(len(s), func(i int) bool { return !s[i].at.Before(t) }) }
	return s[first(from):first(to)]
}

// before returns the rows of the whole minutes that end in a range.
func (s shop) before(t time.Time, length time.Duration) shop {
	return s.between(t.Add(-length).Truncate(time.Minute), t.Truncate(time.Minute))
}

func (s shop) where(passes func(row) bool) shop {
	return slices.DeleteFunc(slices.Clone(s), func(r row) bool { return !passes(r) })
}

func (s shop) sorted() (values []float64) {
	for _, r := range s {
		values = append(values, r.value)
	}
	slices.Sort(values)
	return values
}

func (s shop) count() float64 { return float64(len(s)) }

func (s shop) sum() (sum float64) {
	for _, r := range s {
		sum += r.value
	}
	return sum
}

func (s shop) clients() map[string]float64 {
	counts := map[string]float64{}
	for _, r := range s {
		counts[r.client]++
	}
	return counts
}

// bounds enclose a right answer. NaN stands for itself.
type bounds struct{ low, high float64 }

var (
	notANumber = bounds{math.NaN(), math.NaN()}
	// noSample is a step at which a series must have none.
	noSample = bounds{1, -1}
)

func exactly(x float64) bounds { return around(x, x, 0) }

func around(low, high, share float64) bounds {
	const rounding = 1e-9
	return bounds{low - math.Abs(low)*(share+rounding) - rounding, high + math.Abs(high)*(share+rounding) + rounding}
}

func (b bounds) hold(x float64) bool {
	return (x >= b.low && x <= b.high) || (math.IsNaN(x) && math.IsNaN(b.low))
}

// quantile is by Prometheus's definition: the value at rank qn, or either of two where that is whole.
func (s shop) quantile(q, share float64) bounds {
	values := s.sorted()
	if len(values) == 0 {
		return notANumber
	}
	rank := q * s.count()
	return around(values[max(int(math.Ceil(rank-1e-6))-1, 0)], values[min(int(rank+1e-6), len(values)-1)], share)
}

// shareBelow is that of the values up to a positive one, which may be off by a share of itself.
func (s shop) shareBelow(limit, share float64) bounds {
	if len(s) == 0 {
		return notANumber
	}
	below := func(limit float64) float64 {
		return s.where(func(r row) bool { return r.value <= limit }).count() / s.count()
	}
	return around(below(limit/(1+share)), below(limit/(1-share)), 0)
}

// ifAny returns a figure of rows, or no sample if there are none.
func (s shop) ifAny(figure func() bounds) bounds {
	if len(s) == 0 {
		return noSample
	}
	return figure()
}

// idiom is a query, and its answer by brute force.
type idiom struct {
	// query has R for the range.
	query string
	// by gives the labels of a row's series, but for its name.
	by func(row) model.Metric
	// want gets the rows of one series.
	want func(rows shop, t time.Time, length time.Duration) bounds
}

func byAll(r row) model.Metric {
	return model.Metric{"route": model.LabelValue(r.route), "status": model.LabelValue(r.status)}
}

func byRoute(r row) model.Metric { return model.Metric{"route": model.LabelValue(r.route)} }

func byNone(row) model.Metric { return model.Metric{} }

func inRange(figure func(shop) bounds) func(shop, time.Time, time.Duration) bounds {
	return func(rows shop, t time.Time, length time.Duration) bounds { return figure(rows.before(t, length)) }
}

func ifRows(figure func(shop) bounds) func(shop, time.Time, time.Duration) bounds {
	return inRange(func(rows shop) bounds { return rows.ifAny(func() bounds { return figure(rows) }) })
}

var (
	counted = inRange(func(rows shop) bounds { return exactly(rows.count()) })
	largest = ifRows(func(rows shop) bounds { return exactly(slices.Max(rows.sorted())) })
)

func perSecond(rows shop, t time.Time, length time.Duration) bounds {
	return exactly(rows.before(t, length).count() / length.Seconds())
}

var idioms = []idiom{
	{`increase(lat_count[R])`, byAll, counted},
	{`rate(lat_count[R])`, byAll, perSecond},
	{`sum by (route) (rate(lat_count[R]))`, byRoute, perSecond},
	{`sum without (status) (increase(clients_count[R]))`, byRoute, counted},
	{`sum by (route) (1 * increase(lat_count[R]))`, byRoute, counted},
	{`histogram_count(sum(increase(lat[R])))`, byNone, counted},
	{`sum(increase(lat_sum[R]))`, byNone, inRange(func(rows shop) bounds { return exactly(rows.sum()) })},
	{`histogram_sum(increase(lat[R]))`, byAll, inRange(func(rows shop) bounds { return exactly(rows.sum()) })},
	{`sum(increase(lat_count{route=~"/c.*|/rare", status!="500", other=""}[R]))`, byNone, inRange(func(rows shop) bounds {
		return exactly(rows.where(func(r row) bool { return r.route != "/" && r.status != "500" }).count())
	})},
	{`histogram_quantile(0.99, sum by (route) (rate(lat[R])))`, byRoute, inRange(func(rows shop) bounds { return rows.quantile(0.99, sketchError+fineError) })},
	{`histogram_quantile(0.5, sum(1 * rate(lat[R])))`, byNone, inRange(func(rows shop) bounds { return rows.quantile(0.5, sketchError+fineError) })},
	{`histogram_quantile(0.07, sum(rate(lat[R])))`, byNone, inRange(func(rows shop) bounds { return rows.quantile(0.07, sketchError+fineError) })},
	{`histogram_quantile(0.9, sum by (route) (rate(all[R])))`, byRoute, inRange(func(rows shop) bounds { return rows.quantile(0.9, fineError) })},
	{`histogram_fraction(-Inf, 30, sum by (route) (rate(lat[R])))`, byRoute, inRange(func(rows shop) bounds { return rows.shareBelow(30, sketchError+fineError) })},
	{`sum(increase(lat_count[R] offset R))`, byNone, func(rows shop, t time.Time, length time.Duration) bounds {
		return counted(rows, t.Add(-length), length)
	}},
	{`sum(lat_count) - sum(lat_count offset R)`, byNone, counted},
	{`sum(histogram_count(lat - lat offset R))`, byNone, counted},
	{`max by (route) (max_over_time(lat_max[R]))`, byRoute, largest},
	{`summary_metric("max", lat[R], "status", "route")`, byAll, largest},
	{`summary_metric("count", clients[R])`, byNone, counted},
	{`summary_metric("rate", lat[R], "route")`, byRoute, perSecond},
	{`summary_metric("below:30", lat[R])`, byNone, ifRows(func(rows shop) bounds { return rows.shareBelow(30, 2*sketchError) })},
	{`summary_metric("below:30", all[R])`, byNone, ifRows(func(rows shop) bounds { return rows.shareBelow(30, 0) })},
	{`summary_metric("mean", all[R], "route")`, byRoute, ifRows(func(rows shop) bounds { return exactly(rows.sum() / rows.count()) })},
	{`summary_metric("last", lat[R], "route")`, byRoute, ifRows(func(rows shop) bounds { return exactly(rows[len(rows)-1].value) })},
	{`summary_metric("distinct", users[R], "route")`, byRoute, ifRows(func(rows shop) bounds { return exactly(float64(len(rows.clients()))) })},
	{`summary_metric("p90", lat[R], "route")`, byRoute, ifRows(func(rows shop) bounds {
		values, rank := rows.sorted(), 0.9*(rows.count()-1)
		return around(values[int(rank)], values[int(math.Ceil(rank))], sketchError)
	})},
	{`summary_metric("median", all[R])`, byNone, ifRows(func(rows shop) bounds {
		values := rows.sorted()
		return exactly((values[(len(values)-1)/2] + values[len(values)/2]) / 2)
	})},
	{`sum(summary_top(3, clients[R]))`, byNone, ifRows(func(rows shop) bounds {
		counts := slices.SortedFunc(maps.Values(rows.clients()), func(a, b float64) int { return cmp.Compare(b, a) })
		counts = append(counts, 0, 0)
		return exactly(counts[0] + counts[1] + counts[2])
	})},
}

// shops starts a node in memory, and one that has a third of the rows on its disk and two peers for the rest.
func shops(t *testing.T, rows shop) map[string]*node {
	load := func(n *node, rows shop) *node {
		n.load(t, "lat", `{"quantile": {}, `+labelsField+`, `+levels+`}`, rows)
		n.load(t, "clients", `{"hybrid": {"counters": 32, "width": 64}, `+labelsField+`, `+levels+`}`, rows)
		n.load(t, "users", `{"distinct": {}, "labels": ["route"], `+levels+`}`, rows)
		n.load(t, "all", `{"exact": {}, "labels": ["route"], "bucket": "60s"}`, rows)
		return n
	}
	var shares [3]shop
	for i, r := range rows {
		shares[i%3] = append(shares[i%3], r)
	}
	first := service.Config{DataDir: t.TempDir()}
	load(startNode(t, first), shares[0]).stop()
	for _, share := range shares[1:] {
		first.Peers = append(first.Peers, load(startNode(t, service.Config{}), share).grpc)
	}
	return map[string]*node{"alone": load(startNode(t, service.Config{}), rows), "peers": startNode(t, first)}
}

// check compares every step of every series with brute force, and returns the warnings.
func (n *node) check(t *testing.T, rows shop, i idiom, length time.Duration, over promv1.Range) promv1.Warnings {
	t.Helper()
	query := strings.ReplaceAll(i.query, "R", model.Duration(length).String())
	got, warnings := n.samples(t, query, over)
	groups := map[string]shop{}
	for _, r := range rows {
		name := i.by(r).String()
		groups[name] = append(groups[name], r)
	}
	for name := range got {
		if groups[name] == nil {
			t.Errorf("%s has the series %s, and no row does", query, name)
		}
	}
	for name, group := range groups {
		// A series with no rows in the time that is read need not be there.
		if got[name] == nil && len(group.between(over.Start.Add(-length), over.End.Truncate(time.Minute))) == 0 {
			continue
		}
		for at := over.Start; !at.After(over.End); at = at.Add(max(over.Step, 1)) {
			want := i.want(group, at, length)
			if value, has := got[name][at.UnixMilli()]; has != (want != noSample) || (has && !want.hold(value)) {
				t.Errorf("%s of %s at %v: got %v (%v), want %v", query, name, at, value, has, want)
				return warnings
			}
		}
	}
	return warnings
}

// samples makes an instant query if there is no step. It leaves out the names of the series.
func (n *node) samples(t *testing.T, query string, over promv1.Range) (map[string]map[int64]float64, promv1.Warnings) {
	t.Helper()
	var (
		value    model.Value
		warnings promv1.Warnings
		err      error
	)
	if over.Step == 0 {
		value, warnings, _, err = n.Query(t.Context(), query, over.Start)
	} else {
		value, warnings, _, err = n.QueryRange(t.Context(), query, over)
	}
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	matrix, _ := value.(model.Matrix)
	vector, _ := value.(model.Vector)
	for _, s := range vector {
		matrix = append(matrix, &model.SampleStream{Metric: s.Metric, Values: []model.SamplePair{{Timestamp: s.Timestamp, Value: s.Value}}})
	}
	all := map[string]map[int64]float64{}
	for _, s := range matrix {
		delete(s.Metric, model.MetricNameLabel)
		values := map[int64]float64{}
		for _, p := range s.Values {
			values[int64(p.Timestamp)] = float64(p.Value)
		}
		all[s.Metric.String()] = values
	}
	return all, warnings
}

func TestQueriesAgreeWithBruteForce(t *testing.T) {
	end := time.Now().UTC().Truncate(day).Add(-day)
	rows := newShop(end)
	for name, n := range shops(t, rows) {
		t.Run(name+"/idioms", func(t *testing.T) { testIdioms(t, n, rows, end) })
		t.Run(name+"/samples", func(t *testing.T) { testSamples(t, n, rows, end) })
		t.Run(name+"/levels", func(t *testing.T) { testLevels(t, n, rows, end) })
		t.Run(name+"/heatmap", func(t *testing.T) { testHeatmap(t, n, rows, end) })
	}
}

func testIdioms(t *testing.T, n *node, rows shop, end time.Time) {
	if testing.Short() {
		t.Skip("this test makes hundreds of queries")
	}
	odd := end.Add(-97*time.Minute - 13*time.Second)
	for _, c := range []struct {
		length time.Duration
		over   promv1.Range
	}{
		// Windows that overlap, across the silence; with time between them; and between the buckets' edges.
		{20 * time.Minute, promv1.Range{Start: end.Add(-8 * time.Hour), End: end.Add(-3 * time.Hour), Step: 7 * time.Minute}},
		{2 * time.Minute, promv1.Range{Start: end.Add(-2 * time.Hour), End: end, Step: 5 * time.Minute}},
		{5 * time.Minute, promv1.Range{Start: odd, End: odd.Add(10 * time.Minute), Step: 25 * time.Second}},
		// Across the end of the minutes, and of the hours.
		{3 * time.Hour, promv1.Range{Start: end.Add(-8 * day), End: end.Add(-3 * day), Step: 2 * time.Hour}},
		{2 * day, promv1.Range{Start: end.Add(-31 * day), End: end, Step: day}},
		{3 * day / 2, promv1.Range{Start: odd, End: odd}},
	} {
		for _, i := range idioms {
			if warnings := n.check(t, rows, i, c.length, c.over); len(warnings) > 0 {
				t.Errorf("%s warns: %v", i.query, warnings)
			}
		}
	}
}

// testSamples checks what the engine works out from samples.
func testSamples(t *testing.T, n *node, rows shop, end time.Time) {
	minute := promv1.Range{Start: end.Add(-8*time.Hour + 20*time.Second), End: end.Add(-3 * time.Hour), Step: 3 * time.Minute}
	hourly := promv1.Range{Start: end.Add(-8 * day), End: end, Step: time.Hour}
	smallest := ifRows(func(rows shop) bounds { return exactly(slices.Min(rows.sorted())) })
	n.check(t, rows, idiom{`lat_max`, byAll, largest}, time.Minute, minute)
	n.check(t, rows, idiom{`lat_min`, byAll, smallest}, time.Hour, hourly)
	n.check(t, rows, idiom{`all_last`, byRoute, ifRows(func(rows shop) bounds { return exactly(rows[len(rows)-1].value) })}, time.Minute, minute)
	n.check(t, rows, idiom{`quantile_over_time(0, lat_min[R])`, byAll, smallest}, 10*time.Minute, minute)
	n.check(t, rows, idiom{`quantile_over_time(1, lat_max[R])`, byAll, largest}, 4*time.Hour, hourly)
	n.check(t, rows, idiom{`irate(lat_count[5m])`, byAll, perSecond}, time.Minute, minute)
	n.check(t, rows, idiom{`timestamp(lat_mean)`, byAll, ifRows(func(rows shop) bounds {
		return exactly(float64(rows[0].at.Truncate(time.Minute).Unix() + 60))
	})}, time.Minute, minute)

	fixed := end.Add(-time.Hour)
	atFixed := func(rows shop, _ time.Time, length time.Duration) bounds { return counted(rows, fixed, length) }
	n.check(t, rows, idiom{fmt.Sprintf(`sum(increase(lat_count[R] @ %d))`, fixed.Unix()), byNone, atFixed}, time.Hour, minute)
	n.check(t, rows, idiom{fmt.Sprintf(`max_over_time(sum(increase(lat_count[R] @ %d))[7m:] offset 1h)`, fixed.Unix()), byNone, atFixed}, time.Hour, minute)

	// busiest is the largest count of the windows that end at the multiples of a step in a range.
	busiest := func(span, step, offset time.Duration) func(shop, time.Time, time.Duration) bounds {
		return func(rows shop, t time.Time, length time.Duration) bounds {
			most, t := 0.0, t.Add(-offset)
			for at := t.Truncate(step); at.After(t.Add(-span)); at = at.Add(-step) {
				most = max(most, rows.before(at, length).count())
			}
			return exactly(most)
		}
	}
	n.check(t, rows, idiom{`max_over_time(sum by (route) (increase(lat_count[R]))[30m:4m])`, byRoute, busiest(30*time.Minute, 4*time.Minute, 0)}, 5*time.Minute, minute)
	n.check(t, rows, idiom{`max_over_time(summary_metric("count", lat[R] offset 2m)[10m:] offset 1m)`, byNone, busiest(10*time.Minute, time.Minute, 3*time.Minute)}, 5*time.Minute, minute)
	n.check(t, rows, idiom{`max_over_time(max_over_time(sum(increase(lat_count[R]))[3h:1h])[4h:1h])`, byNone, busiest(6*time.Hour, time.Hour, 0)}, time.Hour, hourly)
}

func testLevels(t *testing.T, n *node, rows shop, end time.Time) {
	// Where only wider cells are left there is no sample, and a warning.
	for _, query := range []string{`sum(increase(lat_count[R]))`, `summary_metric("count", lat[R])`} {
		for _, c := range []struct {
			length, from, to time.Duration
			works            string
		}{{10 * time.Minute, 12 * day, 8 * day, "[1h]"}, {time.Hour, 28 * day, 23 * day, "[1d]"}, {20 * time.Second, day, 0, "[1m]"}} {
			never := func(shop, time.Time, time.Duration) bounds { return noSample }
			warnings := n.check(t, rows, idiom{query, byNone, never}, c.length, promv1.Range{Start: end.Add(-c.from), End: end.Add(-c.to - time.Hour), Step: 3 * time.Hour})
			if len(warnings) != 1 || !strings.Contains(warnings[0], "use "+c.works) {
				t.Errorf("%s over %v: got the warnings %q, want one that names %s", query, c.length, warnings, c.works)
			}
		}
	}
	// The rest of such a range is answered.
	got, warnings := n.samples(t, `sum(increase(lat_count[10m]))`, promv1.Range{Start: end.Add(-12 * day), End: end, Step: 10 * time.Minute})
	if samples := len(got["{}"]); len(warnings) != 1 || samples < 3*144 || samples > 7*144 {
		t.Errorf("got %d samples and the warnings %q, want those of the days that have minutes, and one", samples, warnings)
	}
	for ms, value := range got["{}"] {
		if want := counted(rows, time.UnixMilli(ms), 10*time.Minute); !want.hold(value) {
			t.Errorf("at %v: got %v, want %v", time.UnixMilli(ms), value, want)
		}
	}

	// A window that would cut a day covers the days that end in it, and a gauge is that of the last whole day.
	noon := end.Add(-25*day + 12*time.Hour + time.Minute)
	inDays := func(want func(shop, time.Time, time.Duration) bounds) func(shop, time.Time, time.Duration) bounds {
		return func(rows shop, t time.Time, length time.Duration) bounds { return want(rows, t.Truncate(day), length) }
	}
	for _, over := range []promv1.Range{{Start: noon, End: noon}, {Start: noon, End: noon.Add(2 * day), Step: 5 * time.Hour}} {
		n.check(t, rows, idiom{`summary_metric("count", lat[R], "route")`, byRoute, inDays(counted)}, 2*day, over)
		n.check(t, rows, idiom{`max by (route) (lat_max)`, byRoute, inDays(largest)}, day, over)
	}

	// Grafana's range is its step and one bucket more.
	daily := promv1.Range{Start: end.Add(-29 * day), End: end, Step: day}
	if warnings := n.check(t, rows, idiom{`rate(lat_count[1d1m])`, byAll, perSecond}, day, daily); len(warnings) > 0 {
		t.Errorf("got the warnings %q", warnings)
	}
}

// testHeatmap checks the buckets of a histogram that reaches the client.
func testHeatmap(t *testing.T, n *node, rows shop, end time.Time) {
	value, _, _, err := n.Query(t.Context(), `sum(increase(lat[3h]))`, end)
	succeed(t, err)
	histogram, rows := value.(model.Vector)[0].Histogram, rows.before(end, 3*time.Hour)
	if float64(histogram.Count) != rows.count() || !exactly(rows.sum()).hold(float64(histogram.Sum)) {
		t.Errorf("got the count %v and the sum %v, want %v and %v", histogram.Count, histogram.Sum, rows.count(), rows.sum())
	}
	values := rows.sorted()
	for _, bucket := range histogram.Buckets {
		low, high := float64(bucket.Lower), float64(bucket.Upper)
		if high-low > chartError*min(math.Abs(low), math.Abs(high)) {
			t.Errorf("the bucket %v is too wide", bucket)
		}
		for _, value := range values[:int(bucket.Count)] {
			if near := around(value, value, sketchError); near.high < low || near.low > high {
				t.Errorf("the bucket %v has the value %v", bucket, value)
			}
		}
		values = values[int(bucket.Count):]
	}
	if len(values) > 0 {
		t.Errorf("%d values are in no bucket", len(values))
	}
}
