package daemon

import (
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service"
)

const minuteStats = `{"stats": {}, "bucket": "60s"}`

func browseCluster(b browser) {
	peer := startSite(b.t, service.Config{})
	s := startSite(b.t, service.Config{Peers: []string{peer.grpc}})
	s.load("both", minuteStats, []row{{at: monday, value: 1}, {at: monday.Add(time.Minute), value: 3}})
	peer.load("both", minuteStats, []row{{at: monday.AddDate(0, 0, 10), value: 8}})
	peer.load("far", `{"stats": {}}`, []row{{value: 5}})

	b.open(s.url)
	b.want(b.rows("summaries", "Name", "Count"), "both | 3", "far | 1")
	b.follow("#summaries", "far")
	b.want(b.figure("Mean"), "5")
	b.open(s.url + "/summaries/both")
	b.want(b.texts("#nodes-covered"), "Covers 2 of 2 nodes")
	b.wantPhrases(".picture text", "A point for each 1h")
	b.wantFirst(b.rows("points", "Start (UTC)", "mean"), "2025-03-13 00:00 | 8")
	b.tick("[name=cluster]")
	b.apply()
	b.want(b.texts("#nodes-covered"), "Covers 1 of 2 nodes")
	b.want(b.rows("points", "Start (UTC)", "mean"), "2025-03-03 00:01 | 3", "2025-03-03 00:00 | 1")
	b.follow("header", "Peers")
	// A busy machine may miss the short wait for a ping.
	b.eventually(b.freshRows("nodes", "Address", "Health"), "this node | up", peer.grpc+" | up")
}

// servePeer stands in for a peer. It gives each call to the handler.
func servePeer(t *testing.T, handler grpc.StreamHandler) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	succeed(t, err)
	server := grpc.NewServer(grpc.UnknownServiceHandler(handler))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func browsePeerDown(b browser) {
	down := servePeer(b.t, func(any, grpc.ServerStream) error { return net.ErrClosed })
	s := startSite(b.t, service.Config{Peers: []string{down}})
	s.update(oneValue)
	b.open(s.url + "/summaries/n")
	b.wantPhrases("#problem", down, `"this node only"`, `"allow partial"`)
	b.want(b.texts("form .tick"), "this node only", "allow partial")
	if message := b.texts("#problem")[0]; strings.Contains(message, "--") {
		b.t.Errorf("the message names a flag: %s", message)
	}
	b.follow("#problem", "Allow a partial answer")
	b.want(b.figure("Count"), "1")
	b.want(b.texts(".warning"), "This page is partial: it covers 1 of 2 nodes. Unreachable: "+down)
}

// hungPeer takes calls and never answers.
type hungPeer struct {
	address string
	reads   atomic.Int32
}

func startHungPeer(t *testing.T) *hungPeer {
	p := &hungPeer{}
	p.address = servePeer(t, func(_ any, stream grpc.ServerStream) error {
		if method, _ := grpc.MethodFromServerStream(stream); method == peerv1.PeerService_Read_FullMethodName {
			p.reads.Add(1)
		}
		<-stream.Context().Done()
		return stream.Context().Err()
	})
	return p
}

func browseHungPeer(b browser) {
	hung := startHungPeer(b.t)
	s := startSite(b.t, service.Config{Peers: []string{hung.address}})
	s.load("n", minuteStats, []row{{at: monday, value: 1}, {at: monday.Add(time.Hour), value: 2}})
	// The page asks for the spec, the series, the earlier series and the gaps.
	b.open(s.url + "/summaries/n?from=2025-03-03+01:00&to=2025-03-03+01:01&versus=1h&allow_partial=true")
	b.want(b.rows("points", "mean", "Before"), "2 | 1")
	b.wantPhrases(".warning", "1 of 2 nodes", hung.address)
	if reads := hung.reads.Load(); reads != 1 {
		b.t.Errorf("the page asked the hung peer %d times, want once", reads)
	}
}

func browseSyncAndFeeds(b browser) {
	centre := startSite(b.t, service.Config{})
	centre.load("n", `{"exact": {}}`, []row{{value: 1}})
	s := startSite(b.t, service.Config{
		FeedFile: webFeeds, Sync: service.SyncConfig{Upstreams: []string{centre.grpc}, Patterns: []string{"n"}, Every: 50 * time.Millisecond},
	})
	s.update(oneValue)
	s.post("/ingest/web", `{"ts": "2025-03-03T00:00:00Z", "path": "/", "status": 200, "client": "a", "ms": 5}
		{"ts": "2025-03-03T00:00:00Z", "path": "/", "status": 200, "client": "a", "ms": "slow"}`).want(http.StatusOK)

	b.open(s.url + "/feeds")
	b.want(b.rows("feeds", "Feed", "Rows taken whole", "Skipped"), "web | 1 | 1")
	b.want(b.rows("skipped", "Summary", "Skipped"), "latency | 1", "clients | 0", "errors | 0")
	b.wantPhrases("#skipped td", `"slow" is not a number`)

	// The centre refuses n while it has one of another kind, so the lag grows.
	b.follow("header", "Peers")
	b.eventually(b.freshRows("upstreams", "Upstream", "Health", "Summaries behind"), centre.grpc+" | failing | 1")
	b.await(func() string {
		text := b.freshRows("upstreams", "Lag")()[0]
		if lag, err := time.ParseDuration(text); err != nil || lag < time.Second {
			return "the lag is " + text
		}
		return ""
	})
	centre.call("DeleteSummary", `{"name": "n"}`).want(http.StatusOK)
	b.eventually(b.freshRows("upstreams", "Health", "Summaries behind"), "syncing | 0")
}
