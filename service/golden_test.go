package service_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/testing/protocmp"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/storage"
)

// Each folder of testdata/golden holds what one release stored, and is never changed. The files are
// written and read by synctest's clock, so their request ids and producers do not expire.
const goldenRoot = "testdata/golden"

// goldenTime is when a bubble starts.
var goldenTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// editedName is the summary with rollups, marks and former specs. The first release had none of those.
const editedName = "edited"

type goldenSummary struct {
	name, spec, ask string
	items, weights  bool
	// moreRows are what it takes for the kind to use all its stored forms.
	moreRows int
}

// goldenSummaries may only grow: a folder has those that its release knew.
var goldenSummaries = []goldenSummary{
	{name: "median", spec: `median{learning_rate:0.25}`},
	{name: "quantile", spec: `quantile{} bucket{seconds:60} retain{seconds:86400}`, ask: askQuantiles, weights: true},
	{name: "exact", spec: `exact{}`, ask: askQuantiles, moreRows: 8200},
	{name: "stats", spec: `stats{} bin:50`},
	{name: "outlier", spec: `outlier{window{seconds:120} slide{seconds:60} ratio:1.1}`},
	{name: "distinct", spec: `distinct{}`, items: true, moreRows: 6000},
	{name: "cms", spec: `cms{counters:8 error:0.05}`, ask: askTop, items: true, weights: true},
	{name: "spacesaving", spec: `spacesaving{counters:16}`, ask: askTop, items: true, weights: true},
	{name: "hybrid", spec: `hybrid{counters:8 width:64}`, ask: askTop, items: true, weights: true},
}

// golden is the path of one folder.
type golden string

func TestWhatEachReleaseStoredOpensWhole(t *testing.T) {
	if *newGolden != "" {
		inBubble(t, golden(filepath.Join(goldenRoot, *newGolden)).create)
	}
	folders, err := filepath.Glob(filepath.Join(goldenRoot, "*"))
	if len(folders) == 0 {
		t.Fatal("there are no golden files", err)
	}
	for _, folder := range folders {
		g := golden(folder)
		for name, test := range map[string]func(*testing.T){"snapshots": g.testSnapshots, "directory": g.testDirectory, "backup": g.testBackup} {
			t.Run(filepath.Base(folder)+"/"+name, func(t *testing.T) { inBubble(t, test) })
		}
	}
}

func (g golden) testSnapshots(t *testing.T) {
	n := start(t)
	for _, s := range g.summaries(t) {
		n.merge(s.name, g.read(t, s.name+".snapshot"))
	}
	g.wantAnswers(n)
	if g.has(editedName + ".snapshot") {
		n.merge(editedName, g.read(t, editedName+".snapshot"))
		wantEqual(t, n.result(editedName, "").GetStats().GetSum(), editedSum)
		// A snapshot brings the marks, but closes no bucket.
		n.merge(editedName, g.read(t, editedName+".old.snapshot"))
		wantEqual(t, n.result(editedName, "").GetStats().GetSum(), 2*255+1)
	}
}

// editedSum is that of five hours of both origins, and one more row.
const editedSum = 2*31 + 1

// wantEdits checks that what was erased and dropped does not come back.
func (g golden) wantEdits(n *node) {
	if !g.has(editedName + ".snapshot") {
		return
	}
	n.merge(editedName, g.read(n.t, editedName+".old.snapshot"))
	wantEqual(n.t, n.update(editedName, editedRow("kept", 6)).GetExpired(), 1)
	wantEqual(n.t, n.result(editedName, "").GetStats().GetSum(), editedSum)
	wantEqual(n.t, n.result(editedName, fmt.Sprintf("selection{from{seconds:%d}}", goldenTime.Add(-45*time.Minute).Unix())).GetCount(), 3)
}

func (g golden) has(name string) bool {
	_, err := os.Stat(filepath.Join(string(g), name))
	return err == nil
}

func (g golden) unpack(t *testing.T, name string) (dir string) {
	dir = tempDir(t)
	packed, err := zip.OpenReader(filepath.Join(string(g), name))
	must(t, err)
	must(t, errors.Join(os.CopyFS(dir, packed), packed.Close()))
	return dir
}

// directory returns that of a killed node. The first release kept its log in the data file.
func (g golden) directory(t *testing.T) string {
	if g.has("data.zip") {
		dir := g.unpack(t, "data.zip")
		if len(logFiles(t, dir)) == 0 {
			t.Fatal("the directory has no log to replay")
		}
		return dir
	}
	dir := tempDir(t)
	unpacked, err := gzip.NewReader(bytes.NewReader(g.read(t, "summaryd.db.gz")))
	must(t, err)
	data, err := io.ReadAll(unpacked)
	must(t, errors.Join(err, os.WriteFile(filepath.Join(dir, "summaryd.db"), data, 0o600)))
	wantLog(t, dir)
	return dir
}

func (g golden) testDirectory(t *testing.T) {
	n := startWith(t, service.Config{DataDir: g.directory(t)})
	g.wantAnswers(n)
	g.wantEdits(n)
	for _, s := range g.summaries(t) {
		n.wantProducer(s.name, "p", `offset:200 cursor:"logged"`)
		n.wantProducer(s.name, "unknown", "")
		g.wantKnown(n, s)
	}
	n.restart()
	g.wantAnswers(n)

	// One summary is restored from the backup, by way of a scratch directory.
	scratch := startRestored(t, g.read(t, "backup"))
	n.delete("stats")
	n.merge("stats", scratch.serialize("stats"))
	n.crash()
	n.wantProducer("stats", "p", `offset:200 cursor:"logged"`)
}

