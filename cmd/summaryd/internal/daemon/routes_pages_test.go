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
	t.Parallel()
	s := startSite(t, service.Config{})
	s.get("/").want(http.StatusOK, "No summaries yet", "summaryctl --addr "+s.grpc, s.url+"/summary.v1.SummaryService/Update")
	const values, items = `"values": [1, 9]`, `"items": ["a", "b"]`
	for kind, column := range map[string]string{
		"median": values, "quantile": values, "exact": values, "stats": values, "cms": items, "spacesaving": items, "hybrid": items, "distinct": items,
	} {
		for i, shape := range [][2]string{{}, {`, "bucket": "1s"`, `, "timesUnixMs": [0, 1000000]`}, {`, "bin": 5`, `, "bins": [1, 30]`}} {
			name := fmt.Sprint(kind, i)
			s.call("CreateSummary", fmt.Sprintf(`{"name": %q, "spec": {%q: {}%s}}`, name, kind, shape[0])).want(http.StatusOK)
			s.get("/summaries/"+name).want(http.StatusOK, "No data")
			s.update(fmt.Sprintf(`{"name": %q, "batch": {%s%s}}`, name, column, shape[1]))
			for _, link := range tabLink.FindAllStringSubmatch(s.get("/summaries/"+name).body, -1) {
				page := s.get("/summaries/"+name+link[1]).want(http.StatusOK, "<svg", "Origins")
				// Two rows that lie far apart give counts no baseline.
				if link[1] == "?view=outliers" && (column == items || kind == "median") {
					page.want(http.StatusOK, "No window was judged")
				} else if strings.Contains(page.body, "No data") {
					t.Errorf("%s draws nothing", page.what)
				}
			}
		}
	}
}

func TestDecadesOfSecondsFitAPage(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("checking 600,000 buckets takes seconds under the race detector")
	}
	s := startSite(t, service.Config{})
	s.update(`{"name": "n", "spec": {"stats": {}, "bucket": "1s"}, "batch": {"values": [1, 9], "timesUnixMs": [0, 1700000000000]}}`)
	s.get("/summaries/n?rows=1000").want(http.StatusOK, "A point for each quarter", `title="1"`, `title="9"`)
	// More buckets than one series may have.
	s.get("/summaries/n?from=1970-01-01&to=1970-01-02T04:00").want(http.StatusOK, "Empty buckets: 100,799 of 100,800, in 1 gap.")
}

func TestRowsWithoutValuesAreCounted(t *testing.T) {
	s := startSite(t, service.Config{})
	s.update(`{"name": "n", "spec": {"outlier": {"window": "60s", "ratio": 1.5}}, "batch": {"timesUnixMs": [0, 60000, 60001, 60002, 60003, 120000]}}`)
	s.get("/summaries/n").want(http.StatusOK, "Episodes", ">1970-01-01 00:01</a>", `title="2"`)
	s.get("/summaries/n?ratio=2").want(http.StatusOK, "<dt>Episodes</dt><dd>0</dd>")
	s.get("/summaries/n?view=series").want(http.StatusOK, ">count</a></th>", `title="4"`)
}

func TestBadParametersKeepTheForm(t *testing.T) {
	s := startSite(t, service.Config{})
	s.update(`{"name": "n", "spec": {"stats": {}, "bucket": "60s"}, "batch": {"values": [1]}}`)
	for query, phrase := range map[string]string{
		"last=soon": `value="soon"`, "metric=p99": "has no metric", "metric=what": "use count", "gaps=none": "use skip", "view=pie": "use answer",
		"derivative=x": "whole number", "interval=90s": "multiple", "where.l=1": "label", "from=then": "use a time", "a=1;b=2": "semicolon",
		"versus=90s": "multiple", "where.l=%3D~": "one matcher", "metric=%ff": "UTF-8",
	} {
		s.get("/summaries/n?"+query).want(http.StatusBadRequest, phrase, `role="alert"`, "<form")
	}
	s.get("/summaries/n?refresh=1ms").want(http.StatusBadRequest, "from 100ms")
	s.get("/summaries/n?rows=0").want(http.StatusBadRequest, "from 1 to 1000")
	s.get("/summaries/n/values?label=l").want(http.StatusBadRequest, "label")
	s.get("/summaries/other").want(http.StatusNotFound, "No such summary")
}

