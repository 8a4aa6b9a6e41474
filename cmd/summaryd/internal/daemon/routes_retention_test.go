package daemon

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/summaryd/summaryd/service"
)

const threeRoutes = `{"name": "n", "spec": {"stats": {}, "labels": ["route"], "bucket": "60s"},
	"batch": {"values": [1, 2, 4], "labels": [{"name": "route", "values": ["/api/a", "/api/b", "/x/api/a"]}]}}`

func TestMatchersInURLs(t *testing.T) {
	t.Parallel()
	s := startSite(t, service.Config{})
	s.update(threeRoutes)
	match := "match=" + url.QueryEscape(`route=~"/api/.{1,2}"`)
	s.wantSeries("/metrics/n?"+match, map[string]float64{"answer_sum summary=n": 3})
	s.wantSeries("/metrics/n?"+match+"&match=route!=/api/a", map[string]float64{"answer_sum summary=n": 2})
	s.get("/metrics/n?match=route").want(http.StatusBadRequest, "at character 6")
	s.get("/summaries/n?view=series&metric=sum&"+match).want(http.StatusOK, `title="3"`, `value="route=~&#34;/api/.{1,2}&#34;"`, match+"&amp;view=answer")
	s.get("/summaries/n?match=other=1").want(http.StatusBadRequest, "other", "<form")
}

func TestPagesShowRollups(t *testing.T) {
	t.Parallel()
	s := startSite(t, service.Config{})
	s.update(threeRoutes)
	s.call("AlterSummary", `{"name": "n", "retain": "86400s", "rollups": [{"width": "3600s", "retain": "172800s"}, {"width": "86400s"}]}`).want(http.StatusOK)
	s.get("/").want(http.StatusOK, "Rollups", "1h:2d,1d")
	s.get("/summaries/n").want(http.StatusOK, "1h:2d,1d", ">Rollups<", ">none<")
	s.call("EraseCells", `{"name": "n", "where": [{"name": "route", "values": ["/api/b"]}]}`).want(http.StatusOK)
	s.wantSeries("/metrics/n", map[string]float64{"answer_sum summary=n": 5})
}

func TestAPageOpensWhereFineCellsAreGone(t *testing.T) {
	t.Parallel()
	s := startSite(t, service.Config{})
	now := time.Now()
	// The page would draw these by six hours, by the hour, and by the week.
	for _, days := range []int{95, 15, 500} {
		s.update(fmt.Sprintf(`{"name": "n%d", "batch": {"values": [1, 2], "timesUnixMs": [%d, %d]}, "spec": {"stats": {},
			"bucket": "60s", "retain": "86400s", "rollups": [{"width": "3600s", "retain": "172800s"}, {"width": "86400s"}]}}`,
			days, now.AddDate(0, 0, -days).UnixMilli(), now.UnixMilli()))
		for _, query := range []string{"", "&zone=Asia/Tokyo", "&last=600d"} {
			s.get(fmt.Sprintf("/summaries/n%d?view=series&rows=1000%s", days, query)).want(http.StatusOK, `title="1"`, `title="2"`)
		}
	}
	s.get("/summaries/n95?view=series").want(http.StatusOK, `data-bucket="86400000"`)
	s.get("/summaries/n95?view=series&last=1h").want(http.StatusOK, `data-bucket="60000"`)
	s.get("/summaries/n95?view=outliers").want(http.StatusOK, "window 1d")
	s.get("/summaries/n95?view=series&interval=6h").want(http.StatusBadRequest, "1d")
}
