package service_test

import (
	"bytes"
	"crypto/sha512"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/natstest"
	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/service/internal/fault"
)

const (
	keepsAnHour = `stats{} labels:"host" bucket{seconds:60} retain{seconds:3600}`
	hostOfRow   = `labels{name:"host" values:"a"}`
)

// inBubble runs a test on a clock of its own.
func inBubble(t *testing.T, test func(*testing.T)) {
	// The compressor makes its channels on first use, and those of a bubble cannot be used outside it.
	first := start(t)
	first.update("s", "spec{stats{}} batch{rows:1}")
	first.restart()
	first.stop()
	synctest.Test(t, test)
}

// startEdge starts a node whose links to some upstreams are open.
func startEdge(t *testing.T, config service.Config, upstreams ...*node) *node {
	edge := startWith(t, config)
	edge.syncTo(upstreams...)
	edge.trySync() // The first round is over before a link opens.
	for _, link := range edge.links {
		link.open(unlimited)
	}
	return edge
}

// sync runs a round that must succeed, and returns the bytes that it took.
func (n *node) sync() uint64 {
	n.t.Helper()
	before := n.upstream()
	for _, upstream := range n.trySync() {
		wantEqual(n.t, upstream.GetError(), "")
		wantEqual(n.t, upstream.GetSummariesBehind(), 0)
	}
	after := n.upstream()
	return after.GetBytesSent() + after.GetBytesReceived() - before.GetBytesSent() - before.GetBytesReceived()
}

func (n *node) upstream() *summaryv1.Upstream {
	response, err := n.cluster().ListUpstreams(n.t.Context(), &summaryv1.ListUpstreamsRequest{})
	must(n.t, err)
	return response.GetUpstreams()[0]
}

func (n *node) addRow(name string) { n.update(name, "batch{values:1 "+hostOfRow+"}") }

func (n *node) addHosts(hosts int) {
	batch := &summaryv1.Batch{Labels: []*summaryv1.LabelColumn{{Name: "host"}}}
	for i := range hosts {
		batch.Values = append(batch.Values, float64(i*i)/7)
		batch.Labels[0].Values = append(batch.Labels[0].Values, fmt.Sprint(i))
	}
	must(n.t, errorOf(n.Update(n.t.Context(), &summaryv1.UpdateRequest{Name: "s", Batch: batch})))
}

func TestAnUpstreamKeepsTheCoarsestLevelOfWhatItIsSent(t *testing.T) {
	centre := start(t)
	edge := startEdge(t, service.Config{NodeName: "edge-7", Sync: service.SyncConfig{Patterns: []string{"web.*"}}}, centre)
	const rollups = keepsAnHour + ` rollups{width{seconds:600} retain{seconds:7200}} rollups{width{seconds:3600}`
	edge.create("web.plain", keepsAnHour)
	edge.create("web.rolled", rollups+` retain{seconds:86400}}`)
	edge.create("private", keepsAnHour)
	edge.addRow("web.plain")
	edge.sync()

	wantMessage(t, centre.describe("web.plain").GetSpec(), `stats{} labels:"host" bucket{seconds:60}`)
	wantMessage(t, centre.describe("web.rolled").GetSpec(), rollups+"}")
	wantFault(t, errorOf(centre.tryQuery("private", "")), fault.SummaryNotFound)
	for _, origin := range centre.describe("web.plain").GetOrigins() {
		if !origin.GetOwn() {
			wantEqual(t, origin.GetNode(), "edge-7")
			wantEqual(t, origin.GetChanged(), edge.describe("web.plain").GetOrigins()[0].GetChanged())
			wantEqual(t, origin.GetChanged().CheckValid(), nil)
		}
	}
}

func TestARefusedSummaryHoldsUpNoOther(t *testing.T) {
	centre := start(t)
	edge := startEdge(t, service.Config{}, centre)
	centre.create("a", "quantile{}")
	for _, name := range []string{"a", "b"} {
		edge.update(name, "spec{stats{}} batch{rows:2}")
	}
	status := edge.trySync()[0]
	if !strings.HasPrefix(status.GetError(), "summary a: the specs differ in kind") || status.GetSummariesBehind() != 1 || status.GetSynced() != nil {
		t.Errorf("got %v", status)
	}
	centre.wantCount("b", 2)
	centre.delete("a")
	edge.sync()
	centre.wantCount("a", 2)
}

