package daemon

import (
	"context"
	"encoding/csv"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"google.golang.org/protobuf/encoding/protojson"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
)

// browser is a tab of headless Chromium that can reach only loopback.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func startBrowser(t *testing.T) context.Context {
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("there is no browser: %v", err)
	}
	succeed(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1320, 900),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, giveUp := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(giveUp)
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	return ctx
}

func (b browser) open(url string) {
	b.t.Helper()
	succeed(b.t, chromedp.Do(b.ctx, chromedp.Navigate(url)))
}

// follow clicks an element, and waits for the page that it leads to.
func (b browser) follow(selector string) {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, chromedp.Click(chromedp.CSS(selector)))
	succeed(b.t, err)
}

func (b browser) tick(selector string) {
	b.t.Helper()
	succeed(b.t, chromedp.Do(b.ctx, chromedp.Click(chromedp.CSS(selector))))
}

// apply fills in fields, given as names and values in turn, and sends the form.
func (b browser) apply(fields ...string) {
	b.t.Helper()
	for field := range slices.Chunk(fields, 2) {
		succeed(b.t, chromedp.Do(b.ctx, chromedp.SetValue(chromedp.CSS(fmt.Sprintf("[name=%q]", field[0])), field[1])))
	}
	b.follow("button")
}

func evaluate[T any](b browser, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	succeed(b.t, err)
	return value
}