func TestTheListComesInPages(t *testing.T) {
	s := startSite(t, service.Config{})
	// The service gives at most 1,000 at once.
	const summaries = 1030
	for i := range summaries {
		s.call("CreateSummary", fmt.Sprintf(`{"name": "s%04d", "spec": {"stats": {}}}`, i)).want(http.StatusOK)
	}
	first := s.get("/?rows=1000").want(http.StatusOK, "1 to 1,000 of 1,030").body
	second := s.get(html.UnescapeString(regexp.MustCompile(`href="([^"#]+)#summaries">Next`).FindStringSubmatch(first)[1])).body
	if got := len(tableRow.FindAllString(first+second, -1)); got != summaries || strings.Contains(second, ">Next<") {
		t.Errorf("two pages have %d rows, want all %d", got, summaries)
	}
	s.get("/?q=s1029").want(http.StatusOK, `href="/summaries/s1029"`)
}

var pageLink = regexp.MustCompile(`href="((?:\?|/\?|/summaries/)[^"#]*)`)

func TestEveryLinkLeadsToAnAnswer(t *testing.T) {
	t.Parallel()
	s := startSite(t, service.Config{})
	loadShop(s)
	s.update(`{"name": "bare", "spec": {"stats": {}}, "batch": {"values": [1]}}`)
	for _, start := range []string{
		"/summaries/latency?by=route&from=2025-03-04&to=2025-03-04&versus=1d&sort=change:p99&limit=1&others=true",
		"/summaries/latency?view=series&by=route&from=2025-03-04+08:00&to=2025-03-04+14:00&versus=40m&interval=1h&zone=Asia/Kolkata",
		"/summaries/latency?view=outliers&by=route&from=2025-03-04T10:41&to=2025-03-04T10:43",
		"/summaries/clients?view=series&versus=1d&last=1h&where=route=/cart",
		"/?from=2025-03-04+10:41&to=2025-03-04+10:43&versus=2m&where.route=/cart&where.host=a",
	} {
		path, _, _ := strings.Cut(start, "?")
		for _, link := range pageLink.FindAllStringSubmatch(s.get(start+"&rows=2").want(http.StatusOK).body, -1) {
			target := html.UnescapeString(link[1])
			if strings.HasPrefix(target, "?") {
				target = path + target
			}
			s.get(target).want(http.StatusOK)
		}
	}
}

// TestTheFirstReleasesURLsWork has each parameter of that release's manual.
func TestTheFirstReleasesURLsWork(t *testing.T) {
	t.Parallel()
	s := startSite(t, service.Config{})
	loadShop(s)
	s.update(`{"name": "n", "spec": {"outlier": {"window": "60s"}}, "batch": {"timesUnixMs": [0, 60000, 60001, 60002, 60003, 120000]}}`)
	const incident = "&from=2025-03-04T11:40&to=2025-03-04T11:50&zone=Europe/Berlin&cluster=true&allow_partial=true"
	for path, phrase := range map[string]string{
		"latency?view=answer&quantiles=0.01,0.5&where.route=/search" + incident:           `title="900"`,
		"clients?view=answer&top=1&count_of=alice&by=route&last=&quantiles=" + incident:   ">crawler<",
		"latency?view=series&metric=sum&interval=day&derivative=1&per=1h&gaps=zero":       `title="1931.25"`,
		"latency?view=series&derivative=counter&by=route&where=route=/search&interval=1d": `title="910"`,
		"n?view=outliers&ratio=1.5": "<dt>Episodes</dt><dd>1</dd>",
	} {
		s.get("/summaries/"+path).want(http.StatusOK, phrase)
	}
}
