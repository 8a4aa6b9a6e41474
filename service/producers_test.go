package service_test

import (
	"fmt"
	"net"
	"regexp"
	"testing"

	"google.golang.org/grpc/status"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/natstest"
	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// tryLoad sends what a summary lacks of a file whose rows are 1 to rows, as a producer that resumes does.
func (n *node) tryLoad(name string, rows uint64) error {
	known, err := n.GetProducer(n.t.Context(), &summaryv1.GetProducerRequest{Name: name, Producer: "p"})
	if status.Code(err) != codeOf[fault.SummaryNotFound] && err != nil {
		return err
	}
	request := &summaryv1.UpdateRequest{Name: name, Spec: parse[summaryv1.Spec](n.t, "stats{}"), Producer: "p", File: "f"}
	for _, file := range known.GetFiles() {
		request.Offset = file.GetOffset()
	}
	request.Batch = &summaryv1.Batch{Values: counting(int(request.Offset)+1, int(rows)+1)}
	return errorOf(n.Update(n.t.Context(), request))
}

func (n *node) load(name string, rows uint64) {
	n.t.Helper()
	must(n.t, n.tryLoad(name, rows))
	n.wantRows(name, "", rows)
}

// wantRows checks that a query counts each of the rows 1 to rows once.
func (n *node) wantRows(name, request string, rows uint64) {
	n.t.Helper()
	result := n.result(name, request)
	wantEqual(n.t, result.GetCount(), rows)
	wantEqual(n.t, result.GetStats().GetSum(), float64(rows*(rows+1)/2))
}

// listen serves the node on loopback until it stops, and returns the address.
func (n *node) listen() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(n.t, err)
	go func(running *service.Service) { _ = running.Serve(listener) }(n.service)
	return listener.Addr().String()
}

// follow runs the forget that a refusal names.
func (n *node) follow(refusal error) {
	n.t.Helper()
	wantFault(n.t, refusal, fault.ProducerRestored)
	cure := regexp.MustCompile("`summaryctl forget (\\S+) (\\w+)`").FindStringSubmatch(refusal.Error())
	if cure == nil {
		n.t.Fatalf("%v names no cure", refusal)
	}
	must(n.t, n.tryForget(cure[1], cure[2]))
}

func onEachBackend(t *testing.T, test func(t *testing.T, n *node)) {
	t.Run("directory", func(t *testing.T) { test(t, start(t)) })
	t.Run("jetstream", func(t *testing.T) { test(t, joinNATS(t, natstest.StartSingle(t))) })
}

func TestAProducerGoesOnAfterARestore(t *testing.T) {
	n := start(t)
	n.load("s", 1000)
	n.update("t", `spec{stats{}} batch{rows:7} producer:"p" cursor:"c"`)
	restored := startRestored(t, n.backup())
	restored.load("s", 1010)
	restored.crash()
	restored.load("s", 1020)
	restored.wantProducer("t", "p", `offset:7 cursor:"c"`)
	wantMessage(t, restored.update("t", `batch{rows:5} producer:"p" offset:4`), `accepted:2 repeated:3 offset:9`)

	again := startRestored(t, restored.backup())
	again.load("s", 1030)
	n.merge("s", again.serialize("s"))
	n.load("s", 1040)
}

func TestAProducerGoesOnAfterItsSummaryIsMergedBack(t *testing.T) {
	onEachBackend(t, func(t *testing.T, n *node) {
		n.load("s", 1000)
		snapshot := n.serialize("s")
		n.delete("s")
		n.merge("s", snapshot)
		n.load("s", 1010)
		n.load("s", 1010)
		wantEqual(t, n.update("s", `batch{values:[1, 2]} producer:"p" file:"f"`).GetRepeated(), 2)
	})
}

