package daemon

import (
	"fmt"
	"slices"
	"time"

	"github.com/summaryd/summaryd/service"
)

func browseGroups(b browser) {
	s := startSite(b.t, service.Config{})
	// The hosts take 1 to 500 ms, in another order than that of their names.
	var rows []row
	for i := range 500 {
		rows = append(rows, row{label: fmt.Sprintf("host-%03d", i), value: float64(i*7%500 + 1)})
	}
	s.load("n", `{"quantile": {}, "labels": ["host"]}`, rows)
	b.open(s.url + "/summaries/n?by=host")
	b.wantFirst(b.rows("groups", "host", "p99"), "host-357 | 500", "host-214 | 499")
	b.wantPhrases(".picture text", "host=host-357", "Showing 6 of 500 groups")
	b.follow("#groups thead", "p99")
	b.want(b.texts("#groups [aria-sort=ascending]"), "p99")
	b.follow("#groups .pages", "Next")
	b.wantFirst(b.rows("groups", "host", "p99"), "host-075 | 26")
	b.want(b.texts("#groups .pages span"), "26 to 50 of 500")
	b.follow("#groups thead", "host")
	b.follow("#groups .pages", "Last")
	b.wantFirst(b.rows("groups", "host", "p99"), "host-475 | 326")
	b.want(b.texts("#groups .pages span"), "476 to 500 of 500")
}

func browseLongSeries(b browser) {
	s := startSite(b.t, service.Config{})
	var rows []row
	for i := range 1440 {
		rows = append(rows, row{at: monday.Add(time.Duration(i) * time.Minute), value: float64(i)})
	}
	s.load("n", `{"stats": {}, "bucket": "60s"}`, rows)
	b.open(s.url + "/summaries/n?interval=1m&rows=1")
	b.want(b.rows("points", "Start (UTC)", "mean"), "2025-03-03 23:59 | 1,439")
	b.follow("#points .pages", "Last")
	b.want(b.rows("points", "Start (UTC)", "mean"), "2025-03-03 00:00 | 0")
}

func browseGaps(b browser) {
	s := startSite(b.t, service.Config{})
	var rows []row
	for i := range 14 * 288 {
		if !slices.Contains([]int{601, 602, 3001, 3002, 3003}, i) {
			rows = append(rows, row{at: monday.Add(time.Duration(i) * 5 * time.Minute), value: float64(i)})
		}
	}
	s.load("n", `{"stats": {}, "bucket": "300s"}`, rows)
	b.open(s.url + "/summaries/n")
	b.wantPhrases(".picture text", "A point for each 1h", "empty buckets")
	b.want(b.texts(".finding"), "Empty buckets: 5 of 4,032, in 2 gaps.")
	b.want(b.rows("gaps", "From (UTC)", "To (UTC)", "Buckets"), "2025-03-13 10:05 | 2025-03-13 10:20 | 3", "2025-03-05 02:05 | 2025-03-05 02:15 | 2")
	b.follow("#gaps", "2025-03-05 02:05")
	b.want(b.texts(".finding"), "Empty buckets: 2 of 22, in 1 gap.")
	b.want(b.rows("points", "mean")[9:13], "603", "–", "–", "600")
	b.apply("gaps", "interpolate", "derivative", "1")
	b.want(b.rows("points", "mean", "Derivative", "Note")[9:12], "603 | 1 | estimated", "602 | 1 | filled, estimated", "601 | 1 | filled, estimated")

	// A range with no rows keeps the metric.
	b.open(s.url + "/summaries/n?from=2020-01-01&to=2020-01-01")
	b.wantFirst(b.rows("points", "Start (UTC)", "mean"), "2020-01-01 23:55 | –")
	b.want(b.texts(".finding"), "Empty buckets: 288 of 288, in 1 gap.")
}
