package service

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/feed"
	"github.com/summaryd/summaryd/internal/natstest"
)

func writeFeed(t *testing.T, path string, summaries ...string) string {
	text := "feeds:\n  web:\n    source: http\n    dedupe: body\n    format: csv\n    summaries:\n      " + strings.Join(summaries, "\n      ")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestLargeBodyCountsOnceOnEitherBackend(t *testing.T) {
	t.Parallel()
	const rows = 100_000 // Their batches pass NATS's max_payload.
	body := []byte("n,host\n")
	for n := range rows {
		body = fmt.Appendf(body, "%d,web-%d\n", n, n%3)
	}
	file := writeFeed(t, filepath.Join(t.TempDir(), "feeds.yaml"),
		"a: {kind: stats, value: n, labels: [host, zone], set: {zone: eu}}", "b: {kind: stats, value: n}")
	for _, nats := range []*NATSConfig{nil, {URLs: natstest.StartSingle(t).URLs, PartitionCount: 2, Replicas: 1, Unverified: true}} {
		_, conn := openAndDial(t, Config{InMemory: true, FeedFile: file, NATS: nats})
		for try := range uint32(2) {
			reply, err := summaryv1.NewFeedServiceClient(conn).Ingest(t.Context(), &summaryv1.IngestRequest{Feed: "web", Body: body})
			check(t, err)
			if reply.GetRows() != rows || reply.GetSummaries()[0].GetRepeated() != try*rows {
				t.Errorf("try %d: got %v", try, reply)
			}
		}
		for _, name := range []string{"a", "b"} {
			answer, err := summaryv1.NewSummaryServiceClient(conn).Query(t.Context(), &summaryv1.QueryRequest{Name: name})
			check(t, err)
			if result := answer.GetResults()[0]; result.GetCount() != rows || result.GetStats().GetSum() != rows*(rows-1)/2 {
				t.Errorf("%s: got %v", name, result)
			}
		}
	}
}

func TestReloadOfFeeds(t *testing.T) {
	file := writeFeed(t, filepath.Join(t.TempDir(), "feeds.yaml"), "a: {kind: stats, value: x}")
	s, conn := openAndDial(t, Config{InMemory: true, FeedFile: file})
	summaries := summaryv1.NewSummaryServiceClient(conn)
	ingest := func() *summaryv1.IngestedSummary {
		reply, err := summaryv1.NewFeedServiceClient(conn).Ingest(t.Context(), &summaryv1.IngestRequest{Feed: "web", Body: []byte("x,y\n1,2\n")})
		check(t, err)
		return reply.GetSummaries()[0]
	}
	ingest()
	for mistake, phrase := range map[string]string{
		"a: {kind: quantile, value: x}":     "feeds.yaml:8: summary a: summary a exists already",
		"c: {kind: quantile, accuracy: 7}":  "feeds.yaml:8: summary c: ",
		"no name!: {kind: stats, value: x}": "feeds.yaml:8: summary no name!: ",
	} {
		writeFeed(t, file, "b: {kind: stats}", mistake)
		if err := s.Reload(t.Context(), nil); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want %q", err, phrase)
		}
	}
	check(t, os.WriteFile(file, []byte("feeds: {web: {source: http, dedupe: none, summaries: {b: {kind: stats, value: x}}}}"), 0o600))
	if err := s.Reload(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "format") {
		t.Errorf("a column with no format: got %v", err)
	}
	if _, err := summaries.GetSummary(t.Context(), &summaryv1.GetSummaryRequest{Name: "b"}); status.Code(err) != codes.NotFound {
		t.Errorf("a reload that failed made a summary: %v", err)
	}
	// A retry is still one when its feed has come to read other rows from it.
	writeFeed(t, file, "a: {kind: stats, value: y}")
	check(t, s.Reload(t.Context(), nil))
	if got := ingest(); got.GetRepeated() != 1 || s.feeds.List()[0].GetRows() != 1 {
		t.Errorf("got %v and %v", got, s.feeds.List())
	}
	if err := callAs(t, conn, "", feed.ExportMetrics); status.Code(err) != codes.Unimplemented || !strings.Contains(err.Error(), "bins") {
		t.Errorf("got %v", err)
	}
}