// TestAnOriginOfFormat1ThatGrewStopsItsProducers merges a later copy that does not say whose its rows are.
func TestAnOriginOfFormat1ThatGrewStopsItsProducers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := golden(filepath.Join(goldenRoot, "2026-12"))
		n := startRestored(t, g.read(t, "backup"))
		snapshot, err := model.OpenSnapshot(bytes.NewReader(g.read(t, "stats.snapshot")), func(*model.Spec, model.Size) error { return nil })
		must(t, err)
		view := snapshot.View()
		parts := view.Parts
		view.Parts = func(yield func(model.Part) error) error {
			return parts(func(part model.Part) error {
				part.Version++
				return yield(part)
			})
		}
		var later bytes.Buffer
		must(t, model.WriteSnapshot(t.Context(), &later, view))
		n.merge("stats", later.Bytes())
		n.crash()
		n.follow(errorOf(n.tryUpdate("stats", `producer:"p" offset:200`)))
		n.wantProducer("stats", "p", "")
	})
}

func wantLog(t *testing.T, dir string) {
	db, err := storage.Open(filepath.Join(dir, "summaryd.db"))
	must(t, err)
	records := 0
	must(t, errors.Join(db.ScanOldLog(func([]byte) error { records++; return nil }), db.Close()))
	if records == 0 {
		t.Fatal("the data file has no log to replay")
	}
}

func (g golden) testBackup(t *testing.T) {
	n := startRestored(t, g.read(t, "backup"))
	for _, s := range g.summaries(t) {
		n.wantProducer(s.name, "p", `offset:200 cursor:"logged"`)
		g.wantKnown(n, s)
	}
	g.wantAnswers(n)
	g.wantEdits(n)
}

// wantKnown checks that a node takes the request ids and the origins of a summary for repeats.
func (g golden) wantKnown(n *node, s goldenSummary) {
	for _, id := range []string{"saved", "logged"} {
		batch := map[string]*summaryv1.Batch{"saved": s.batch(3, 300+s.moreRows), "logged": s.batch(5, 100)}[id]
		response, err := n.Update(n.t.Context(), &summaryv1.UpdateRequest{Name: s.name, RequestId: id, Batch: batch})
		must(n.t, err)
		wantEqual(n.t, response.GetRepeated(), uint64(len(batch.GetTimesUnixMs())))
	}
	origins := n.merge(s.name, g.read(n.t, s.name+".snapshot")).GetOrigins()
	wantEqual(n.t, len(origins), len(passing(n.describe(s.name).GetOrigins(), func(origin *summaryv1.Origin) bool { return origin.GetVersion() > 0 })))
	if len(origins) < 2 {
		n.t.Fatalf("%s lacks its own origin or the merged one", s.name)
	}
	for _, origin := range origins {
		wantEqual(n.t, origin.GetOutcome(), summaryv1.MergeOutcome_MERGE_OUTCOME_IGNORED)
	}
}

func (g golden) wantAnswers(n *node) {
	for _, s := range g.summaries(n.t) {
		var want summaryv1.QueryResponse
		must(n.t, protojson.Unmarshal(g.read(n.t, s.name+".json"), &want))
		// Some processors round a product and a sum in one step.
		if diff := gocmp.Diff(want.GetResults(), s.answer(n), protocmp.Transform(), cmpopts.EquateApprox(1e-12, 0)); diff != "" {
			n.t.Errorf("%s (-want +got):\n%s", s.name, diff)
		}
	}
}

// summaries returns those that the folder has an answer for.
func (g golden) summaries(t tester) (all []goldenSummary) {
	for _, s := range goldenSummaries {
		if g.has(s.name + ".json") {
			all = append(all, s)
		}
	}
	if len(all) < 9 {
		t.Fatalf("%s has lost answers: the first release had nine kinds", g)
	}
	return all
}

func (s goldenSummary) answer(n *node) []*summaryv1.Result {
	return n.query(s.name, `selection{by:"size"} `+s.ask)
}

func (g golden) read(t tester, name string) []byte {
	data, err := os.ReadFile(filepath.Join(string(g), name))
	must(t, err)
	return data
}

// batch fills a small cell and a large one, since sketches change their form as they grow. One
// weight needs more than 32 bits.
func (s goldenSummary) batch(seed uint64, rows int) *summaryv1.Batch {
	random := rand.New(rand.NewPCG(seed, 0))
	size := &summaryv1.LabelColumn{Name: "size"}
	batch := &summaryv1.Batch{Labels: []*summaryv1.LabelColumn{size, {Name: "ö", Values: []string{"é,\n"}}}}
	for row := range rows {
		label, weight := "large", 1+random.Uint64N(3)
		if row < 2 {
			label = "small"
		} else if seed == 1 && row == rows-1 {
			weight <<= 33
		}
		size.Values = append(size.Values, label)
		batch.TimesUnixMs = append(batch.TimesUnixMs, goldenTime.UnixMilli()-random.Int64N(300_000))
		if s.weights {
			batch.Weights = append(batch.Weights, weight)
		}
		if s.items {
			batch.Items = append(batch.Items, fmt.Sprint(random.IntN(1<<(3*random.IntN(8)))))
		} else {
			batch.Values = append(batch.Values, float64(random.IntN(800)-100)/4)
		}
	}
	return batch
}
