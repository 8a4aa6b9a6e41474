package service_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// clockChanges are moments at which a zone's offset changed, and the epoch.
var clockChanges = []struct{ zone, at string }{
	{"UTC", "1970-01-01T00:00:00Z"},
	{"Europe/Berlin", "2024-03-31T01:00:00Z"},
	{"Europe/Berlin", "2024-10-27T01:00:00Z"},
	{"Asia/Kathmandu", "1985-12-31T18:30:00Z"},
	{"Australia/Lord_Howe", "2024-04-06T15:00:00Z"},
	{"Australia/Lord_Howe", "2024-10-05T15:30:00Z"},
	{"Pacific/Apia", "2011-12-30T10:00:00Z"},
	{"America/Sao_Paulo", "2018-02-18T02:00:00Z"},
	{"America/Sao_Paulo", "2018-11-04T03:00:00Z"},
}

// intervalReaches has intervals, and how far from a change their rows may lie.
var intervalReaches = []struct {
	interval string
	hours    int64
}{
	{"duration{seconds:900}", 1},
	{"duration{seconds:6300}", 8},
	{"calendar:CALENDAR_UNIT_HOUR", 4},
	{"calendar:CALENDAR_UNIT_DAY", 100},
	{"calendar:CALENDAR_UNIT_WEEK", 700},
	{"calendar:CALENDAR_UNIT_MONTH", 3000},
	{"calendar:CALENDAR_UNIT_QUARTER", 6000},
	{"calendar:CALENDAR_UNIT_YEAR", 15000},
}

const valueMetrics = `metrics{figure{statistic:STATISTIC_COUNT}} metrics{figure{statistic:STATISTIC_SUM}}
	metrics{figure{statistic:STATISTIC_MEAN}} metrics{figure{statistic:STATISTIC_LAST}}
	metrics{figure{statistic:STATISTIC_MAX} over{statistic:STATISTIC_MIN}} metrics{figure{statistic:STATISTIC_MEDIAN}}
	metrics{figure{statistic:STATISTIC_QUANTILE quantile:0.9}} metrics{figure{statistic:STATISTIC_COUNT} over{statistic:STATISTIC_MEDIAN}}`

// scatteredRows returns rows in no order, at different times within reach of a moment.
func scatteredRows(random *rand.Rand, n int, middleMs, reachMs int64) (rows []row) {
	for len(rows) < n {
		at := middleMs - reachMs + random.Int64N(2*reachMs)
		if random.IntN(3) == 0 {
			at = time.UnixMilli(at).Truncate(tick).UnixMilli() - random.Int64N(2) // On an edge, or just before it.
		}
		if !slices.ContainsFunc(rows, func(r row) bool { return r.timeMs == at }) {
			rows = append(rows, row{host: strconv.Itoa(random.IntN(3)), value: float64(random.IntN(12) - 2), timeMs: at})
		}
	}
	return rows
}

// addTimedRows sends rows to a summary with the label host. An item is a value written out.
func (n *node) addTimedRows(name, spec string, asItems bool, rows []row) {
	n.t.Helper()
	hosts := &summaryv1.LabelColumn{Name: "host"}
	batch := &summaryv1.Batch{Labels: []*summaryv1.LabelColumn{hosts}}
	for _, r := range rows {
		if asItems {
			batch.Items = append(batch.Items, fmt.Sprint(r.value))
		} else {
			batch.Values = append(batch.Values, r.value)
		}
		batch.TimesUnixMs, hosts.Values = append(batch.TimesUnixMs, r.timeMs), append(hosts.Values, r.host)
	}
	_, err := n.Update(n.t.Context(), &summaryv1.UpdateRequest{
		Name: name, Spec: parse[summaryv1.Spec](n.t, spec+` labels:"host" bucket{seconds:900}`), Batch: batch,
	})
	must(n.t, err)
}

func TestSeriesMatchesBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 4))
	for _, change := range clockChanges {
		zone, err := time.LoadLocation(change.zone)
		must(t, err)
		middle, err := time.Parse(time.RFC3339, change.at)
		must(t, err)
		for _, span := range intervalReaches {
			synctest.Test(t, func(t *testing.T) {
				reach := time.Duration(span.hours) * time.Hour
				// The clock starts in 2000, and stops among the later rows or after them.
				time.Sleep(time.Until(middle.Add(time.Duration(random.Int64N(int64(2 * reach))))).Truncate(time.Second))
				n := startWith(t, service.Config{InMemory: true})
				rows := scatteredRows(random, 1+random.IntN(30), middle.UnixMilli(), reach.Milliseconds())
				n.addTimedRows("s", "exact{}", false, rows)
				for _, question := range []string{valueMetrics, valueMetrics, valueMetrics, "counter:true", "counter:true"} {
					request := parse[summaryv1.QuerySeriesRequest](t, fmt.Sprintf(`name:"s" interval{%s zone:%q} %s`, span.interval, change.zone, question))
					varySeriesRequest(random, request, time.UnixMilli(rows[0].timeMs), reach)
					n.wantTrueSeries(newSeriesOracle(request, zone, rows), rows)
				}
			})
		}
	}
}