func TestAProducerThatStartsOverWithOtherRowsIsNoRepeat(t *testing.T) {
	onEachBackend(t, func(t *testing.T, n *node) {
		n.update("s", `spec{stats{}} batch{values:[1, 2, 4]} producer:"p"`)
		yesterday := n.serialize("s")
		n.delete("s")
		n.merge("s", yesterday)
		n.update("s", `batch{values:8} producer:"p"`)
		n.update("s", `batch{values:16} producer:"p" offset:1`)
		n.wantProducer("s", "p", `offset:2`)
		centre := start(t)
		centre.merge("s", n.serialize("s"))
		wantEqual(t, centre.result("s", "").GetStats().GetSum(), 31)
	})
}

func TestEqualProducersOfOtherNodesOrSummariesDoNotConflict(t *testing.T) {
	onEachBackend(t, func(t *testing.T, n *node) {
		other := start(t)
		other.load("s", 3)
		n.merge("s", other.serialize("s"))
		must(t, n.tryLoad("s", 3))
		other.merge("s", n.serialize("s"))
		other.wantCount("s", 6)

		n.update("a", `spec{stats{}} batch{rows:5} producer:"q"`)
		n.merge("b", n.serialize("a"))
		n.wantProducer("b", "q", "")
		n.update("b", `batch{rows:5} producer:"q"`)
		other.merge("b", n.serialize("b"))
		other.wantCount("b", 10)
	})
}

func TestARestoredNodeFetchesItsOriginsBeforeAProducerGoesOn(t *testing.T) {
	for _, rowsInBackup := range []uint64{0, 500} {
		t.Run(fmt.Sprint(rowsInBackup), func(t *testing.T) {
			n, peer := start(t), start(t)
			if rowsInBackup > 0 {
				n.load("s", rowsInBackup)
			}
			backup := n.backup()
			n.load("s", 1000)
			peer.merge("s", n.serialize("s"))
			peer.update("s", `batch{rows:7}`)

			restored := startRestored(t, backup, peer.listen())
			restored.load("s", 1010)
			wantEqual(t, restored.result("s", `selection{cluster:true}`).GetCount(), 1017)

			// The peers are needed once.
			peer.stop()
			restored.crash()
			restored.load("s", 1020)
			restored.load("new", 1)
		})
	}
}

func TestARestoredProducerWaitsForAPeerThatIsDown(t *testing.T) {
	n, peer := start(t), start(t)
	n.load("s", 10)
	restored := startRestored(t, n.backup(), peer.listen())
	peer.stop()
	wantFault(t, restored.tryLoad("s", 20), fault.PeerUnreachable, "`summaryctl merge s --from-peers --allow-partial`")
	restored.update("other", `spec{stats{}} batch{rows:1}`)
	must(t, errorOf(restored.cluster().MergePeers(t.Context(), &summaryv1.MergePeersRequest{Name: "s", AllowPartial: true})))
	restored.crash()
	restored.load("s", 20)
}

func TestOneRestoredSummaryCatchesUpAndADeletedOneDoesNot(t *testing.T) {
	peer := start(t)
	n := startWith(t, service.Config{Peers: []string{peer.listen()}})
	n.load("s", 10)
	older := n.serialize("s")
	n.load("s", 20)
	peer.merge("s", n.serialize("s"))
	n.delete("s")
	n.merge("s", older)
	n.load("s", 30)
	n.wantRows("s", `selection{cluster:true}`, 30)

	n.delete("s")
	n.merge("s", older)
	n.delete("s")
	n.load("s", 5)
	_, err := n.GetSummary(t.Context(), &summaryv1.GetSummaryRequest{Name: "s", Cluster: true})
	wantFault(t, err, fault.ProducerRestored, "rows 1 to 5")
	peer.follow(errorOf(n.tryQuery("s", `selection{cluster:true}`)))
	n.wantRows("s", `selection{cluster:true}`, 5)
}