func TestOnlyChangedCellsTravel(t *testing.T) {
	const hosts, smallRound = 2000, 1500
	for name, spec := range map[string]string{
		"timed": `stats{} labels:"host" bucket{seconds:60}`, "untimed": `quantile{} labels:"host"`, "exact": `exact{} labels:"host" bucket{seconds:60}`,
	} {
		t.Run(name, func(t *testing.T) {
			centre := start(t)
			relay := startEdge(t, service.Config{InMemory: name == "untimed"}, centre)
			edge := startEdge(t, service.Config{}, relay)
			edge.create("s", spec)
			edge.addHosts(hosts)
			for i := range 40 {
				edge.update("s", fmt.Sprintf(`producer:"p" file:"%d" cursor:"%x" batch{values:1 %s}`, i, sha512.Sum512([]byte{byte(i)}), hostOfRow))
			}
			if first := min(edge.sync(), relay.sync()); first < 5*smallRound {
				t.Fatalf("the first round took only %d bytes", first)
			}
			events := []func(){func() {}, edge.restart, centre.restart, edge.crash}
			for i, event := range events {
				edge.addRow("s")
				before := edge.upstream().GetBytesSent()
				event()
				edge.sync()
				// A start runs a round of its own, and counts from 0.
				if sent := edge.upstream().GetBytesSent(); min(sent, sent-before) > smallRound {
					t.Errorf("after event %d the edge sent %d bytes", i, sent)
				}
				if passed := relay.sync(); passed > smallRound {
					t.Errorf("after event %d the relay's round took %d bytes", i, passed)
				}
			}
			centre.restart()
			centre.wantCount("s", uint64(hosts+40+len(events)))
			centre.wantSnapshot("s", edge.serialize("s"))
		})
	}
}

func TestAMergeFromPeersMovesOnlyChangedCells(t *testing.T) {
	nodes := startCluster(t, 2)
	nodes[1].create("s", `stats{} labels:"host"`)
	nodes[1].addHosts(2000)
	first := nodes[0].mergePeers("s").GetBytesReceived()
	nodes[1].addRow("s")
	if second := nodes[0].mergePeers("s").GetBytesReceived(); second > first/50 {
		t.Errorf("one row took %d bytes, and 2,000 took %d", second, first)
	}
	nodes[0].wantSnapshot("s", nodes[1].serialize("s"))
}

func TestExpiredCellsAreHeldUntilTheyAreSent(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		centre := start(t)
		edge := startEdge(t, service.Config{Sync: service.SyncConfig{Hold: 3 * time.Hour}}, centre)
		edge.create("s", keepsAnHour)
		edge.addRow("s")
		edge.sync()
		edge.links[centre].open(0)
		for range 5 {
			edge.addHosts(10)
			pass(time.Hour + time.Minute)
			edge.trySync()
		}
		edge.wantCount("s", 0)
		// The rows of the first two hours have been held for over three. The cell before them had been sent.
		status := edge.upstream()
		wantEqual(t, status.GetDroppedCells(), 20)
		wantEqual(t, status.GetLag().AsDuration().Round(time.Minute), 5*time.Hour+5*time.Minute)
		wantEqual(t, status.GetError(), "the link is down")

		// Neither a command on the directory nor a short run with no upstream drops the rest.
		edge.stop()
		must(t, service.Compact(edge.config.DataDir))
		alone := startWith(t, service.Config{DataDir: edge.config.DataDir})
		pass(30 * time.Minute)
		alone.stop()
		edge.links[centre].open(unlimited)
		edge.open()
		edge.sync()
		wantEqual(t, centre.result("s", "selection{last{seconds:13800}}").GetCount(), 30)
		wantEqual(t, edge.upstream().GetDroppedCells(), 0)
		pass(2 * time.Minute)
		wantEqual(t, edge.describe("s").GetDiskBytes(), 0)
	})
}

func TestADirectoryWithNoUpstreamLeftLetsItsCellsExpire(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		edge := startEdge(t, service.Config{}, start(t))
		edge.create("s", keepsAnHour)
		edge.addRow("s")
		edge.stop()
		alone := startWith(t, service.Config{DataDir: edge.config.DataDir})
		pass(time.Hour + 3*time.Minute)
		wantEqual(t, alone.describe("s").GetDiskBytes(), 0)
	})
}

func TestAnOriginWithNoCellsLeftIsDropped(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		centre := start(t)
		centre.create("s", keepsAnHour)
		edge := startEdge(t, service.Config{}, centre)
		edge.create("s", `stats{} labels:"host" bucket{seconds:60}`)
		first := time.Now()
		edge.addRow("s")
		edge.sync()
		wantEqual(t, len(centre.describe("s").GetOrigins()), 2)
		pass(2 * time.Hour)
		centre.restart()
		wantEqual(t, len(centre.describe("s").GetOrigins()), 1)

		// Its buckets stay closed.
		_, err := centre.AlterSummary(t.Context(), parse[summaryv1.AlterSummaryRequest](t, `name:"s" retain_forever:true`))
		must(t, err)
		late := centre.update("s", fmt.Sprintf("batch{values:1 times_unix_ms:%d %s}", first.UnixMilli(), hostOfRow))
		wantEqual(t, late.GetExpired(), 1)
		edge.addRow("s")
		edge.sync()
		centre.wantCount("s", 1)
	})
}

