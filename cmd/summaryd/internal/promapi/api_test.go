package promapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"

	"github.com/summaryd/summaryd/internal/natstest"
	"github.com/summaryd/summaryd/service"
)

const (
	// The rows of smallShop lie in the three minutes from opening.
	opening, closing = "1700000040", "1700000220"

	minutes = `"bucket": "60s"`
	// awkward would break out of a quoted string, a selector or a regular expression.
	awkward = "\"} or vector(1) # \\ (\n<b>é"
)

func at(seconds int) time.Time { return time.Unix(1700000040+int64(seconds), 0) }

var smallRows = []row{
	{at(0), "/", "200", "ann", 1}, {at(10), "/", "200", "ann", 2}, {at(20), "/cart", "500", "bob", 4},
	{at(130), "/", "200", "ann", 8}, {at(179), "/cart", "", "cy", 16},
}

func smallShop(t *testing.T, config service.Config) *node {
	n := startNode(t, config)
	n.load(t, "web.lat", `{"quantile": {}, "labels": ["route", "http.status"], `+minutes+`}`, smallRows)
	n.load(t, "clients", `{"hybrid": {}, "labels": ["item"], `+minutes+`}`, smallRows)
	n.load(t, "timeless", `{"stats": {}}`, smallRows)
	return n
}

func (n *node) ask(t *testing.T, query string, params ...string) answer {
	t.Helper()
	return n.post(t, "query", append(params, "query", query, "time", closing)...)
}

// vector takes labels as JSON and values in turn.
func vector(samples ...string) string {
	var entries []string
	for i := 0; i < len(samples); i += 2 {
		entries = append(entries, `{"metric":{`+samples[i]+`},"value":[`+closing+`,"`+samples[i+1]+`"]}`)
	}
	return `{"resultType":"vector","result":[` + strings.Join(entries, ",") + `]}`
}

func TestASampleStandsAtItsBucketsEnd(t *testing.T) {
	n := smallShop(t, service.Config{})
	const labels = `"http_status":"200","route":"/"}`
	n.ask(t, `web_lat_count{route="/"}[4m]`).is(`{"resultType":"matrix","result":[{"metric":{"__name__":"web_lat_count",` + labels +
		`,"values":[[1700000040,"0"],[1700000100,"2"],[1700000160,"2"],[1700000220,"3"]]}]}`)
	n.post(t, "query_range", "query", `web_lat_mean{route="/"}`, "start", opening, "end", closing, "step", "30").
		is(`{"resultType":"matrix","result":[{"metric":{"__name__":"web_lat_mean",` + labels +
			`,"values":[[1700000100,"1.5"],[1700000130,"1.5"],[1700000220,"8"]]}]}`)
	n.ask(t, `summary_top(2, clients[3m])`).is(vector(`"item":"ann"`, "3", `"item":"bob"`, "1"))
	n.ask(t, `summary_top(1, clients{label_item="/"}[3m], "label_item")`).is(vector(`"item":"ann","label_item":"/"`, "3"))
	n.ask(t, `web_lat_last{http_status=""}`).is(vector(`"__name__":"web_lat_last","route":"/cart"`, "16"))
	n.ask(t, `web_lat_last{absent="x"}`).is(vector())
	n.ask(t, `sum(increase({__name__=~".*_count"}[3m]))`).is(vector(``, "10"))
	n.ask(t, `"text"`).is(`{"resultType":"string","result":[` + closing + `,"text"]}`)
	n.ask(t, `web_lat_max`, "limit", "1").is(vector(`"__name__":"web_lat_max",`+strings.TrimSuffix(labels, "}"), "8"), "truncated")
}

