package daemon

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/summaryd/summaryd/service"
)

func browseLive(b browser) {
	s := startSite(b.t, service.Config{})
	const spec = `{"quantile": {}, "bucket": "60s"}`
	s.load("n", spec, make([]row, 15))
	var away atomic.Bool
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if away.Load() {
			panic(http.ErrAbortHandler)
		}
		s.handler.ServeHTTP(w, r)
	}))
	defer front.Close()
	count := func() []string { return b.figure("Count") }

	b.open(front.URL + "/summaries/n?last=1h&refresh=100ms")
	b.want(count(), "15")
	b.fill("below", "half typed")
	if b.scripts {
		b.tabTo(element("#ranges a", "15m"))
	}
	loaded := time.Now().Truncate(time.Second)
	s.load("n", spec, make([]row, 306))
	if !b.scripts {
		b.want(b.texts(".live"))
		b.reload()
	}
	b.eventually(count, "321")
	// The first page with the new count may have been begun a moment before the rows came.
	b.await(func() string {
		text := b.texts("#status time")[0]
		if asOf, err := time.Parse("2006-01-02 15:04:05 MST", text); err != nil || asOf.Before(loaded) || asOf.After(time.Now()) {
			return "the page is as of " + text
		}
		return ""
	})
	if !b.scripts {
		return
	}
	b.want(b.texts(".live"), "Live")
	b.want(b.values("below"), "half typed")
	b.want(b.texts(":focus"), "15m")

	away.Store(true)
	b.awaitTrue(`document.getElementById("away").textContent.startsWith("The server is away.")`)
	b.want(b.texts("#away"), "The server is away. These figures are from "+b.texts("#status time")[0]+". Still trying.")
	b.wantOnScreen("#away")
	b.want(b.texts(".live"))
	s.load("n", spec, make([]row, 9))
	away.Store(false)
	b.eventually(count, "330")
	b.want(b.texts("#away"))

	pace := func() []string {
		return []string{evaluate[string](b, `document.getElementById("status").dataset.refresh`)}
	}
	b.follow("#status", "Pause")
	b.want(pace(), "0")
	b.follow("#status", "Resume")
	b.want(pace(), "10000")
	b.open(front.URL + "/summaries/n?from=2025-03-03&to=2025-03-04")
	b.want(pace(), "0")
	b.want(b.texts("#status a"))
}
