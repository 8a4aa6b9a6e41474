package daemon

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/summaryd/summaryd/service"
)

func browseFilters(b browser) {
	s := startSite(b.t, service.Config{})
	// Each value has twice the rows of the one before, so a count tells which are kept.
	var rows []row
	for i, path := range []string{" padded", "=x", "two\nlines", "", "/api/a", "/api/b"} {
		rows = append(rows, slices.Repeat([]row{{label: path}}, 1<<i)...)
	}
	s.load("n", `{"stats": {}, "labels": ["path"]}`, rows)
	b.open(s.url + "/summaries/n")
	if b.scripts {
		suggested := func() []string {
			return evaluate[[]string](b, `[...document.activeElement.list.options].map(option => option.value)`)
		}
		b.fill("where.path", "")
		b.eventually(suggested, "/api/b", "/api/a", `""`, `"two\nlines"`, `"=x"`, `" padded"`)
		b.fill("where.path", "API")
		b.eventually(suggested, "/api/b", "/api/a")
	}
	for _, filter := range [][2]string{{`=~"/api/.*"`, "48"}, {`!=""`, "55"}, {`"two\nlines"`, "4"}, {`" padded"`, "1"}} {
		b.apply("where.path", filter[0])
		b.want(b.figure("Count"), filter[1])
	}
	b.apply("where.path", "/api/bb")
	b.wantPhrases(".miss", `No row in this range has "/api/bb" as its path`)
	b.follow(".miss", "/api/b")
	b.want(b.figure("Count"), "32")

	b.open(s.url + "/summaries/n?by=path")
	for _, pick := range [][2]string{{`""`, "8"}, {`two\nlines`, "4"}} {
		b.follow("#groups", pick[0])
		b.want(b.rows("groups", "path", "Count"), pick[0]+" | "+pick[1])
		b.follow("#filters", "")
	}
}

func browseSearch(b browser) {
	s := b.startShop()
	s.update(oneValue)
	b.open(s.url)
	b.want(b.rows("summaries", "Name", "Count"), "clients | 627", "latency | 627", "n | 1")
	b.apply("q", "LAT")
	b.want(b.rows("summaries", "Name"), "latency")
	b.want([]string{b.url()}, s.url+"/?q=LAT")
	b.open(s.url + "/?q=route+hybrid")
	b.want(b.rows("summaries", "Name"), "clients")
}

func browseAwkwardText(b browser) {
	s, long := startSite(b.t, service.Config{}), strings.Repeat("W", 4000)
	const label = `"><b>`
	s.load("n", fmt.Sprintf(`{"hybrid": {}, "labels": [%q]}`, label), []row{
		{label: awkward, item: awkward}, {label: awkward, item: awkward}, {label: awkward, item: long},
	})
	shown := strings.ReplaceAll(awkward, "\n", `\n`)
	b.open(s.url + "/summaries/n")
	b.tick("[name=by]")
	b.apply()
	b.follow("#groups tbody", "")
	b.want(b.rows("top", label, "Item"), shown+" | "+shown, shown+" | "+long)
	b.wantPhrases(".picture text", "</text><b")
	b.want(b.texts("b, #x"))
	typed := url.QueryEscape(awkward)
	for _, path := range []string{"/?q=" + typed + "&where.a=" + typed, "/summaries/n?top=" + typed, "/summaries/" + long[:200]} {
		b.open(s.url + path)
		b.want(b.texts("b, #x"))
	}
}