func TestTimeThatIsNotKnownHasNoSamples(t *testing.T) {
	n, hour := startNode(t, service.Config{}), time.Now().Truncate(time.Hour)
	n.load(t, "n", `{"stats": {}, "bucket": "3600s", "retain": "86400s"}`, []row{{at: hour.Add(-5 * time.Hour)}})
	ask := func(query string, offset time.Duration) answer {
		return n.post(t, "query_range", "query", query, "start", fmt.Sprint(hour.Add(-4*time.Hour).Unix()), "end", fmt.Sprint(hour.Add(offset).Unix()), "step", "100h")
	}
	only := fmt.Sprintf(`{"resultType":"matrix","result":[{"metric":{},"values":[[%d,"1"]]}]}`, hour.Add(-4*time.Hour).Unix())
	ask(`increase(n_count[1h])`, 200*time.Hour).is(only)
	ask(`increase(n_count[30d])`, 0).is(only, "have expired")
	n.post(t, "query_range", "query", `increase(n_count[1h])`, "start", fmt.Sprint(hour.Add(-104*time.Hour).Unix()), "end", fmt.Sprint(hour.Unix()), "step", "100h").is(only)
}

func TestALabelsValueStaysText(t *testing.T) {
	n := startNode(t, service.Config{})
	n.load(t, "n", `{"hybrid": {}, "labels": ["route"], `+minutes+`}`, []row{{at: at(0), route: awkward, client: awkward}, {at: at(0), route: "other", client: "x"}})
	text, err := json.Marshal(awkward)
	succeed(t, err)
	selector := `{route=` + strconv.Quote(awkward) + `}`
	n.ask(t, `summary_top(5, n`+selector+`[3m], "route")`).is(vector(`"item":`+string(text)+`,"route":`+string(text), "1"))
	n.post(t, "label/route/values").is(`[` + string(text) + `,"other"]`)
	n.post(t, "series", "match[]", selector).is(`[{"__name__":"n_count","route":` + string(text) + `}]`)
	n.ask(t, `n_count{route="\xff"}`).fails(http.StatusBadRequest, "bad_data", "UTF-8")
	n.ask(t, `{"é\xff"}`).fails(http.StatusBadRequest, "bad_data")
	n.ask(t, `{"é"}`).is(vector())
}

func TestNamesThatCollideAreAnError(t *testing.T) {
	n := smallShop(t, service.Config{})
	for i := range 20 {
		n.load(t, fmt.Sprint("web-", i), `{"distinct": {}, `+minutes+`}`, smallRows[:1])
	}
	n.load(t, "5xx", `{"distinct": {}, `+minutes+`}`, smallRows)
	n.ask(t, `sum(increase(web_lat_count[3m]))`).is(vector(``, "5"))
	n.ask(t, `increase(_xx_count[3m])`).is(vector(``, "5"))

	n.load(t, "web_lat", `{"distinct": {}, `+minutes+`}`, smallRows)
	n.load(t, "clients.count", `{"exact": {}, `+minutes+`}`, smallRows)
	for query, names := range map[string]string{
		`web_lat_count`: "web.lat and web_lat", `summary_metric("count", web_lat[3m])`: "web.lat and web_lat",
		`rate(clients_count[3m])`: "clients and clients.count", `{__name__=~"c.*t"}`: "clients and clients.count",
	} {
		n.ask(t, query).fails(http.StatusUnprocessableEntity, "execution", names)
	}
	n.post(t, "series", "match[]", "clients_count").fails(http.StatusUnprocessableEntity, "execution", "clients and clients.count")
	n.post(t, "label/route/values").is(`["/","/cart"]`, "clients and clients.count", "web.lat and web_lat")
	n.ask(t, `max(web_lat_max)`).is(vector(``, "16"))
}

