package service_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const (
	hitMinutes = 360
	hitSpec    = ` labels:["route", "zone"] bucket{seconds:60}`
	hourly     = " rollups{width{seconds:3600}}"
)

// hitKinds are so small that their bounds are wide, but for exact and roomy.
var hitKinds = map[string]string{
	"quantile": "quantile{accuracy:0.05}" + hourly, "exact": "exact{}", "roomy": "spacesaving{}" + hourly,
	"hybrid": "hybrid{counters:4 width:16 depth:2}" + hourly, "cms": "cms{counters:4 error:0.2}", "spacesaving": "spacesaving{counters:4}" + hourly,
}

// hit is a row for any of those.
type hit struct {
	labels map[string]string
	minute int64
	value  float64
	item   string
}

type hits []hit

func drawHits(random *rand.Rand) hits {
	all := make(hits, 900)
	for i := range all {
		route, minute := random.IntN(1+random.IntN(12)), random.Int64N(hitMinutes)
		all[i] = hit{
			// Some routes start with others, and one is empty.
			labels: map[string]string{"route": strings.Repeat("1", route), "zone": pick(random, "", "eu", "us")}, minute: minute,
			value: pick(random, 0, 300, math.Round(random.NormFloat64()*100), random.ExpFloat64()*float64(100*route)),
			item:  fmt.Sprint(int(minute/100) + random.IntN(1+random.IntN(20))),
		}
	}
	return all
}

// sendHits puts the rows in a summary of each kind, whose name has a suffix.
func (n *node) sendHits(suffix string, all hits) {
	for name, kind := range hitKinds {
		batch := &summaryv1.Batch{Labels: []*summaryv1.LabelColumn{{Name: "route"}, {Name: "zone"}}}
		for _, h := range all {
			batch.TimesUnixMs = append(batch.TimesUnixMs, h.minute*60_000)
			for _, column := range batch.Labels {
				column.Values = append(column.Values, h.labels[column.Name])
			}
			if takesValues(name) {
				batch.Values = append(batch.Values, h.value)
			} else {
				batch.Items = append(batch.Items, h.item)
			}
		}
		_, err := n.Update(n.t.Context(), &summaryv1.UpdateRequest{Name: name + suffix, Spec: parse[summaryv1.Spec](n.t, kind+hitSpec), Batch: batch})
		must(n.t, err)
	}
}

func takesValues(name string) bool { return name == "quantile" || name == "exact" }

func (all hits) where(keep func(hit) bool) hits {
	return slices.DeleteFunc(slices.Clone(all), func(h hit) bool { return !keep(h) })
}

func (h hit) in(group map[string]string) bool {
	for name, value := range group {
		if h.labels[name] != value {
			return false
		}
	}
	return true
}

// during returns the rows in the time that a result covers.
func (all hits) during(r *summaryv1.Result) hits {
	return all.where(func(h hit) bool {
		return h.minute*60 >= r.GetStart().GetSeconds() && h.minute*60 < r.GetEnd().GetSeconds()
	})
}

func (all hits) share(keep func(hit) bool) float64 {
	return float64(len(all.where(keep))) / float64(len(all))
}

// check compares a result, its earlier one and its movers with the rows of its group.
func (all hits) check(t tester, name string, r *summaryv1.Result) {
	t.Helper()
	later := all.during(r)
	wantEqual(t, r.GetCount(), uint64(len(later)))
	if takesValues(name) && len(later) > 0 {
		wantEqual(t, len(r.GetBelow()), 4)
	}
	for _, s := range r.GetBelow() {
		x := s.GetValue()
		truth, doubt := later.share(func(h hit) bool { return h.value <= x }), 0.0
		if name != "exact" {
			doubt = later.share(func(h hit) bool { return math.Abs(h.value-x) <= 0.12*math.Abs(x) }) + 1e-12
		}
		if s.GetLow() > min(truth, s.GetShare()) || s.GetHigh() < max(truth, s.GetShare()) || s.GetHigh()-s.GetLow() > doubt {
			t.Fatalf("%s: the truth is %v, with %v of the rows near the value, and the answer %v", name, truth, doubt, s)
		}
	}
	if r.Earlier == nil {
		return
	}
	all.check(t, name, r.Earlier)
	changes := map[string]int64{}
	for _, h := range later {
		changes[h.item]++
	}
	for _, h := range all.during(r.Earlier) {
		changes[h.item]--
	}
	for _, m := range r.GetMovers() {
		if truth := changes[m.GetItem()]; m.GetLow() > min(truth, m.GetChange()) || m.GetHigh() < max(truth, m.GetChange()) {
			t.Fatalf("%s: the truth is %d, and the answer %v", name, truth, m)
		}
	}
	if name == "roomy" {
		wantEqual(t, r.GetMovers(), largestChanges(changes))
	}
}

func largestChanges(changes map[string]int64) (movers []*summaryv1.Mover) {
	for _, item := range slices.Sorted(maps.Keys(changes)) {
		if change := changes[item]; change != 0 {
			movers = append(movers, &summaryv1.Mover{Item: item, Change: change, Low: change, High: change})
		}
	}
	slices.SortStableFunc(movers, func(a, b *summaryv1.Mover) int { return cmp.Compare(b.Change*b.Change, a.Change*a.Change) })
	return movers[:min(len(movers), 10)]
}

