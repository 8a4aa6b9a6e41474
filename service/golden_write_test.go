package service_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
)

var newGolden = flag.String("new-golden", "", "write a new folder of golden files with this name")

func (g golden) write(t tester, name string, data []byte) {
	must(t, os.WriteFile(filepath.Join(string(g), name), data, 0o644))
}

func (g golden) pack(t tester, name, dir string) {
	var packed bytes.Buffer
	packer := zip.NewWriter(&packed)
	must(t, errors.Join(packer.AddFS(os.DirFS(dir)), packer.Close()))
	g.write(t, name, packed.Bytes())
}

// create stores the directory of a node that was killed, and its backup.
func (g golden) create(t *testing.T) {
	n := startWith(t, service.Config{NodeName: "centre"})
	g.fill(t, n, n.restart)
	g.pack(t, "data.zip", n.config.DataDir)
	g.write(t, "backup", n.backup())
}

// createOnNATS stores the store of a NATS server.
func (g golden) createOnNATS(t *testing.T) {
	dir := tempDir(t)
	n, nats := startInProcess(t, dir)
	g.fill(t, n, func() { pass(time.Second) })
	n.stop()
	nats.StopAll()
	g.pack(t, "store.zip", dir)
}

// fill leaves each summary with a merged origin, and with rows, a producer and a request id both before
// and after a checkpoint.
func (g golden) fill(t *testing.T, n *node, checkpoint func()) {
	if g.has("stats.json") {
		t.Fatalf("%s is written already, and must never change", g)
	}
	must(t, os.MkdirAll(string(g), 0o755))
	other := startWith(t, service.Config{NodeName: "shard"})
	send := func(to *node, s goldenSummary, seed uint64, rows int, retry string) {
		request := parse[summaryv1.UpdateRequest](t, retry)
		request.Name, request.Batch = s.name, s.batch(seed, rows)
		must(t, errorOf(to.Update(t.Context(), request)))
	}
	for _, s := range goldenSummaries {
		n.create(s.name, s.spec+` labels:["size", "ö"]`)
		other.create(s.name, s.spec+` labels:["size", "ö"]`)
		send(other, s, 1, 100, "")
		n.merge(s.name, other.serialize(s.name))
		send(n, s, 2, 100, `producer:"p" cursor:"saved"`)
		send(n, s, 3, 300+s.moreRows, `request_id:"saved"`)
	}
	g.edit(t, n)
	checkpoint()
	for _, s := range goldenSummaries {
		send(n, s, 4, 100, `producer:"p" offset:100 cursor:"logged"`)
		send(n, s, 5, 100, `request_id:"logged"`)
		answer := &summaryv1.QueryResponse{Results: s.answer(n)}
		g.write(t, s.name+".json", []byte(protojson.Format(answer)+"\n"))
		g.write(t, s.name+".snapshot", n.serialize(s.name))
	}
	n.update(editedName, editedRow("kept", 0))
	g.write(t, editedName+".snapshot", n.serialize(editedName))
}

// edit leaves a summary with rollups, an origin that was pushed, marks, former specs and sealed origins.
func (g golden) edit(t *testing.T, n *node) {
	const spec = `stats{} labels:"host" bucket{seconds:60} retain{seconds:7200} rollups{width{seconds:3600} retain{seconds:86400}}`
	edge := startEdge(t, service.Config{NodeName: "edge"}, n)
	for _, each := range []*node{n, edge} {
		each.create(editedName, spec)
		for hours := range 8 {
			each.update(editedName, editedRow("kept", hours))
			each.update(editedName, editedRow("erased", hours))
		}
	}
	edge.sync()
	edge.stop()
	g.write(t, editedName+".old.snapshot", n.serialize(editedName))
	must(t, errorOf(n.EraseCells(t.Context(), parse[summaryv1.EraseCellsRequest](t, `name:"edited" where{name:"host" values:"erased"}`))))
	for _, change := range []string{`rollups{width{seconds:3600} retain{seconds:18000}}`, `rollups{width{seconds:3600}} rollups{width{seconds:86400}}`} {
		must(t, errorOf(n.AlterSummary(t.Context(), parse[summaryv1.AlterSummaryRequest](t, `name:"edited" confirm:true `+change))))
	}
}

// editedRow lies half an hour more than so many before the start of a bubble.
func editedRow(host string, hours int) string {
	at := goldenTime.Add(-time.Duration(hours)*time.Hour - 30*time.Minute)
	return fmt.Sprintf(`batch{values:%d times_unix_ms:%d labels{name:"host" values:%q}}`, 1<<hours, at.UnixMilli(), host)
}
