package service_test

import (
	"bytes"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing/synctest"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
)

// modelStep does one thing to a node, and the same to the rows that it should hold.
type modelStep struct {
	name   string
	weight int
	run    func(*world, *modelNode)
}

var modelStepKinds = []modelStep{
	{"write", 8, func(w *world, n *modelNode) { w.write(n, w.drawRows(2*time.Minute)) }},
	{"late write", 10, func(w *world, n *modelNode) { w.write(n, w.drawRows(modelRetain+10*time.Minute)) }},
	{"write to old cells", 8, (*world).writeAgain},
	{"checkpoint", 4, func(*world, *modelNode) { pass(time.Minute) }},
	{"evict", 3, func(*world, *modelNode) { pass(3 * time.Minute) }},
	{"expire", 1, func(w *world, _ *modelNode) { pass(time.Duration(w.Int64N(int64(modelRetain)))) }},
	{"merge", 5, (*world).mergeNew},
	{"merge an old snapshot", 2, (*world).mergeOld},
	{"forget", 2, (*world).forget},
	{"delete", 1, (*world).delete},
	{"restart", 2, func(_ *world, n *modelNode) { n.restart() }},
	{"kill", 3, (*world).kill},
	{"power cut", 3, (*world).cutPower},
	{"cluster read", 1, (*world).readCluster},
}

// pass lets time go by, with a checkpoint each minute.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// Some of these begin with others, which a search by prefix must tell apart.
var (
	modelRoutes  = []string{"a", "ab", "b"}
	modelClasses = []string{"2", "20"}
)

func (w *world) drawRows(maxAge time.Duration) []modelRow {
	rows := make([]modelRow, 1+w.IntN(12))
	for i := range rows {
		at := time.Now().Add(-time.Duration(w.Int64N(int64(maxAge)))).Truncate(time.Millisecond)
		rows[i] = modelRow{at: at, route: oneOf(w, modelRoutes), class: oneOf(w, modelClasses), value: w.IntN(1000)}
	}
	return rows
}

func (w *world) send(n *node, name string, rows []modelRow) *summaryv1.UpdateResponse {
	routes, classes := &summaryv1.LabelColumn{Name: "route"}, &summaryv1.LabelColumn{Name: "class"}
	batch := &summaryv1.Batch{Labels: []*summaryv1.LabelColumn{routes, classes}}
	for _, r := range rows {
		routes.Values = append(routes.Values, r.route)
		classes.Values = append(classes.Values, r.class)
		batch.TimesUnixMs = append(batch.TimesUnixMs, r.at.UnixMilli())
		if w.kind.items {
			batch.Items = append(batch.Items, fmt.Sprint(r.value))
		} else {
			batch.Values = append(batch.Values, float64(r.value))
		}
	}
	response, err := n.Update(w.t.Context(), &summaryv1.UpdateRequest{Name: name, Spec: parse[summaryv1.Spec](w.t, w.spec), Batch: batch})
	must(w.t, err)
	return response
}

func keptRows(rows []modelRow) []modelRow {
	return slices.DeleteFunc(slices.Clone(rows), func(r modelRow) bool { return !r.kept() })
}

func (w *world) write(n *modelNode, rows []modelRow) {
	response := w.send(n.node, modelName, rows)
	wantEqual(w.t, int(response.GetExpired()), len(rows)-len(keptRows(rows)))
	w.noteWritten(n, rows)
}

func (w *world) noteWritten(n *modelNode, rows []modelRow) {
	if kept := keptRows(rows); len(kept) > 0 {
		origin := n.ownOrigin(modelName)
		n.held[origin] = slices.Concat(n.held[origin], kept)
		w.send(w.twin, origin, rows)
	}
}

// writeAgain adds many rows to a few cells that have some, so that sketches overflow and change their form.
func (w *world) writeAgain(n *modelNode) {
	old := slices.Concat(n.held.rows(), w.drawRows(time.Minute)[:1])
	var rows []modelRow
	for range 6 {
		r := oneOf(w, old)
		for range 1 + w.IntN(20) {
			r.value = w.IntN(1000)
			rows = append(rows, r)
		}
	}
	w.write(n, rows)
}