func TestASourceSendsAllAgainToAnUpstreamThatHasDroppedItsOrigin(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		centre := start(t)
		centre.create("s", keepsAnHour)
		edge := startEdge(t, service.Config{}, centre)
		edge.update("s", `spec{`+keepsAnHour+`} producer:"p" batch{values:1 `+hostOfRow+`}`)
		edge.sync()
		pass(2 * time.Hour)
		edge.addRow("s")
		edge.sync()
		centre.wantCount("s", 1)
		centre.wantSnapshot("s", edge.serialize("s")) // The producer's place has come again.
	})
}

func TestARelayThatIsPutBackToAnOldCopyMissesNothing(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		centre := start(t)
		relay := startEdge(t, service.Config{}, centre)
		edge := startEdge(t, service.Config{}, relay)
		edge.create("s", keepsAnHour)
		add := func(host string) {
			pass(time.Second)
			edge.update("s", `batch{values:1 labels{name:"host" values:"`+host+`"}}`)
			edge.sync()
		}
		add("a")
		old := relay.copyData()
		add("b")
		relay.sync()
		relay.links[centre].open(0)
		relay.config = old
		relay.restart()
		add("c")
		add("d")
		relay.links[centre].open(unlimited)
		relay.sync()
		centre.wantCount("s", 4)
	})
}

func TestARestoredSourceAsksItsUpstreamBeforeAProducerGoesOn(t *testing.T) {
	centre := start(t)
	centre.update("s", "spec{stats{}} batch{rows:100}")
	edge := startEdge(t, service.Config{}, centre)
	edge.update("s", `spec{stats{}} producer:"p" batch{rows:10}`)
	backup := edge.backup()
	edge.update("s", `producer:"p" offset:10 batch{rows:5}`)
	edge.sync()

	edge.links[centre].open(0)
	edge.config.DataDir = tempDir(t)
	must(t, errorOf(service.Restore(bytes.NewReader(backup), edge.config.DataDir)))
	edge.restart()
	const again = `producer:"p" offset:10 batch{rows:7}`
	wantFault(t, errorOf(edge.tryUpdate("s", again)), fault.PeerUnreachable, "upstream upstream-0:1 did not answer", "--allow-partial")
	wantFault(t, errorOf(edge.cluster().MergePeers(t.Context(), &summaryv1.MergePeersRequest{Name: "s"})), fault.PeerUnreachable)
	edge.links[centre].open(unlimited)
	wantMessage(t, edge.update("s", again), "accepted:2 repeated:5 offset:17")
	edge.wantCount("s", 17)
	edge.sync()
	centre.wantCount("s", 117)
}

func TestSeveralOriginsAreForgottenTogether(t *testing.T) {
	n := start(t)
	var ids []string
	for range 3 {
		ids = append(ids, n.merge("s", n.snapshotOf("stats{}", "rows:1")).GetOrigins()[0].GetId())
	}
	forget := func(ids ...string) error {
		return errorOf(n.ForgetOrigin(t.Context(), &summaryv1.ForgetOriginRequest{Name: "s", Origins: ids}))
	}
	wantFault(t, forget(ids[0], strings.Repeat("0", 32)), fault.OriginNotFound)
	n.wantCount("s", 3)
	must(t, forget(ids[0], ids[1], ids[0]))
	n.restart()
	n.wantCount("s", 1)
}

func TestAnUpstreamMayBeOnJetStream(t *testing.T) {
	centre := joinNATS(t, natstest.StartSingle(t))
	edge := startEdge(t, service.Config{}, centre)
	edge.create("s", keepsAnHour)
	edge.update("s", `producer:"p" batch{values:1 `+hostOfRow+`}`)
	edge.addHosts(500)
	first := edge.sync()
	backup := edge.backup()
	edge.update("s", `producer:"p" offset:1 batch{values:1 `+hostOfRow+`}`)
	if second := edge.sync(); second > first/4 {
		t.Errorf("one row took %d bytes, and 500 took %d", second, first)
	}
	centre.wantCount("s", 502)

	must(t, centre.tryForget("s", edge.ownOrigin("s")))
	edge.sync()
	centre.wantCount("s", 502)
	erase := func(n *node, host string) {
		must(t, errorOf(n.EraseCells(t.Context(), parse[summaryv1.EraseCellsRequest](t, `name:"s" where{name:"host" values:"`+host+`"}`))))
	}
	erase(centre, "1")
	erase(edge, "2")
	edge.sync()
	edge.wantCount("s", 500)
	centre.wantCount("s", 500)

	edge.config.DataDir = tempDir(t)
	must(t, errorOf(service.Restore(bytes.NewReader(backup), edge.config.DataDir)))
	edge.restart()
	wantEqual(t, edge.update("s", `producer:"p" offset:1 batch{values:1 `+hostOfRow+`}`).GetRepeated(), 1)
	centre.delete("s")
	edge.sync()
	centre.wantCount("s", 500)
}
