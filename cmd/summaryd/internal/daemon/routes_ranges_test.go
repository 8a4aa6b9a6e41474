package daemon

import (
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/summaryd/summaryd/service"
)

func TestThePagesOfferNoRangeThatIsRefused(t *testing.T) {
	s := startSite(t, service.Config{})
	s.update(`{"name": "n", "spec": {"outlier": {"window": "25200s"}}, "batch": {"timesUnixMs": [0, 90000000]}}`)
	viewLink := regexp.MustCompile(`href="(\?[^"]*view=[^"]*)"`)
	for _, query := range []string{"last=5m", "from=1970-01-01T09:10&to=1970-01-01T09:20&zone=Europe/Berlin"} {
		links := viewLink.FindAllStringSubmatch(s.get("/summaries/n?"+query).want(http.StatusOK).body, -1)
		if len(links) < 3 {
			t.Errorf("%s: the page has the links %q, want one for each view", query, links)
		}
		for _, link := range links {
			s.get("/summaries/n" + html.UnescapeString(link[1])).want(http.StatusOK)
		}
		s.get("/summaries/n?view=answer&"+query).want(http.StatusBadRequest, "cannot be split", "<form")
	}
	if page := s.get("/summaries/n").want(http.StatusOK, `value="1d"`); strings.Contains(page.body, `value="1h"`) {
		t.Error("the form suggests a range that is shorter than a bucket")
	}
}

func TestAPageMarksAPartialPoint(t *testing.T) {
	s := startSite(t, service.Config{})
	s.update(`{"name": "n", "spec": {"stats": {}, "bucket": "60s"}, "batch": {"timesUnixMs": [0, 3600000]}}`)
	s.get("/summaries/n?interval=1h").want(http.StatusOK, ">partial<", "partial: rows may be missing")
}