// scoreOf reads a sort's figure from a whole result. It is NaN if there is none.
func scoreOf(sort string, r *summaryv1.Result) float64 {
	metric, isChange := strings.CutPrefix(sort, "change:")
	switch {
	case isChange:
		return scoreOf(metric, r) - scoreOf(metric, r.GetEarlier())
	case metric == "count":
		return float64(r.GetCount())
	case metric == "rate":
		return float64(r.GetCount()) / float64(r.GetEnd().GetSeconds()-r.GetStart().GetSeconds())
	case r.GetCount() == 0:
		return math.NaN()
	case metric == "p90":
		return r.GetQuantiles()[1].GetValue()
	default:
		return r.GetBelow()[0].GetShare()
	}
}

// checkQuestions asks random questions for all groups, and then for the first few.
func (n *node) checkQuestions(random *rand.Rand, all hits, rounds int) {
	for range rounds {
		for _, name := range slices.Sorted(maps.Keys(hitKinds)) {
			from, length := pick[int64](random, 120, 180, 187), pick[int64](random, 3, 60, 131)
			by := pick(random, `"route"`, `"route"`, `"zone"`, `["zone", "route"]`)
			selection := fmt.Sprintf("selection{cluster:true by:%s %s}", by, between(time.Unix(60*from, 0), time.Unix(60*(from+length), 0)))
			request, sorts := fmt.Sprintf("%s versus{seconds:%d}", selection, 60*pick(random, 1, 60, 97, 120)), []string{"count", "rate"}
			if takesValues(name) {
				request, sorts = request+" below:[300, 0, -50.5, 41]", []string{"count", "p90", "p90", "below:300"}
			}
			groups := n.query(name, request)
			for _, r := range groups {
				all.where(func(h hit) bool { return h.in(r.GetLabels()) }).check(n.t, name, r)
			}
			n.checkRanking(name, request, groups, all, pick(random, "", "change:")+pick(random, sorts...), random)
			for _, r := range n.query(name, request+" limit:1 interval{duration{seconds:3600}}") {
				all.where(func(h hit) bool { return h.in(r.GetLabels()) }).check(n.t, name, r)
			}
		}
	}
}

func (n *node) checkRanking(name, request string, groups []*summaryv1.Result, all hits, sort string, random *rand.Rand) {
	limit, sign := pick(random, 1, 2, 5), pick(random, 1.0, -1)
	slices.SortStableFunc(groups, func(a, b *summaryv1.Result) int { return cmp.Compare(sign*scoreOf(sort, b), sign*scoreOf(sort, a)) })
	reply, err := n.tryQuery(name, fmt.Sprintf("%s sort:%q limit:%d ascending:%v others:true", request, sort, limit, sign < 0))
	must(n.t, err)
	wantEqual(n.t, int(reply.GetGroups()), len(groups))
	wantEqual(n.t, len(reply.GetResults()), min(len(groups), limit+1))
	for i, r := range reply.GetResults() {
		if i == limit {
			wantEqual(n.t, slices.Compact(slices.Collect(maps.Values(r.GetLabels()))), []string{"(other)"})
			all.check(n.t, name, r)
			continue
		}
		want := proto.CloneOf(groups[i])
		if score := scoreOf(sort, want); !math.IsNaN(score) {
			want.SortValue = &score
		}
		if !proto.Equal(r, want) {
			n.t.Fatalf("%s, %s, by %s times %v: result %d is\n%v, want\n%v", name, request, sort, sign, i, r, want)
		}
		all = all.where(func(h hit) bool { return !h.in(r.GetLabels()) })
	}
}

func (n *node) checkLabelValues(all hits) {
	counts := map[string]uint64{}
	for _, h := range all.where(func(h hit) bool { return h.labels["zone"] == "eu" && strings.Contains(h.labels["route"], "11") }) {
		counts[h.labels["route"]]++
	}
	var want []*summaryv1.LabelValue
	for _, value := range slices.Sorted(maps.Keys(counts)) {
		want = append(want, &summaryv1.LabelValue{Value: value, Count: counts[value]})
	}
	slices.SortStableFunc(want, func(a, b *summaryv1.LabelValue) int { return cmp.Compare(b.GetCount(), a.GetCount()) })
	for name := range hitKinds {
		request := parse[summaryv1.ListLabelValuesRequest](n.t, `label:"route" search:"11" limit:3 selection{cluster:true where{name:"zone" values:"eu"}}`)
		request.Name = name
		reply, err := n.ListLabelValues(n.t.Context(), request)
		must(n.t, err)
		wantEqual(n.t, reply.GetValues(), want[:3])
		wantEqual(n.t, int(reply.GetTotal()), len(want))
	}
}

func TestQuestionsMatchBruteForceAfterMerges(t *testing.T) {
	forEachBackend(t, func(t *testing.T, n *node, afterRestart func() *node) {
		random := rand.New(rand.NewPCG(uint64(len(t.Name())), 6))
		all := drawHits(random)
		n.sendHits("", all[:500])
		n.sendHits("-shard", all[500:])
		for name := range hitKinds {
			n.merge(name, n.serialize(name+"-shard"))
		}
		n = afterRestart()
		n.checkQuestions(random, all, 2)
		n.checkLabelValues(all)
	})
}

func TestQuestionsMatchBruteForceOverPeers(t *testing.T) {
	t.Parallel()
	random, nodes := rand.New(rand.NewPCG(1, 6)), startCluster(t, 3)
	all := drawHits(random)
	for i, share := range slices.Collect(slices.Chunk(all, len(all)/3)) {
		nodes[i].sendHits("", share)
	}
	nodes[0].checkQuestions(random, all, 4)
	nodes[0].checkLabelValues(all)

	// A peer that has two origins sends one after the other.
	for name := range hitKinds {
		nodes[1].merge(name, nodes[2].serialize(name))
		nodes[2].delete(name)
	}
	nodes[0].checkQuestions(random, all, 2)
}