// varySeriesRequest draws the rest of a request. Its range holds the given moment.
func varySeriesRequest(random *rand.Rand, request *summaryv1.QuerySeriesRequest, inside time.Time, reach time.Duration) {
	request.Selection = &summaryv1.Selection{By: []string{"host"}[:random.IntN(2)]}
	if random.IntN(3) == 0 {
		request.Selection.From = timestamppb.New(inside.Add(-time.Duration(random.Int64N(int64(reach)))))
	}
	if random.IntN(3) == 0 {
		request.Selection.To = timestamppb.New(inside.Add(time.Second + time.Duration(random.Int64N(int64(reach))).Truncate(time.Second)))
	}
	if !request.GetCounter() {
		request.Derivative, request.Gaps = random.Uint32N(4), summaryv1.Gaps(random.IntN(5))
	}
	if (request.GetCounter() || request.GetDerivative() > 0) && random.IntN(2) == 0 {
		request.PerUnit = &summaryv1.QuerySeriesRequest_Per{Per: durationpb.New(reach / 4)}
	}
}

func (n *node) wantTrueSeries(o *seriesOracle, rows []row) {
	n.t.Helper()
	if o.refused() {
		wantFault(n.t, errorOf(n.QuerySeries(n.t.Context(), o.request)), fault.InvalidQuery, "nearest whole range")
		return
	}
	groups := map[string][]row{}
	for interval := range len(o.edges) - 1 {
		for _, r := range o.rowsIn(interval, rows) {
			key := r.host[:len(o.request.GetSelection().GetBy())]
			groups[key] = append(groups[key], r)
		}
	}
	var want, got [][]*summaryv1.Point
	for _, host := range slices.Sorted(maps.Keys(groups)) {
		if o.request.GetCounter() {
			want = append(want, o.counterPoints(groups[host]))
		}
		for _, metric := range o.request.GetMetrics() {
			want = append(want, o.points(metric, groups[host]))
		}
	}
	response, err := n.QuerySeries(n.t.Context(), o.request)
	must(n.t, err)
	for _, series := range response.GetSeries() {
		got = append(got, series.GetPoints())
	}
	if diff := gocmp.Diff(want, got, protocmp.Transform(), cmpopts.EquateApprox(1e-9, 1e-9)); diff != "" {
		n.t.Fatalf("%v (-want +got):\n%s", o.request, diff)
	}
}

func TestClusterSeriesEqualsThatOfTheMergedSnapshots(t *testing.T) {
	const ofMedian, ofDistinct = "metrics{figure{statistic:STATISTIC_MEDIAN}}", "metrics{figure{statistic:STATISTIC_COUNT} over{statistic:STATISTIC_DISTINCT}}"
	nodes, whole, random := startCluster(t, 3), startWith(t, service.Config{InMemory: true}), rand.New(rand.NewPCG(2, 4))
	for _, c := range []struct {
		kind      string
		asItems   bool
		questions []string
	}{
		{"exact", false, []string{valueMetrics + " derivative:2 gaps:GAPS_INTERPOLATE", "derivative:1", "counter:true per{seconds:60}"}},
		{"quantile", false, []string{valueMetrics + " derivative:1 gaps:GAPS_PREVIOUS", "counter:true"}},
		{"stats", false, []string{"derivative:1 per{seconds:60}", "counter:true per{seconds:60}"}},
		{"median", false, []string{ofMedian}},
		{"distinct", true, []string{ofDistinct}},
		{"hybrid", true, []string{"derivative:1"}},
	} {
		for i, n := range nodes {
			n.addTimedRows(c.kind, c.kind+"{}", c.asItems, scatteredRows(random, 40, 0, 10*time.Hour.Milliseconds()))
			if i == 0 {
				nodes[1].merge(c.kind, n.serialize(c.kind)) // A copy that goes stale.
				n.addTimedRows(c.kind, c.kind+"{}", c.asItems, scatteredRows(random, 5, 0, 20*time.Hour.Milliseconds()))
			}
			whole.merge(c.kind, n.serialize(c.kind))
		}
		for i, selection := range []string{"", `by:"host"`, `where{name:"host" values:"1"} from{seconds:100} to{seconds:20000}`} {
			const hourly = ` interval{calendar:CALENDAR_UNIT_HOUR zone:"Asia/Kathmandu"} `
			local, clustered := hourly+"selection{"+selection+"}", hourly+"selection{cluster:true "+selection+"}"
			wantEqual(t, nodes[i].query(c.kind, clustered), whole.query(c.kind, local))
			for _, question := range c.questions {
				wantEqual(t, nodes[i].series(c.kind, question+clustered), whole.series(c.kind, question+local))
			}
		}
	}
}