func TestMistakesAreNamed(t *testing.T) {
	n := smallShop(t, service.Config{})
	for query, phrase := range map[string]string{
		``:                                    "no expression",
		`rate(`:                               "parse error",
		`summary_metric("p101", web_lat[1m])`: "no metric",
		`summary_metric("distinct", web_lat[1m])`:  "kind quantile has no metric",
		`summary_metric("max", web_lat[5m:1m])`:    "no subquery",
		`summary_metric("max", web_lat[1m], "no")`: `it has ["http_status" "route"]`,
		`summary_top(3, web_lat[1m])`:              "does not count items",
		`summary_top(0.5, clients[1m])`:            "number of items",
		`rate(web_lat[5m] smoothed)`:               "not supported",
		`web_lat_count @ 1e14`:                     "years",
		`max_over_time(vector(1)[1y:1ms])`:         "limit of 100000",
		`web_lat_max[1y]`:                          "over 100000 samples",
		strings.Repeat("1-", 2000) + "1":           "over 4000",
		strings.Repeat("1+", 40_000) + "1":         "64 KiB",
	} {
		n.ask(t, query).fails(http.StatusBadRequest, "bad_data", phrase)
	}
	for _, wrong := range [][2]string{{"start", "noon"}, {"start", "NaN"}, {"end", "1"}, {"step", "0"}, {"step", "-1"}, {"step", ""}, {"limit", "-1"}, {"timeout", "x"}, {"cluster", "maybe"}, {"query", "a[1m]"}} {
		n.post(t, "query_range", wrong[0], wrong[1], "query", "1", "start", opening, "end", closing, "step", "1").fails(http.StatusBadRequest, "bad_data", `"`+wrong[0]+`"`)
	}
	n.post(t, "series").fails(http.StatusBadRequest, "bad_data", "match[]")
	n.post(t, "labels", "match[]", "rate(x[1m])").fails(http.StatusBadRequest, "bad_data", "match[]")
	n.post(t, "targets").fails(http.StatusNotFound, "not_found", "query_range")
	n.ask(t, `rate({__name__=~"web_lat_(count|sum)"}[3m])`).fails(http.StatusUnprocessableEntity, "execution", "select one name")
	n.ask(t, `web_lat_count + on () web_lat_count`).fails(http.StatusUnprocessableEntity, "execution", "duplicate series")

	n.ask(t, `timeless_count`).is(vector(), "no time buckets")
	n.ask(t, `rate(clients[5m])`).is(vector(), "use clients_count")
	n.ask(t, `summary_metric("count", clients_count[5m])`).is(vector(), "own name, clients")
	n.ask(t, `irate(clients_count[1m])`).is(vector(), "use [2m]")
	n.ask(t, `histogram_quantile(2, sum(rate(web_lat[3m])))`).is(vector(``, "+Inf"), "quantile value should be between 0 and 1")
}

func TestLimitsHold(t *testing.T) {
	n := smallShop(t, service.Config{MaxMemory: 128 << 20})
	var rows []row
	for i := range 200 {
		rows = append(rows, row{at: at(0), route: fmt.Sprint(i), value: 1})
	}
	n.load(t, "wide", `{"stats": {}, "labels": ["route"], `+minutes+`}`, rows)
	over := func(query string, steps int) answer {
		return n.post(t, "query_range", "query", query, "start", opening, "end", fmt.Sprint(at(60*(steps-1)).Unix()), "step", "60")
	}
	over(`1`, 100_001).fails(http.StatusBadRequest, "bad_data", "limit of 100000")
	over(`rate(wide_count[1m])`, 10_000).fails(http.StatusUnprocessableEntity, "execution", "the limit is 1000000")
	if a := over(`sum(rate(wide_count[1m]))`, 10_000); a.code != http.StatusOK {
		t.Errorf("a sum keeps only its groups, and yet: %s", a.Error)
	}
	for _, query := range []string{`wide_count[1d]`, `wide_count[1d:]`, `max_over_time(sum(wide_count)[1d:])`, `wide_count / on () group_left sum(wide_count)`} {
		if a := n.ask(t, query); a.code != http.StatusOK {
			t.Errorf("%s is within the limits, and yet: %s", query, a.Error)
		}
	}
	n.ask(t, strings.Repeat("1-", 1999)+"1").is(`{"resultType":"scalar","result":[` + closing + `,"-1998"]}`)
	// Neither of these reads much, but the engine would make much of it.
	over(`wide_count @ `+closing, 50_000).fails(http.StatusUnprocessableEntity, "execution", "--max-memory")
	joined := `wide_count`
	for range 5 {
		joined = `label_join(` + joined + `, "route", ""` + strings.Repeat(`, "route"`, 100) + `)`
	}
	n.ask(t, joined).fails(http.StatusUnprocessableEntity, "execution", "labels of over")
	n.ask(t, `count(count_values("v", label_replace(wide_count, "to", "$1$1", "route", "(.*)")))`).is(vector(``, "1"))
}

