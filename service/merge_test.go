package service_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

func TestTheSameMergeGivesTheSameBytesInAnyOrder(t *testing.T) {
	forEachTopKind(t, 4, func(t *testing.T, n *node, spec string) {
		random := rand.New(rand.NewPCG(1, 2))
		texts := func(int) string { return fmt.Sprint(random.IntN(9)) }
		shards := make([][]byte, 3)
		for i := range shards {
			shards[i] = n.snapshotOf(spec+` labels:"l"`, `items:`+column(200, texts)+` labels{name:"l" values:`+column(200, texts)+`}`)
		}
		for i := range 30 {
			name := fmt.Sprint(i)
			for _, shard := range random.Perm(len(shards)) {
				n.merge(name, shards[shard])
			}
			n.wantSnapshot(name, n.serialize("0"))
			wantEqual(t, n.result(name, ""), n.result("0", ""))
		}
	})
}

func TestSnapshotLargerThanAMessageMovesBetweenNodes(t *testing.T) {
	from, to := start(t), start(t)
	from.update("s", `spec{stats{} labels:"l"} batch{labels{name:"l" values:`+
		column(1200, func(i int) string { return fmt.Sprintf("%4096d", i) })+`}}`)
	snapshot := from.serialize("s")
	wantEqual(t, to.merge("renamed", snapshot).GetCount(), 1200)
	to.crash()
	to.wantSnapshot("renamed", snapshot)
}

func TestForgetDropsAMergedOriginUntilItIsMergedAgain(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		n.update("s", `spec{stats{}} batch{values:1}`)
		alone, shard := n.serialize("s"), n.snapshotOf(`stats{}`, `values:[2, 4]`)
		origin := n.merge("s", shard).GetOrigins()[0].GetId()
		origins := n.describe("s").GetOrigins()
		merged := origins[slices.IndexFunc(origins, func(o *summaryv1.Origin) bool { return !o.GetOwn() })]
		host, err := os.Hostname()
		must(t, errors.Join(err, merged.GetChanged().CheckValid()))
		wantMessage(t, merged, fmt.Sprintf(`id:%q version:2 count:2 cells:1 node:%q changed{%v}`, origin, host, merged.GetChanged()))
		must(t, n.tryForget("s", origin))
		n.wantSnapshot("s", alone)
		restart()
		n.wantSnapshot("s", alone)
		n.wantNoChange(func() {
			wantFault(t, n.tryForget("s", origin), fault.OriginNotFound, origin)
			wantFault(t, n.tryForget("s", n.ownOrigin("s")), fault.OwnOrigin, "delete")
			wantFault(t, n.tryForget("s", "abc"), fault.InvalidRequest, `"abc"`, "32 hexadecimal")
		})
		wantMessage(t, n.merge("s", shard), fmt.Sprintf(`count:3 origins{id:%q version:2 outcome:MERGE_OUTCOME_ADDED}`, origin))
	})
}

func TestDivergedCopiesOfADataDirectoryDoNotMerge(t *testing.T) {
	for _, copyRows := range []int{1, 2, 3} {
		t.Run(fmt.Sprintf("%d rows against 2", copyRows), func(t *testing.T) {
			original := start(t)
			original.update("s", `spec{stats{}} batch{rows:5}`)
			common, copied := original.serialize("s"), startWith(t, original.copyData())
			original.update("s", `batch{rows:2}`)
			copied.update("s", fmt.Sprintf(`batch{rows:%d}`, copyRows))
			original.merge("hub", original.serialize("s"))
			for _, test := range []struct {
				into, from *node
				name       string
			}{{original, copied, "s"}, {copied, original, "s"}, {original, copied, "hub"}} {
				test.into.wantNoChange(func() {
					_, err := test.into.tryMerge(test.name, test.from.serialize("s"))
					wantFault(t, err, fault.OriginDiverged, original.ownOrigin("s"), "data directory was copied")
					test.into.merge(test.name, common)
				})
			}
		})
	}
}

