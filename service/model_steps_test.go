package service_test

import (
	"bytes"
	"fmt"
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
	{"write", 4, func(w *world, n *modelNode) { w.write(n, w.drawRows(2*time.Minute)) }},
	{"late write", 9, func(w *world, n *modelNode) { w.write(n, w.drawRows(90*time.Minute)) }},
	{"write to old cells", 7, (*world).writeAgain},
	{"produce", 5, (*world).produce},
	{"load erased rows", 2, (*world).loadErased},
	{"checkpoint", 3, func(w *world, _ *modelNode) { w.pass(time.Minute) }},
	{"evict", 3, func(w *world, _ *modelNode) { w.pass(3 * time.Minute) }},
	{"expire", 2, func(w *world, _ *modelNode) { w.pass(time.Duration(w.Int64N(int64(40 * time.Minute)))) }},
	{"alter retention", 2, func(w *world, n *modelNode) { w.alter(n, n.policy.widths()) }},
	{"alter levels", 3, func(w *world, n *modelNode) { w.alter(n, w.drawWidths()) }},
	{"erase", 5, (*world).erase},
	{"merge", 9, (*world).mergeNew},
	{"merge an old snapshot", 4, (*world).mergeOld},
	{"merge around a late write", 1, (*world).mergeTwice},
	{"merge from peers", 1, (*world).mergePeers},
	{"forget", 2, (*world).forget},
	{"delete", 1, (*world).delete},
	{"restart", 2, func(_ *world, n *modelNode) { n.restart() }},
	{"kill", 3, (*world).kill},
	{"power cut", 2, (*world).cutPower},
	{"restore", 1, (*world).restore},
	{"cluster read", 1, (*world).readCluster},
}

// pass lets time go by, with a checkpoint each minute.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (w *world) pass(d time.Duration) {
	pass(d)
	for _, n := range w.nodes {
		n.expire()
	}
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
		rows[i] = modelRow{at, modelLabels{oneOf(w, modelRoutes), oneOf(w, modelClasses)}, w.IntN(1000)}
	}
	return rows
}

func (w *world) batchOf(rows []modelRow) *summaryv1.Batch {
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
	return batch
}

func (w *world) send(n *node, request *summaryv1.UpdateRequest) *summaryv1.UpdateResponse {
	response, err := n.Update(w.t.Context(), request)
	must(w.t, err)
	return response
}

func (w *world) write(n *modelNode, rows []modelRow) {
	response := w.send(n.node, &summaryv1.UpdateRequest{Name: modelName, Spec: n.spec, Batch: w.batchOf(rows)})
	wantEqual(w.t, int(response.GetExpired()), len(rows)-len(passing(rows, n.accepts)))
	w.noteWritten(n, rows)
}

func (w *world) noteWritten(n *modelNode, rows []modelRow) {
	if rows = passing(rows, n.accepts); len(rows) == 0 {
		return
	}
	if n.own == nil {
		n.own = &modelOrigin{n.ownOrigin(modelName), n.policy.widths()}
		if slices.ContainsFunc(w.origins, func(origin *modelOrigin) bool { return origin.id == n.own.id }) {
			w.t.Fatalf("origin %s was not sealed", n.own.id)
		}
		w.origins = append(w.origins, n.own)
	}
	var (
		added   holdings
		forever modelPolicy
	)
	for level, width := range n.own.widths {
		forever = append(forever, modelLevel{width: width})
		for i, r := range rows {
			added.rows = append(added.rows, heldRow{r, w.written + i, n.own, level})
		}
	}
	w.written += len(rows)
	w.taken = append(w.taken, passing(added.rows, n.keeps)...)
	n.take(added)
	w.send(w.twin, &summaryv1.UpdateRequest{Name: n.own.id, Spec: w.specOf(forever), Batch: w.batchOf(rows)})
}

func (w *world) newProducer(n *modelNode) {
	n.producer, n.produced = fmt.Sprint(w.Uint64()), nil
}

// produce sends some of a producer's rows again, and then new ones. One of those is too recent to expire.
func (w *world) produce(n *modelNode) {
	known, err := n.GetProducer(w.t.Context(), &summaryv1.GetProducerRequest{Name: modelName, Producer: n.producer})
	must(w.t, err)
	wantEqual(w.t, int(known.GetOffset()), len(n.produced))
	offset, rows := max(len(n.produced)-w.IntN(3), 0), slices.Concat(w.drawRows(time.Hour), w.drawRows(time.Second)[:1])
	n.produced = append(n.produced, rows...)
	response := w.send(n.node, &summaryv1.UpdateRequest{Name: modelName, Producer: n.producer, Offset: uint64(offset), Batch: w.batchOf(n.produced[offset:])})
	wantEqual(w.t, int(response.GetRepeated()), len(n.produced)-len(rows)-offset)
	w.noteWritten(n, rows)
}

// writeAgain adds many rows to a few cells that have some, so that sketches overflow and change their form.
func (w *world) writeAgain(n *modelNode) {
	old := slices.Concat(n.counted(), w.drawRows(time.Minute)[:1])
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

// restore takes a backup, and goes on from that or an earlier one.
func (w *world) restore(n *modelNode) {
	n.backups = append(n.backups, modelBackup{n.backup(), n.spec, n.modelSummary})
	i := w.IntN(len(n.backups))
	if i < len(n.backups)-1 {
		w.newProducer(n)
	}
	n.config.DataDir = tempDir(w.t)
	must(w.t, errorOf(service.Restore(bytes.NewReader(n.backups[i].data), n.config.DataDir)))
	n.restart()
	n.spec, n.modelSummary = n.backups[i].spec, n.backups[i].summary
	n.own = nil
	n.expire()
	n.oweOnly(func(heldRow) bool { return false })
	n.owe(n.rows)
}

func (w *world) kill(n *modelNode) {
	synctest.Wait()
	n.crash()
}

// cutPower undoes some of the sectors that one more write changed in the log.
func (w *world) cutPower(n *modelNode) {
	synctest.Wait()
	before, rows := n.copyData(), slices.Repeat(w.drawRows(time.Hour), 8)
	w.send(n.node, &summaryv1.UpdateRequest{Name: modelName, Batch: w.batchOf(rows)})
	synctest.Wait()
	n.config = n.copyData()
	torn := false
	for _, name := range logFiles(w.t, n.config.DataDir) {
		torn = w.tear(filepath.Join(n.config.DataDir, name), filepath.Join(before.DataDir, name)) || torn
	}
	n.restart()
	if !torn || int(n.describe(modelName).GetCount()) != len(n.counted()) {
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

func (w *world) readCluster(n *modelNode) {
	w.withCluster(n, func(asked *node, all holdings) { w.checkAnswers(asked, &n.modelSummary, all, true) })
}

// withCluster starts copies of the nodes, and stops them again: a bubble's clock stands still while a socket is open.
func (w *world) withCluster(asked *modelNode, use func(asked *node, all holdings)) {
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
		config.Peers, config.Sync = addresses, service.SyncConfig{}
		peer := startWith(w.t, config)
		defer peer.stop()
		go func(running *service.Service) { _ = running.Serve(listeners[i]) }(peer.service)
		copies = append(copies, peer)
		all = all.with(n.holdings)
	}
	use(copies[slices.Index(w.nodes, asked)], all)
}