func TestAPeerThatIsDownIsNamed(t *testing.T) {
	peer := smallShop(t, service.Config{})
	peer.load(t, "far", `{"distinct": {}, `+minutes+`}`, smallRows)
	n := smallShop(t, service.Config{Peers: []string{peer.grpc}})
	const query = `sum(increase(clients_count[3m]))`
	n.ask(t, query).is(vector(``, "10"))
	n.ask(t, query, "cluster", "false").is(vector(``, "5"))
	n.ask(t, `increase(far_count[3m])`).is(vector(``, "5"))

	// This one holds its port, and speaks no gRPC.
	broken := httptest.NewServer(http.NotFoundHandler())
	defer broken.Close()
	down := broken.Listener.Addr().String()
	n = smallShop(t, service.Config{Peers: []string{down}})
	for _, query := range []string{query, `far_count`} {
		n.ask(t, query).fails(http.StatusServiceUnavailable, "unavailable", down, "allow_partial=true", "cluster=false")
	}
	n.ask(t, query, "allow_partial", "true").is(vector(``, "5"), down)
	n.post(t, "label/route/values").is(`["/","/cart"]`, down)
	n.ask(t, `1`).is(`{"resultType":"scalar","result":[` + closing + `,"1"]}`)
}

func TestWindowsMoveToEdgesThatAllNodesHave(t *testing.T) {
	const common = 6 * time.Hour
	end := time.Now().UTC().Truncate(day).Add(-3 * day)
	rows := newShop(end).between(end.Add(-2*day), end)
	var peers []string
	for i, rollups := range []string{`{"width": "7200s"}`, `{"width": "10800s"}`} {
		peer := startNode(t, service.Config{})
		share := rows.where(func(r row) bool { return r.at.UnixMilli()%2 == int64(i) })
		peer.load(t, "n", `{"stats": {}, `+minutes+`, "retain": "3600s", "rollups": [`+rollups+`]}`, share)
		peers = append(peers, peer.grpc)
	}
	n := startNode(t, service.Config{Peers: peers})
	moved := idiom{`summary_metric("count", n[R])`, byNone, func(rows shop, t time.Time, length time.Duration) bounds {
		return counted(rows, t.Truncate(common), length)
	}}
	n.check(t, rows, moved, common, promv1.Range{Start: end.Add(-day), End: end, Step: 2 * time.Hour})
	n.check(t, rows, moved, 2*common, promv1.Range{Start: end.Add(-7 * time.Hour), End: end.Add(-7 * time.Hour)})
	n.post(t, "query_range", "query", `rate(n_count[2h])`, "start", fmt.Sprint(end.Add(-day).Unix()), "end", fmt.Sprint(end.Unix()), "step", "2h").
		is(`{"resultType":"matrix","result":[]}`, "use [6h]")
}

func TestQueriesRunOnJetStream(t *testing.T) {
	if testing.Short() {
		t.Skip("this test starts NATS")
	}
	nats := &service.NATSConfig{URLs: natstest.StartSingle(t).URLs, Unverified: true, PartitionCount: 2, Replicas: 1}
	n := smallShop(t, service.Config{NATS: nats})
	n.load(t, "all", `{"exact": {}, `+minutes+`}`, smallRows)
	n.ask(t, `sum(increase(web_lat_sum[3m]))`).is(vector(``, "31"))
	n.ask(t, `histogram_fraction(0, 4, increase(all[3m]))`).is(vector(``, "0.6"))
	n.ask(t, `summary_metric("median", all[3m])`).is(vector(``, "4"))
	n.post(t, "label/route/values").is(`["/","/cart"]`)
}
