package service_test

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/natstest"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/jetstream"
)

// firstJetStream has the store of a NATS server on which the first release kept two partitions. The
// node's clock stood in 2100, so that its request ids and producers never expire.
//
// The summary lat.ms holds the values 1 to 405. The first are only in checkpoints, since both streams
// were purged. 401 and 402 are only in the streams, and the rest were merged in from merged.snapshot.
const firstJetStream = goldenRoot + "/2026-12/jetstream"

func TestWhatTheFirstReleaseKeptInJetStreamOpensWhole(t *testing.T) {
	t.Parallel()
	store, err := zip.OpenReader(filepath.Join(firstJetStream, "store.zip"))
	must(t, err)
	defer store.Close()
	nats := natstest.StartSingle(t, func(options *server.Options) { must(t, os.CopyFS(options.StoreDir, store)) })
	for partition := range testPartitions {
		if _, state := streamState(t, nats.Connect(), partition); state.FirstSeq == 1 || state.Msgs == 0 {
			t.Fatalf("partition %d does not need both its checkpoint and its stream: %+v", partition, state)
		}
	}
	row := func(value int) string {
		return fmt.Sprintf(`batch{values:%d times_unix_ms:%d labels{name:"route" values:"/%d"}}`, value, 1_700_000_000_000+value*1000, value%2)
	}

	n := joinNATS(t, nats)
	n.wantMedian("lat.ms", 405, 203)
	odd := n.query("lat.ms", `selection{by:"route"}`)[1]
	wantEqual(t, odd.GetStats().GetSum(), 203*203)
	paths := n.result("paths", `top:1`)
	wantEqual(t, paths.GetCount(), 5)
	wantMessage(t, paths.GetTop()[0], `item:"/a" estimate:3 low:3 high:3 certain:true`)
	_, err = n.tryQuery("gone", "")
	wantFault(t, err, fault.SummaryNotFound)

	n.wantProducer("lat.ms", "early", `offset:1 cursor:"saved"`)
	n.wantProducer("lat.ms", "p", `offset:2 cursor:"logged"`)
	for _, retry := range []string{row(3) + ` request_id:"saved"`, row(402) + ` request_id:"logged"`, row(401) + ` producer:"p" offset:1 cursor:"logged"`} {
		wantEqual(t, n.update("lat.ms", retry).GetRepeated(), 1)
	}
	// whole.snapshot is what that release serialized: the merged origin, and one for each partition.
	for name, origins := range map[string]int{"merged.snapshot": 1, "whole.snapshot": 1 + testPartitions} {
		merged := n.merge("lat.ms", golden(firstJetStream).read(t, name)).GetOrigins()
		wantEqual(t, len(merged), origins)
		for _, origin := range merged {
			wantEqual(t, origin.GetOutcome(), summaryv1.MergeOutcome_MERGE_OUTCOME_IGNORED)
		}
	}

	n.update("lat.ms", row(406)+` producer:"p" offset:2`)
	n.stop()
	joinNATS(t, nats).wantMedian("lat.ms", 406, 203.5)
}

// TestWhatEachLaterReleaseKeptInJetStreamOpensWhole must not be parallel, since it changes the default tuning.
func TestWhatEachLaterReleaseKeptInJetStreamOpensWhole(t *testing.T) {
	defer func(tuning jetstream.Tuning) { jetstream.DefaultTuning = tuning }(jetstream.DefaultTuning)
	defer emptyPools()
	if *newGolden != "" {
		emptyPools()
		inBubble(t, golden(filepath.Join(goldenRoot, *newGolden, "jetstream")).createOnNATS)
	}
	answers, err := filepath.Glob(filepath.Join(goldenRoot, "*", "jetstream", "stats.json"))
	if len(answers) == 0 {
		t.Fatal("there are no golden files", err)
	}
	for _, answer := range answers {
		g := golden(filepath.Dir(answer))
		emptyPools()
		inBubble(t, func(t *testing.T) {
			pass(5 * time.Minute) // The writing took a while.
			n, _ := startInProcess(t, g.unpack(t, "store.zip"))
			g.wantAnswers(n)
			g.wantEdits(n)
			for _, s := range g.summaries(t) {
				n.wantProducer(s.name, "p", `offset:200 cursor:"logged"`)
				g.wantKnown(n, s)
			}
		})
	}
}

// startInProcess starts a NATS server on a store, and a node on it, in a bubble.
func startInProcess(t *testing.T, store string) (*node, *natstest.Cluster) {
	// The last timers of the server must run out within the bubble.
	t.Cleanup(func() { time.Sleep(time.Minute) })
	nats := natstest.StartInProcess(t, func(options *server.Options) { options.StoreDir = store })
	jetstream.DefaultTuning.Dialer = nats
	return startWith(t, natsConfig(nats, nil)), nats
}