func (b browser) texts(selector string) []string {
	b.t.Helper()
	return evaluate[[]string](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent)`, selector))
}

// column returns what the table beside the chart shows in a column, counted from 1.
func (b browser) column(n int) []string {
	b.t.Helper()
	return b.texts(fmt.Sprintf(".answer > :nth-child(2) td:nth-child(%d)", n))
}

func (b browser) wantTexts(got []string, want ...string) {
	b.t.Helper()
	if !slices.Equal(got, want) {
		b.t.Errorf("got %q, want %q", got, want)
	}
}

// wantNumbers allows for rounding to three decimals.
func (b browser) wantNumbers(got []string, want ...float64) {
	b.t.Helper()
	if !slices.EqualFunc(got, want, func(text string, want float64) bool {
		x, err := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64)
		return err == nil && math.Abs(x-want) < 0.00051
	}) {
		b.t.Errorf("got %q, want %v", got, want)
	}
}

// readRows returns a CSV file's rows, each by the names in its header.
func readRows(t *testing.T, path string) (rows []map[string]string) {
	text, err := os.ReadFile(path)
	succeed(t, err)
	records, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	succeed(t, err)
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, name := range records[0] {
			row[name] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func batchOf(t *testing.T, rows []map[string]string, value, when, layout string, labels ...string) *summaryv1.Batch {
	batch := &summaryv1.Batch{}
	for _, label := range labels {
		batch.Labels = append(batch.Labels, &summaryv1.LabelColumn{Name: label})
	}
	for _, row := range rows {
		x, err := strconv.ParseFloat(row[value], 64)
		succeed(t, err)
		at, err := time.Parse(layout, row[when])
		succeed(t, err)
		batch.Values, batch.TimesUnixMs = append(batch.Values, x), append(batch.TimesUnixMs, at.UnixMilli())
		for _, column := range batch.Labels {
			column.Values = append(column.Values, row[column.Name])
		}
	}
	return batch
}

func (s site) load(name, spec string, batch *summaryv1.Batch) {
	s.t.Helper()
	s.update(fmt.Sprintf(`{"name": %q, "spec": %s, "batch": %s}`, name, spec, protojson.Format(batch)))
}

func TestDashboardInABrowser(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("a browser takes several seconds")
	}
	ctx := startBrowser(t)
	for name, test := range map[string]func(browser){
		"Requests": browseRequests, "CO2": browseCO2, "AwkwardText": browseAwkwardText, "AnotherSite": browseAnotherSite,
	} {
		t.Run(name, func(t *testing.T) { test(browser{t, ctx}) })
	}
}

// browseRequests splits the sample requests over two nodes.
func browseRequests(b browser) {
	rows := readRows(b.t, "../../../../examples/requests.csv")
	peer := startSite(b.t, service.Config{})
	s := startSite(b.t, service.Config{Peers: []string{peer.grpc}})
	const spec, here = `{"exact": {}, "labels": ["region"], "bucket": "300s"}`, 2000
	s.load("latency", spec, batchOf(b.t, rows[:here], "ms", "time", time.RFC3339, "region"))
	peer.load("latency", spec, batchOf(b.t, rows[here:], "ms", "time", time.RFC3339, "region"))
	median := func(rows []map[string]string, region, timePrefix string) float64 {
		rows = slices.DeleteFunc(slices.Clone(rows), func(row map[string]string) bool {
			return !strings.HasPrefix(row["region"], region) || !strings.HasPrefix(row["time"], timePrefix)
		})
		values := slices.Sorted(slices.Values(batchOf(b.t, rows, "ms", "time", time.RFC3339).Values))
		return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}

	b.open(s.url)
	b.follow(".name a")
	b.wantTexts(b.texts(".figures div:first-child dd"), "3,000")
	b.tick("[name=cluster]")
	b.apply("quantiles", "0.5")
	b.wantTexts(b.texts(".figures div:first-child dd"), "2,000")
	b.wantNumbers(b.column(2), median(rows[:here], "", ""))
	b.tick("[name=cluster]")
	b.tick("[name=by]")
	b.apply()
	b.wantTexts(b.column(1), "asia", "eu", "us")
	b.wantNumbers(b.column(3), median(rows, "asia", ""), median(rows, "eu", ""), median(rows, "us", ""))
	b.follow(".answer tr:nth-child(2) a")
	b.apply("from", "2025-03-03 10:00", "to", "2025-03-03 12:00")
	b.follow(".tabs a:nth-child(2)")
	b.apply("metric", "median", "interval", "hour", "derivative", "1")
	ten, eleven := median(rows, "eu", "2025-03-03T10"), median(rows, "eu", "2025-03-03T11")

	// The URL alone brings the page back.
	url := evaluate[string](b, "location.href")
	b.follow(`header a[href="/peers"]`)
	b.wantTexts(b.texts(".good"), "up", "up")
	b.open(url)
	b.wantTexts(b.column(2), "2025-03-03 10:00", "2025-03-03 11:00")
	b.wantNumbers(b.column(3), ten, eleven)
	b.wantNumbers(b.column(4)[1:], eleven-ten)
}

func browseCO2(b browser) {
	const file = "../../../../../shared/data/co2-concentration.csv"
	if _, err := os.Stat(file); err != nil {
		b.t.Skipf("the sample data is absent: %v", err)
	}
	s, batch := startSite(b.t, service.Config{}), batchOf(b.t, readRows(b.t, file), "CO2", "Date", time.DateOnly)
	s.load("co2", `{"stats": {}, "bucket": "86400s"}`, batch)
	// June 1958 is missing.
	may, july := batch.Values[2], batch.Values[3]
	b.open(s.url + "/summaries/co2")
	b.apply("interval", "month", "from", "1958-05-01", "to", "1958-08-01")
	b.wantTexts(b.column(2)[1:2], "–")
	b.apply("gaps", "interpolate")
	b.wantNumbers(b.column(2), may, may+(july-may)*31/61, july)
	b.wantTexts(b.column(3), "", "filled", "")
	b.apply("gaps", "previous", "derivative", "1")
	b.wantNumbers(b.column(3)[1:], 0, july-may)
}

func browseAwkwardText(b browser) {
	s, long := startSite(b.t, service.Config{}), strings.Repeat("W", 4000)
	const label = `"><b>`
	s.update(fmt.Sprintf(`{"name": "n", "spec": {"hybrid": {}, "labels": [%[1]q]},
		"batch": {"items": [%[2]q, %[2]q, %[3]q], "labels": [{"name": %[1]q, "values": [%[2]q]}]}}`, label, awkward, long))
	shown := strings.ReplaceAll(awkward, "\n", `\n`)
	b.open(s.url + "/summaries/n")
	b.tick("[name=by]")
	b.apply()
	b.follow(".answer td a")
	b.wantTexts(b.column(1), shown, shown)
	b.wantTexts(b.column(2), shown, long)
	b.wantTexts(b.texts("b, #x"))
	if drawn := b.texts(".wide text"); !slices.Contains(drawn, shown) {
		b.t.Errorf("the chart has %q", drawn)
	}

	succeed(b.t, chromedp.Do(b.ctx, chromedp.EmulateViewport(360, 800)))
	defer func() { succeed(b.t, chromedp.Do(b.ctx, chromedp.EmulateViewport(1320, 900))) }()
	for _, path := range []string{"/", "/peers", "/summaries/n", "/summaries/" + long[:200]} {
		b.open(s.url + path)
		if width := evaluate[int](b, "document.documentElement.scrollWidth"); width > 360 {
			b.t.Errorf("%.20s is %d pixels wide on a phone", path, width)
		}
	}
}

func browseAnotherSite(b browser) {
	s := startSite(b.t, service.Config{})
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }))
	defer other.Close()
	b.open(other.URL)
	outcomes, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]string](fmt.Sprintf(`Promise.allSettled([
		fetch("/"), fetch(%[1]q + "/metrics"), fetch(%[1]q + "/summary.v1.SummaryService/Update", {method: "POST", mode: "no-cors", body: %[2]q}),
	]).then(all => all.map(one => one.status))`, s.url, oneValue), chromedp.EvalAwaitPromise))
	succeed(b.t, err)
	b.wantTexts(outcomes[:2], "fulfilled", "rejected")
	s.call("GetSummary", `{"name": "n"}`).want(http.StatusNotFound)
}