func TestAMergeThatWouldCountRowsAgainNamesTheCure(t *testing.T) {
	onEachBackend(t, func(t *testing.T, centre *node) {
		n := start(t)
		n.load("s", 1000)
		backup := n.backup()
		n.load("s", 1010)
		centre.merge("s", n.serialize("s"))

		restored := startRestored(t, backup)
		restored.load("s", 1020)
		restored.wantNoChange(func() {
			wantFault(t, errorOf(restored.tryMerge("s", centre.serialize("s"))), fault.ProducerRestored, "rows 1001 to 1010")
		})
		refusal := errorOf(centre.tryMerge("s", restored.serialize("s")))
		centre.wantRows("s", "", 1010)
		centre.follow(refusal)
		centre.merge("s", restored.serialize("s"))
		centre.wantRows("s", "", 1020)
	})
}

func TestASnapshotOfRowsThatWereLoadedAgainIsRefused(t *testing.T) {
	onEachBackend(t, func(t *testing.T, n *node) {
		n.load("s", 10)
		snapshot := n.serialize("s")
		n.delete("s")
		n.load("s", 12)
		wantFault(t, errorOf(n.tryMerge("s", snapshot)), fault.ProducerRestored, "rows 1 to 10")
		n.wantRows("s", "", 12)
	})
}

func TestOfTwoRunsAtOnceOneIsRefused(t *testing.T) {
	onEachBackend(t, func(t *testing.T, n *node) {
		n.update("s", `spec{stats{}} batch{values:[1, 2]} producer:"p" run:1`)
		wantFault(t, errorOf(n.tryUpdate("s", `batch{values:[4, 8, 16]} producer:"p" run:2`)), fault.ProducerBusy)
		wantEqual(t, n.update("s", `batch{values:[1, 2]} producer:"p" run:1`).GetRepeated(), 2)
		n.update("s", `batch{values:32} producer:"p" file:"other" run:2`)
		n.update("s", `batch{values:64} producer:"p" offset:2 run:3`)
		wantFault(t, errorOf(n.tryUpdate("s", `batch{values:128} producer:"p" offset:2 run:1`)), fault.ProducerBusy)
		wantEqual(t, n.result("s", "").GetStats().GetSum(), 99)
	})
}

func TestAFileWithNoRowsKeepsItsCursor(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		n.update("s", `spec{stats{}} producer:"p" file:"f" cursor:"header"`)
		restart()
		got, err := n.GetProducer(t.Context(), &summaryv1.GetProducerRequest{Name: "s", Producer: "p"})
		must(t, err)
		wantEqual(t, string(got.GetFiles()[0].GetCursor()), "header")
		startRestored(t, n.backup()).load("s", 3)
	})
}

func TestARequestIDWithOtherRowsIsRefused(t *testing.T) {
	const (
		a = ` labels{name:"a" values:["x", "y"]}`
		b = `labels{name:"b" values:"z"}`
	)
	check := func(t *testing.T, n *node, restart func()) {
		n.update("s", `spec{stats{} labels:["a", "b"]} request_id:"r" batch{values:[1, 2] `+a+b+`}`)
		restart()
		for _, other := range []string{
			`values:[1, 50]` + a + b, `values:[2, 1]` + a + b, `values:[1, 2] times_unix_ms:5` + a + b,
			`values:[1, 2] labels{name:"a" values:["y", "x"]}` + b, `values:1 labels{name:"a" values:"x"}` + b, ``,
		} {
			wantFault(t, errorOf(n.tryUpdate("s", `request_id:"r" batch{`+other+`}`)), fault.RequestIDReused, `"r"`)
		}
		wantEqual(t, n.update("s", `request_id:"r" batch{values:[1, 2] `+b+a+`}`).GetRepeated(), 2)
		n.wantCount("s", 2)
	}
	forEachRestart(t, check)
	t.Run("jetstream", func(t *testing.T) { check(t, joinNATS(t, natstest.StartSingle(t)), func() {}) })
}
