package daemon

import (
	"fmt"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
)

func TestDashboardInABrowser(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("a browser takes many seconds")
	}
	chromium := startChromium(t)
	// A hung peer costs ten seconds, so one reader meets it.
	t.Run("HungPeer", func(t *testing.T) {
		t.Parallel()
		browseHungPeer(openTab(chromium, t, desktop))
	})
	for _, r := range []reader{desktop, phone, keyboard} {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			b := openTab(chromium, t, r)
			for _, test := range []struct {
				name   string
				browse func(browser)
			}{
				{"Incident", browseIncident},
				{"Live", browseLive},
				{"Presets", browsePresets},
				{"Zoom", browseZoom},
				{"Comparison", browseComparison},
				{"Episodes", browseEpisodes},
				{"Groups", browseGroups},
				{"LongSeries", browseLongSeries},
				{"Gaps", browseGaps},
				{"Filters", browseFilters},
				{"Search", browseSearch},
				{"AwkwardText", browseAwkwardText},
				{"Cluster", browseCluster},
				{"PeerDown", browsePeerDown},
				{"SyncAndFeeds", browseSyncAndFeeds},
				{"Form", browseForm},
				{"FirstCommand", browseFirstCommand},
				{"AnotherSite", browseAnotherSite},
			} {
				t.Run(test.name, func(t *testing.T) { test.browse(browser{r, t, b.tab}) })
			}
		})
	}
}

var monday = time.Date(2025, 3, 3, 0, 0, 0, 0, time.UTC)

// row is a made-up row, with at most one label.
type row struct {
	at    time.Time
	label string
	value float64
	item  string
}

// load makes a summary from a spec in JSON. A row with an item has no value.
func (s site) load(name, specJSON string, rows []row) {
	s.t.Helper()
	var spec summaryv1.Spec
	succeed(s.t, protojson.Unmarshal([]byte(specJSON), &spec))
	batch := &summaryv1.Batch{}
	for _, label := range spec.GetLabels() {
		batch.Labels = append(batch.Labels, &summaryv1.LabelColumn{Name: label})
	}
	for _, r := range rows {
		if r.item != "" {
			batch.Items = append(batch.Items, r.item)
		} else {
			batch.Values = append(batch.Values, r.value)
		}
		if !r.at.IsZero() {
			batch.TimesUnixMs = append(batch.TimesUnixMs, r.at.UnixMilli())
		}
		for _, column := range batch.Labels {
			column.Values = append(column.Values, r.label)
		}
	}
	s.update(fmt.Sprintf(`{"name": %q, "spec": %s, "batch": %s}`, name, specJSON, protojson.Format(batch)))
}

// loadShop makes latency and clients, for a Monday and a Tuesday. Every ten minutes /cart takes 10 ms, and /search
// 20 ms on Monday and 30 ms on Tuesday. On Monday at 05:00 one more call of /cart takes 90 ms. On Tuesday at
// 10:40 a crawler makes 50 calls of /search, of 900 ms each.
func loadShop(s site) {
	var latency, clients []row
	call := func(after time.Duration, route, client string, ms float64) {
		latency = append(latency, row{at: monday.Add(after), label: route, value: ms})
		clients = append(clients, row{at: monday.Add(after), label: route, item: client})
	}
	for after := time.Duration(0); after < 48*time.Hour; after += 10 * time.Minute {
		call(after, "/cart", "alice", 10)
		call(after, "/search", "bob", float64(20+10*(after/(24*time.Hour))))
	}
	call(5*time.Hour, "/cart", "alice", 90)
	for range 50 {
		call(34*time.Hour+40*time.Minute, "/search", "crawler", 900)
	}
	s.load("latency", `{"exact": {}, "labels": ["route"], "bucket": "600s"}`, latency)
	s.load("clients", `{"hybrid": {}, "labels": ["route"], "bucket": "600s"}`, clients)
}

func (b browser) startShop() site {
	s := startSite(b.t, service.Config{})
	loadShop(s)
	return s
}

// browseIncident goes from a summary to the worst group, the moment and the item that moved, and types nothing.
func browseIncident(b browser) {
	b.open(b.startShop().url)
	b.follow("#summaries", "latency")
	b.follow("#splits", "route")
	b.want(b.rows("groups", "route", "Count", "p50", "p99"), "/search | 338 | 30 | 900", "/cart | 289 | 10 | 10")
	b.follow("#groups", "/search")
	b.follow("#points thead", "p99")
	b.wantFirst(b.rows("points", "Start (UTC)", "p99"), "2025-03-04 10:40 | 900")
	b.follow("#points", "2025-03-04 10:40")
	b.follow("#comparisons", "day before")
	b.want(b.rows("groups", "route", "Count", "Change"), "/search | 51 | +50 (+5000%)")
	b.follow(".scope", "Open in another summary")
	b.follow("#summaries", "clients")
	b.wantFirst(b.rows("movers", "Item", "Change"), "crawler | 50")

	// The URL alone brings the page back.
	url := b.url()
	b.follow("header", "Peers")
	b.open(url)
	b.want(b.values("where.route", "from", "to", "versus"), "/search", "2025-03-04 10:40", "2025-03-04 10:50", "1d")
	b.want(b.figure("Count"), "51", "+50 (+5000%)")
}
