package daemon

import (
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/summaryd/summaryd/service"
)

var (
	tabLink  = regexp.MustCompile(`href="(\?view=\w+)"`)
	tableRow = regexp.MustCompile(`<tr><td`)
)

func TestEveryViewOfEveryKind(t *testing.T) {
	s := startSite(t, service.Config{})
	s.get("/").want(http.StatusOK, "No summaries yet", "summaryctl update", s.url+"/summary.v1.SummaryService/Update")
	const values, items = `"values": [1, 9]`, `"items": ["a", "b"]`
	for kind, column := range map[string]string{
		"median": values, "quantile": values, "exact": values, "stats": values, "cms": items, "spacesaving": items, "hybrid": items, "distinct": items,
	} {
		for i, shape := range [][2]string{{}, {`, "bucket": "1s"`, `, "timesUnixMs": [0, 1700000000000]`}, {`, "bin": 5`, `, "bins": [1, 30]`}} {
			name := fmt.Sprint(kind, i)
			s.call("CreateSummary", fmt.Sprintf(`{"name": %q, "spec": {%q: {}%s}}`, name, kind, shape[0])).want(http.StatusOK)
			s.get("/summaries/"+name).want(http.StatusOK, "No data")
			s.update(fmt.Sprintf(`{"name": %q, "batch": {%s%s}}`, name, column, shape[1]))
			for _, link := range tabLink.FindAllStringSubmatch(s.get("/summaries/"+name).body, -1) {
				if page := s.get("/summaries/"+name+link[1]).want(http.StatusOK, "<svg", "Origins"); strings.Contains(page.body, "No data") {
					t.Errorf("%s draws nothing", page.what)
				}
			}
		}
	}
}

func TestRowsWithoutValuesAreCounted(t *testing.T) {
	s := startSite(t, service.Config{})
	s.update(`{"name": "n", "spec": {"outlier": {"window": "60s", "ratio": 1.5}}, "batch": {"timesUnixMs": [0, 60000, 60001, 60002, 60003, 120000]}}`)
	s.get("/summaries/n").want(http.StatusOK, "Episodes", "<span>1970-01-01 00:01</span>", `title="2"`)
	s.get("/summaries/n?ratio=2").want(http.StatusOK, "<dt>Episodes</dt><dd>0</dd>")
	s.get("/summaries/n?view=series").want(http.StatusOK, ">count</th>", `title="4"`)
}

func TestBadParametersKeepTheForm(t *testing.T) {
	s := startSite(t, service.Config{})
	s.update(`{"name": "n", "spec": {"stats": {}, "bucket": "60s"}, "batch": {"values": [1]}}`)
	for query, phrase := range map[string]string{
		"last=soon": `value="soon"`, "metric=p99": "has no metric", "metric=what": "use count", "gaps=none": "use skip", "view=pie": "use answer",
		"derivative=x": "whole number", "interval=90s": "multiple", "where.l=1": "label", "from=then": "use a time", "a=1;b=2": "semicolon",
	} {
		s.get("/summaries/n?"+query).want(http.StatusBadRequest, phrase, `role="alert"`, "<form")
	}
	s.get("/summaries/other").want(http.StatusNotFound, "No such summary")
}

func TestTheListComesInPages(t *testing.T) {
	s := startSite(t, service.Config{})
	const summaries = 230
	for i := range summaries {
		s.call("CreateSummary", fmt.Sprintf(`{"name": "s%d", "spec": {"stats": {}}}`, i)).want(http.StatusOK)
	}
	first := s.get("/").body
	second := s.get(html.UnescapeString(regexp.MustCompile(`href="([^"]+)" rel="next"`).FindStringSubmatch(first)[1])).body
	if got := len(tableRow.FindAllString(first+second, -1)); got != summaries || strings.Contains(second, `rel="next"`) {
		t.Errorf("two pages have %d rows, want all %d", got, summaries)
	}
}