func (w *world) mergeNew(n *modelNode) {
	from := oneOf(w, w.nodes)
	snapshot := modelSnapshot{from.serialize(modelName), maps.Clone(from.held)}
	w.snapshots = append(w.snapshots, snapshot)
	n.mergeSnapshot(snapshot)
}

func (w *world) mergeOld(n *modelNode) {
	if len(w.snapshots) > 0 {
		n.mergeSnapshot(oneOf(w, w.snapshots))
	}
}

func (n *modelNode) mergeSnapshot(snapshot modelSnapshot) {
	n.merge(modelName, snapshot.data)
	n.held.take(snapshot.held)
}

func (w *world) forget(n *modelNode) {
	merged := slices.DeleteFunc(n.describe(modelName).GetOrigins(), (*summaryv1.Origin).GetOwn)
	// Their ids are random, and the seed alone should decide.
	slices.SortFunc(merged, func(a, b *summaryv1.Origin) int { return compareRows(n.held[a.GetId()], n.held[b.GetId()]) })
	if len(merged) > 0 {
		origin := oneOf(w, merged).GetId()
		must(w.t, n.tryForget(modelName, origin))
		delete(n.held, origin)
	}
}

func (w *world) delete(n *modelNode) {
	n.delete(modelName)
	n.create(modelName, w.spec)
	clear(n.held)
}

func (w *world) kill(n *modelNode) {
	synctest.Wait()
	n.crash()
}

// cutPower undoes some of the sectors that one more write changed in the log.
func (w *world) cutPower(n *modelNode) {
	synctest.Wait()
	before, rows := n.copyData(), slices.Repeat(w.drawRows(modelRetain), 8)
	w.send(n.node, modelName, rows)
	synctest.Wait()
	n.config = n.copyData()
	torn := false
	for _, name := range logFiles(w.t, n.config.DataDir) {
		torn = w.tear(filepath.Join(n.config.DataDir, name), filepath.Join(before.DataDir, name)) || torn
	}
	n.restart()
	if !torn || int(n.describe(modelName).GetCount()) != len(n.held.rows()) {
		w.noteWritten(n, rows)
	}
}

func logFiles(t tester, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		if entry.Name() != "summaryd.db" {
			names = append(names, entry.Name())
		}
	}
	return names
}

// tear gives some sectors of a file their earlier bytes, or zeros if they are new. It reports whether any changed.
func (w *world) tear(path, earlierPath string) (torn bool) {
	const sector = 512
	data, err := os.ReadFile(path)
	must(w.t, err)
	earlier, err := os.ReadFile(earlierPath)
	if !os.IsNotExist(err) {
		must(w.t, err)
	}
	earlier = append(earlier, make([]byte, len(data))...)
	for from := 0; from < len(data); from += sector {
		to := min(from+sector, len(data))
		if !bytes.Equal(data[from:to], earlier[from:to]) && w.IntN(3) == 0 {
			copy(data[from:to], earlier[from:to])
			torn = true
		}
	}
	must(w.t, os.WriteFile(path, data, 0o600))
	return torn
}

// readCluster asks copies of the nodes, and stops them again: a bubble's clock stands still while a socket is open.
func (w *world) readCluster(asked *modelNode) {
	synctest.Wait()
	var (
		listeners []net.Listener
		addresses []string
		copies    []*node
	)
	for range w.nodes {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(w.t, err)
		listeners = append(listeners, listener)
		addresses = append(addresses, listener.Addr().String())
	}
	all := holdings{}
	for i, n := range w.nodes {
		config := n.copyData()
		config.Peers = addresses
		peer := startWith(w.t, config)
		defer peer.stop()
		go func(running *service.Service) { _ = running.Serve(listeners[i]) }(peer.service)
		copies = append(copies, peer)
		all.take(n.held)
	}
	w.checkAnswers(copies[slices.Index(w.nodes, asked)], all, true)
}
