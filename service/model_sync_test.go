package service_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"testing/synctest"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// modelFleets gives the upstreams of each node: none, a chain, a diamond, a cycle, and a cycle with a way out.
var modelFleets = [][][]int{{{}, {}, {}}, {{1}, {2}, {}}, {{1, 2}, {3}, {3}, {}}, {{1}, {2}, {0}}, {{1}, {0, 2}, {}}}

var modelSyncSteps = []modelStep{
	{"sync", 22, func(w *world, n *modelNode) { w.sync(n, unlimited) }},
	{"sync is cut off", 6, func(w *world, n *modelNode) { w.sync(n, w.IntN(9)) }},
	{"outage", 2, (*world).outage},
}

// modelSource is what a node's upstreams are due.
type modelSource struct {
	// owed has, for each upstream, the rows that the node took since their last round. It holds those if they expire.
	owed map[*modelNode][]heldRow
	// seen has every row that the node may ever have had, if only out of sight.
	seen map[heldRow]bool
}

func (w *world) connect(fleet [][]int) {
	for i, upstreams := range fleet {
		n := w.nodes[i]
		n.modelSource = modelSource{map[*modelNode][]heldRow{}, map[heldRow]bool{}}
		if len(upstreams) == 0 {
			continue
		}
		var nodes []*node
		for _, upstream := range upstreams {
			n.owed[w.nodes[upstream]] = nil
			nodes = append(nodes, w.nodes[upstream].node)
		}
		n.syncTo(nodes...)
		for _, link := range n.links {
			link.mute.Store(true)
		}
	}
}

func (n *modelNode) take(offered holdings) {
	before := n.rows
	n.modelSummary.take(offered)
	if n.seen != nil {
		n.owe(without(n.rows, before))
	}
}

func (n *modelNode) owe(rows []heldRow) {
	for _, r := range rows {
		n.seen[r] = true
	}
	for upstream, owed := range n.owed {
		n.owed[upstream] = slices.Concat(owed, rows)
	}
}

// oweOnly lets the node off the rows that do not pass.
func (n *modelNode) oweOnly(passes func(heldRow) bool) {
	for upstream, owed := range n.owed {
		n.owed[upstream] = passing(owed, passes)
	}
}

func without(rows, others []heldRow) []heldRow {
	among := map[heldRow]bool{}
	for _, r := range others {
		among[r] = true
	}
	return passing(rows, func(r heldRow) bool { return !among[r] })
}

// outage lets new rows expire at their source, and then passes them along as far as they can go.
func (w *world) outage(n *modelNode) {
	w.sync(n, unlimited)
	w.write(n, w.drawRows(5*time.Minute))
	w.pass(time.Hour)
	for range 2 {
		n = w.sync(n, unlimited)
	}
}

// sync runs a round to one of a node's upstreams, which it returns. The link breaks after so many messages.
func (w *world) sync(n *modelNode, messages int) *modelNode {
	upstreams := passing(w.nodes, func(other *modelNode) bool { _, is := n.owed[other]; return is })
	if len(upstreams) == 0 {
		return n
	}
	upstream := oneOf(w, upstreams)
	w.t.Log("from node", slices.Index(w.nodes, n), "to node", slices.Index(w.nodes, upstream), "for messages:", messages)
	synctest.Wait()
	link := n.links[upstream.node]
	link.open(messages)
	failure := n.trySync()[slices.Index(n.config.Sync.Upstreams, link.address)].GetError()
	link.open(0)
	synctest.Wait()
	if messages == unlimited {
		wantEqual(w.t, failure, "")
	}

	_, ours := w.observe(n)
	rows, theirs := w.observe(upstream)
	for _, side := range []struct {
		to, from *modelNode
		lacked   model.Marks
	}{{n, upstream, theirs.Without(ours)}, {upstream, n, ours.Without(theirs)}} {
		if len(side.lacked) == 0 {
			side.to.take(holdings{marks: side.from.marks})
		} else if failure == "" {
			w.t.Fatalf("%d marks did not travel", len(side.lacked))
		}
	}
	w.checkRound(n, upstream, rows, failure == "")
	w.checkNode(n)
	w.checkNode(upstream)
	return upstream
}

// checkRound takes the rows that an upstream has after a round. Expired rows that were sent before may come again.
func (w *world) checkRound(n, upstream *modelNode, rows []heldRow, whole bool) {
	added := without(rows, upstream.rows)
	for _, r := range added {
		if !n.seen[r] || (n.keeps(r) && !slices.Contains(n.rows, r)) {
			w.t.Fatalf("the upstream has got %v, which its source does not have", r)
		}
	}
	due := passing(slices.Concat(n.rows, n.owed[upstream]), func(r heldRow) bool { return !n.erases(r) && !upstream.erases(r) })
	if lost := without(passing(due, upstream.keeps), rows); len(lost) > 0 && (whole || len(added) > 0) {
		w.t.Fatalf("the upstream lacks %v", lost)
	}
	if whole {
		n.owed[upstream] = nil
		upstream.owe(passing(due, func(r heldRow) bool { return !upstream.seen[r] }))
	}
	upstream.take(holdings{rows: rows})
	maps.Copy(upstream.seen, n.seen)
	for r := range n.seen {
		upstream.everFirst = earlier(upstream.everFirst, r.bucket().to.Add(-1))
	}
}

// observe reads which rows a node has. A cell only grows, so one of some weight has the first so many.
func (w *world) observe(n *modelNode) (rows []heldRow, marks model.Marks) {
	reader, err := model.OpenSnapshot(bytes.NewReader(n.serialize(modelName)), func(*model.Spec, model.Size) error { return nil })
	must(w.t, err)
	view, weights := reader.View(), map[string]uint64{}
	must(w.t, view.Parts(func(part model.Part) error {
		return part.Cells(context.Background(), func(cell model.Cell) error {
			start := view.Spec.Grid.StartMs(part.Levels.Buckets(model.BucketSpan(cell.Bucket)).From)
			weights[fmt.Sprint(part.Origin.String(), model.LevelOf(cell.Bucket), start, cell.Labels.Values(2))] = cell.Count()
			return nil
		})
	}))
	for _, r := range w.taken {
		if key := fmt.Sprint(r.origin.id, r.level, r.bucket().from.UnixMilli(), []string{r.route, r.class}); weights[key] > 0 {
			weights[key]--
			rows = append(rows, r)
		}
	}
	return rows, view.Marks
}

func (n *node) trySync() []*summaryv1.Upstream {
	n.t.Helper()
	response, err := n.cluster().Sync(n.t.Context(), &summaryv1.SyncRequest{})
	must(n.t, err)
	return response.GetUpstreams()
}
