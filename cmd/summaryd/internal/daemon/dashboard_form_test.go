package daemon

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"

	"github.com/summaryd/summaryd/service"
)

func browseForm(b browser) {
	s := b.startShop()
	b.open(s.url + "/summaries/latency/?where.route=/search")
	b.apply("quantiles", "p99 ", "zone", "utc", "from", "2025-03-04 ", "to", "2025-03-05")
	b.want(b.rows("quantiles", "Quantile", "Value"), "p99 | 900")
	b.want(b.figure("Count"), "194")
	b.wantOnScreen(".figures div")

	// The same question is asked anew.
	s.load("latency", `{"exact": {}, "labels": ["route"], "bucket": "600s"}`, []row{{at: monday.AddDate(0, 0, 1), label: "/search"}})
	b.apply()
	b.want(b.figure("Count"), "195")

	b.apply("from", "2025-03-03")
	b.want(b.figure("Count"), "339")
	b.back()
	b.want(b.figure("Count"), "195")
	b.want(b.texts("#span"), "2025-03-04 00:00 to 2025-03-05 00:00 UTC")
	// Chromium keeps the page as it was left, and only a script can then reset its form.
	if b.scripts {
		b.eventually(func() []string { return b.values("from", "to") }, "2025-03-04", "2025-03-05")
	}

	b.apply("to", "soon")
	b.wantPhrases("#problem", `to "soon"`)
	b.wantOnScreen("#problem")
	b.want(b.values("to"), "soon")

	// The widest table that a click leads to.
	b.open(s.url + "/summaries/latency?by=route&from=2025-03-04&to=2025-03-04&versus=1d")
	b.want(b.rows("groups", "route", "Sum"), "/search | 49,320", "/cart | 1,440")
}

// browseFirstCommand runs what the empty page offers, in an empty directory.
func browseFirstCommand(b browser) {
	s := startSite(b.t, service.Config{})
	b.open(s.url)
	command := b.texts("pre")[0]
	if !strings.Contains(command, "summaryctl --addr "+s.grpc) {
		b.t.Fatalf("the command lacks the server's address: %s", command)
	}
	if b.reader != desktop {
		return // The command is the same for all, and linking takes seconds.
	}
	bin := b.t.TempDir()
	shell := exec.CommandContext(b.t.Context(), "sh", "-c", command)
	shell.Dir = b.t.TempDir()
	shell.Env = []string{"PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH")}
	for _, step := range []*exec.Cmd{exec.CommandContext(b.t.Context(), "go", "build", "-o", bin, "../../../summaryctl"), shell} {
		if out, err := step.CombinedOutput(); err != nil {
			b.t.Fatalf("%s: %v\n%s", step, err, out)
		}
	}
	b.reload()
	b.want(b.rows("summaries", "Name", "Kind", "Count"), "numbers | quantile | 1,000")
}

func browseAnotherSite(b browser) {
	s := b.startShop()
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<html><a href="%s">summaries</a>`, s.url)
	}))
	defer other.Close()
	b.open(other.URL)
	if b.scripts {
		b.wantFirst(evaluate[[]string](b, `Promise.allSettled([
			fetch("/"), fetch(%[1]q + "/metrics"), fetch(%[1]q + "/summary.v1.SummaryService/Update", {method: "POST", mode: "no-cors", body: %[2]q}),
		]).then(all => all.map(one => one.status))`, s.url, oneValue), "fulfilled", "rejected")
	}
	b.follow("body", "summaries")
	b.want(b.rows("summaries", "Name"), "clients", "latency")
}