func TestOldCopyThatCatchesUpWritesToANewOrigin(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		n.update("s", `spec{stats{}} batch{values:1}`)
		ahead := startWith(t, n.copyData())
		ahead.update("s", `batch{values:2}`)
		n.merge("s", ahead.serialize("s"))
		n.update("s", `batch{values:4}`)
		ahead.update("s", `batch{values:8}`)
		restart()
		n.merge("s", ahead.serialize("s"))
		ahead.merge("s", n.serialize("s"))
		n.wantSnapshot("s", ahead.serialize("s"))
		wantEqual(t, n.result("s", "").GetStats().GetSum(), 15)
	})
}

func TestEveryCutOrChangedByteOfASnapshotIsRefused(t *testing.T) {
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			n, spec := start(t), k.spec+` labels:"l"`
			snapshot := n.snapshotOf(spec, k.sevens(2)+` labels{name:"l" values:"a"}`)
			n.create("s", spec)
			n.wantNoChange(func() {
				for at := range snapshot {
					changed := slices.Clone(snapshot)
					changed[at] ^= 1 << (at % 8)
					_, err := n.tryMerge("s", changed)
					wantFault(t, err, fault.InvalidSnapshot, "snapshot")
					_, err = n.tryMerge("new", snapshot[:at])
					wantFault(t, err, fault.InvalidSnapshot, "snapshot")
				}
			})
		})
	}
}

func TestBadMergesNameTheirCause(t *testing.T) {
	n := start(t)
	snapshot := n.snapshotOf(`stats{}`, `values:1`)
	last := len(snapshot) - 1
	n.wantNoChange(func() {
		for phrase, damaged := range map[string][]byte{
			"not a snapshot":       []byte("time,value\n"),
			"format version 3":     slices.Concat(snapshot[:8], []byte{3}, snapshot[9:]),
			"ends after 30 bytes":  snapshot[:30],
			"checksum":             slices.Concat(snapshot[:last], []byte{^snapshot[last]}),
			"bytes follow its end": slices.Concat(snapshot, snapshot),
		} {
			_, err := n.tryMerge("s", damaged)
			wantFault(t, err, fault.InvalidSnapshot, phrase)
		}
		for _, requests := range [][]*summaryv1.MergeRequest{
			{}, {mergeChunk(snapshot)}, {mergeHeader("s"), mergeHeader("s")}, {mergeHeader("s"), mergeChunk(snapshot), mergeHeader("s")},
		} {
			_, err := n.tryMergeStream(requests...)
			wantFault(t, err, fault.InvalidRequest, "header")
		}
	})
}

func TestDifferingSpecsAreRefusedWithBothValues(t *testing.T) {
	const spec = `hybrid{} labels:"a" bucket{seconds:300}`
	n := start(t)
	n.create("s", spec)
	n.merge("s", n.snapshotOf(strings.Replace(spec, "{}", "{width:3900}", 1), ""))
	n.wantNoChange(func() {
		for other, phrases := range map[string][]string{
			`cms{} labels:"a" bucket{seconds:300}`:            {"kind", "hybrid", "cms"},
			`hybrid{width:10} labels:"a" bucket{seconds:300}`: {"width", "3900", "10"},
			`hybrid{} labels:"b" bucket{seconds:300}`:         {"labels", `"a"`, `"b"`},
			`hybrid{} labels:"a" bucket{seconds:60}`:          {"bucket", "5m", "1m"},
			`hybrid{} labels:"a" bin:5`:                       {"bucket", "5m", "none"},
			spec + ` retain{seconds:86400}`:                   {"retain", "none", "1d"},
			spec + ` rollups{width{seconds:3600}}`:            {"rollups", "none", "1h"},
		} {
			_, err := n.tryMerge("s", n.snapshotOf(other, ""))
			if strings.HasPrefix(other, spec) {
				must(t, err) // Retention and rollups are each node's own.
			} else {
				wantFault(t, err, fault.SpecMismatch, phrases...)
			}
			_, err = n.tryUpdate("s", "spec{"+other+"}")
			wantFault(t, err, fault.SpecMismatch, phrases...)
			_, err = n.tryCreate("s", other)
			wantFault(t, err, fault.NameTaken, phrases...)
		}
	})
}
