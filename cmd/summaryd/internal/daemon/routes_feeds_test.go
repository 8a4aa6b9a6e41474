package daemon

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protojson"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
)

const webFeeds = "../../../../examples/feeds/http.yaml"

func fileOf(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	succeed(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func packed(text string) string {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func (s site) post(path, body string, headers ...string) reply {
	s.t.Helper()
	return s.send(http.MethodPost, path, body, headers...)
}

func (r reply) wantRows(rows, skipped int) reply {
	r.t.Helper()
	var got struct{ Rows, Skipped int }
	succeed(r.t, json.Unmarshal([]byte(r.want(http.StatusOK).body), &got))
	if got.Rows != rows || got.Skipped != skipped {
		r.t.Errorf("%s: got %s, want %d rows and %d skipped", r.what, r.body, rows, skipped)
	}
	return r
}

func (s site) results(query string) []*summaryv1.Result {
	s.t.Helper()
	var answer summaryv1.QueryResponse
	succeed(s.t, protojson.Unmarshal([]byte(s.call("Query", query).want(http.StatusOK).body), &answer))
	return answer.GetResults()
}

func (s site) wantCounts(want map[string]uint64) {
	s.t.Helper()
	got := map[string]uint64{}
	for name := range want {
		got[name] = 0
		for _, result := range s.results(fmt.Sprintf(`{"name": %q}`, name)) {
			got[name] += result.GetCount()
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		s.t.Error(diff)
	}
}

func event(second, status int) string {
	return fmt.Sprintf(`{"ts":"2025-03-03T09:00:%02dZ","client":"192.0.2.1","path":"/p/%[1]d","status":%d,"ms":5}`, second, status)
}

func TestBodiesAsShippersSendThem(t *testing.T) {
	s := startSite(t, service.Config{FeedFile: webFeeds})
	const jsonType, linesType = "application/json", "application/x-ndjson"
	// Vector's codec json is an array by default, and lines with newline_delimited, which leaves the last unended.
	s.post("/ingest/web", "["+event(1, 200)+","+event(2, 500)+"]", "Content-Type", jsonType).wantRows(2, 0)
	s.post("/ingest/web", packed(event(3, 200)+"\n"+event(4, 200)), "Content-Type", linesType, "Content-Encoding", "gzip").wantRows(2, 0)
	// Fluent Bit adds a date, in its formats json_lines and json.
	dated := func(second int) string { return `{"date":1740992400.25,` + event(second, 200)[1:] }
	s.post("/ingest/web", packed(dated(5)+"\n"+dated(6)+"\n"), "Content-Type", linesType, "Content-Encoding", "gzip").wantRows(2, 0)
	s.post("/ingest/web", "["+dated(7)+"]", "Content-Type", jsonType).wantRows(1, 0)
	// A person sends one object, over several lines.
	s.post("/ingest/web", strings.ReplaceAll(event(8, 200), ",", ",\r\n  ")).wantRows(1, 0)
	s.post("/ingest/web", "[]").wantRows(0, 0)
	s.post("/ingest/web", "").wantRows(0, 0)
	s.wantCounts(map[string]uint64{"latency": 8, "clients": 8, "errors": 1})
	if results := s.results(`{"name": "latency", "selection": {"by": ["path"]}}`); len(results) != 1 || results[0].GetLabels()["path"] != "/p/:id" {
		t.Errorf("got %v", results)
	}
}

func TestBadRowsAreSkippedAndCounted(t *testing.T) {
	s := startSite(t, service.Config{FeedFile: webFeeds})
	bad := []string{
		"x\x00" + event(1, 200), "{", "not JSON", strings.Repeat("[", 100_000), `{"client":"` + strings.Repeat("x", 2<<20) + `"}`,
		strings.Replace(event(1, 200), "2025", "2925", 1),
	}
	body := strings.Join(append(bad, event(2, 200), strings.Replace(event(3, 503), `"ms":5`, `"ms":"slow"`, 1)), "\n")
	s.post("/ingest/web", body).wantRows(1, 7)
	s.post("/ingest/web", body).wantRows(1, 7) // A retry adds to no count.
	s.post("/ingest/web", "not JSON\nnor this\n").want(http.StatusBadRequest, "no row of the body can be read", "body:1:")
	s.wantCounts(map[string]uint64{"latency": 1, "clients": 2, "errors": 1})
	s.get("/metrics").want(http.StatusOK, `summaryd_feed_rows_total{feed="web"} 1`+"\n", `summaryd_feed_skipped_rows_total{feed="web"} 9`+"\n",
		`summaryd_feed_summary_skipped_rows_total{feed="web",summary="clients"} 8`+"\n")
	s.post("/summary.v1.FeedService/ListFeeds", "").want(http.StatusOK, `"9"`, "not valid JSON")
}

func TestRetriesCountOnce(t *testing.T) {
	s := startSite(t, service.Config{FeedFile: fileOf(t, `
feeds:
  by-body: {source: http, dedupe: body, summaries: {a: {kind: stats}}}
  never: {source: http, dedupe: none, summaries: {b: {kind: stats}}}`)})
	for range 2 {
		s.post("/ingest/by-body", "1\n").wantRows(1, 0)
		s.post("/ingest/by-body", packed("1\n"), "Content-Encoding", "gzip").wantRows(1, 0)
		s.post("/ingest/by-body", "1\n", "Idempotency-Key", "k").wantRows(1, 0)
		s.post("/ingest/never", "1\n").wantRows(1, 0)
		s.post("/ingest/never", "1\n", "Idempotency-Key", "k").wantRows(1, 0)
	}
	s.post("/ingest/never", "2\n", "Idempotency-Key", "k").want(http.StatusUnprocessableEntity, "has come before")
	s.wantCounts(map[string]uint64{"a": 2, "b": 3})
}

func TestRefusedBodiesChangeNothing(t *testing.T) {
	s := startSite(t, service.Config{FeedFile: webFeeds})
	good := event(1, 200) + "\n"
	s.post("/ingest/web", good+strings.Repeat(" ", 16<<20), "Expect", "100-continue").want(http.StatusRequestEntityTooLarge, "16 MiB")
	s.post("/ingest/web", packed(good+strings.Repeat(" ", 17<<20)), "Content-Encoding", "gzip").want(http.StatusRequestEntityTooLarge, "16 MiB")
	s.post("/ingest/web", packed(strings.Repeat(good, 100))[:60], "Content-Encoding", "gzip").want(http.StatusBadRequest, "read the body")
	s.post("/ingest/web", good, "Content-Encoding", "br").want(http.StatusUnsupportedMediaType, "gzip")
	s.post("/ingest/other", good).want(http.StatusNotFound, "FEED_NOT_FOUND")
	s.post("/v1/traces", "{}", "Content-Type", "application/json").want(http.StatusNotFound, "otlp-spans")
	s.post("/v1/metrics", "{}", "Content-Type", "application/json").want(http.StatusBadRequest, "another sketch's bins")
	for _, path := range []string{"/ingest/web", "/v1/traces"} {
		s.post(path, good, "Sec-Fetch-Site", "cross-site").want(http.StatusForbidden)
		s.post(path, good, "Origin", "https://other.example").want(http.StatusForbidden)
	}
	// The sender must keep its rows until somebody has mended this.
	s.call("DeleteSummary", `{"name": "clients"}`).want(http.StatusOK)
	s.call("CreateSummary", `{"name": "clients", "spec": {"stats": {}}}`).want(http.StatusOK)
	s.post("/ingest/web", good).want(http.StatusServiceUnavailable, "SPEC_MISMATCH")
	s.wantCounts(map[string]uint64{"latency": 0, "clients": 0})
	s.call("DeleteSummary", `{"name": "clients"}`).want(http.StatusOK)
	s.post("/ingest/web", good).wantRows(1, 0)
	s.wantCounts(map[string]uint64{"latency": 1, "clients": 1})
}

func TestFeedsNeedTheRoleWrite(t *testing.T) {
	const read, write = "Bearer read-0123456789abcdef", "Bearer write-0123456789abcdef"
	s := startSite(t, service.Config{
		FeedFile:  fileOf(t, "feeds: {web: {source: http, dedupe: none, summaries: {a: {kind: stats}}}, spans: {source: otlp-spans, summaries: {b: {kind: stats}}}}"),
		TokenFile: fileOf(t, "read "+read[7:]+"\nwrite "+write[7:]),
	})
	for path, body := range map[string]string{"/ingest/web": "1", "/v1/traces": "{}"} {
		for token, status := range map[string]int{"": http.StatusUnauthorized, read: http.StatusForbidden, write: http.StatusOK} {
			s.post(path, body, "Content-Type", "application/json", "Authorization", token).want(status)
		}
		// A stranger's body is not even unpacked.
		s.post(path, "not gzip", "Content-Type", "application/json", "Content-Encoding", "gzip").want(http.StatusUnauthorized)
	}
}

func TestRunawayLabelStopsOnlyItsSummary(t *testing.T) {
	s := startSite(t, service.Config{MaxCells: 10, FeedFile: fileOf(t, `
feeds:
  web: {source: http, dedupe: none, format: csv, summaries: {wild: {kind: stats, labels: [user]}, tame: {kind: distinct, item: user}}}`)})
	s.post("/ingest/web", "user\n"+strings.Join(strings.Split("abcdefgh", ""), "\n")).wantRows(8, 0)
	s.post("/ingest/web", "user\n"+strings.Join(strings.Split("ijklm", ""), "\n")).wantRows(0, 5).want(http.StatusOK, "--max-cells")
	s.wantCounts(map[string]uint64{"wild": 8, "tame": 13})
	s.get("/metrics").want(http.StatusOK, `summaryd_feed_summary_skipped_rows_total{feed="web",summary="wild"} 5`)
}

func TestSpansInJSON(t *testing.T) {
	s := startSite(t, service.Config{FeedFile: fileOf(t, `
feeds:
  spans:
    source: otlp-spans
    summaries:
      all:
        kind: stats
        value: duration_ms
        bucket: 1s
        labels: [service, name, kind, status, zone, code]
        label-from: {zone: resource.cloud.zone, code: attributes.http.status}`)})
	request := func(id string) string {
		return `{"resourceSpans": [{"resource": {"attributes": [
			{"key": "service.name", "value": {"stringValue": "shop"}}, {"key": "cloud.zone", "value": {"boolValue": true}}]},
		"scopeSpans": [{"spans": [{"traceId": "5b8efff798038103d269b633813fc60c", "spanId": "` + id + `", "name": "a \"b\"\\", "kind": 2, "later": 1,
			"startTimeUnixNano": "1700000000000000000", "endTimeUnixNano": "1700000000001500000", "status": {"code": 2},
			"attributes": [{"key": "http.status", "value": {"intValue": "503"}}]}, {"name": "no times"}]}]}]}`
	}
	for _, id := range []string{"eee19b7ec3c1b174", "eee19b7ec3c1b174", "eee19b7ec3c1b175"} {
		s.post("/v1/traces", request(id), "Content-Type", "application/json; charset=utf-8").want(http.StatusOK, "{}")
	}
	results := s.results(`{"name": "all", "selection": {"by": ["service", "name", "kind", "status", "zone", "code"], "from": "2023-11-14T22:13:20Z", "to": "2023-11-14T22:13:21Z"}}`)
	labels := map[string]string{"service": "shop", "name": `a "b"\`, "kind": "server", "status": "error", "zone": "true", "code": "503"}
	if len(results) != 1 || results[0].GetCount() != 2 || results[0].GetStats().GetSum() != 3 || !cmp.Equal(results[0].GetLabels(), labels) {
		t.Errorf("got %v", results)
	}
	s.post("/v1/traces", "{", "Content-Type", "application/json").want(http.StatusBadRequest, "not OTLP")
	s.post("/v1/traces", "\x0a\x02\x12\x05", "Content-Type", "application/x-protobuf").want(http.StatusBadRequest, "not an OTLP request")
	s.post("/v1/traces", "\xff", "Content-Type", "application/x-protobuf").want(http.StatusBadRequest, "protobuf")
	s.post("/v1/traces", "{}", "Content-Type", "text/plain").want(http.StatusUnsupportedMediaType)
}

func TestAccessLogPostedInPieces(t *testing.T) {
	log, err := os.ReadFile("../../../../../shared/data/apache_combined.log")
	if err != nil {
		t.Skip("the sample log is not beside the checkout")
	}
	s := startSite(t, service.Config{FeedFile: fileOf(t, `
feeds:
  web:
    source: http
    dedupe: body
    format: access-log
    summaries:
      urls: {kind: hybrid, item: target}
      clients: {kind: distinct, item: client}`)})
	for piece := range slices.Chunk(slices.Collect(bytes.Lines(log)), 777) {
		s.post("/ingest/web", string(bytes.Join(piece, nil))).wantRows(len(piece), 0)
	}
	top, clients := s.results(`{"name": "urls"}`)[0].GetTop(), s.results(`{"name": "clients"}`)[0].GetDistinct()
	if got := fmt.Sprint(top[0].GetEstimate(), top[1].GetEstimate(), top[2].GetEstimate(), clients.GetEstimate()); got != "807 546 538 1753" {
		t.Errorf("got %s", got)
	}
}
