package service_test

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// modelWidths are not all multiples of each other, so the levels of two origins may not nest.
var modelWidths = []time.Duration{time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute}

func (w *world) drawWidths() []time.Duration {
	widths := []time.Duration{time.Minute}
	for _, width := range modelWidths[1:] {
		if w.kind.rollups && width%widths[len(widths)-1] == 0 && w.IntN(5) < 2 {
			widths = append(widths, width)
		}
	}
	return widths
}

func (w *world) drawPolicy(widths []time.Duration) (policy modelPolicy) {
	retain := time.Duration(3+w.IntN(40)) * time.Minute
	for _, width := range widths {
		if w.IntN(8) == 0 {
			retain = 0
		}
		policy = append(policy, modelLevel{width, retain})
		if retain > 0 {
			retain += time.Duration(w.IntN(40)) * time.Minute
		}
	}
	return policy
}

func (l modelLevel) retention() *durationpb.Duration {
	if l.retain == 0 {
		return nil
	}
	return durationpb.New(l.retain)
}

func (p modelPolicy) rollups() (rollups []*summaryv1.Rollup) {
	for _, level := range p[1:] {
		rollups = append(rollups, &summaryv1.Rollup{Width: durationpb.New(level.width), Retain: level.retention()})
	}
	return rollups
}

func (w *world) specOf(policy modelPolicy) *summaryv1.Spec {
	spec := parse[summaryv1.Spec](w.t, w.kind.spec+` labels:["route", "class"] bucket{seconds:60}`)
	spec.Retain, spec.Rollups = policy[0].retention(), policy.rollups()
	return spec
}

func (w *world) alter(n *modelNode, widths []time.Duration) {
	if !n.canAlter() {
		return
	}
	policy := w.drawPolicy(widths)
	request := &summaryv1.AlterSummaryRequest{Name: modelName, Rollups: policy.rollups(), Confirm: w.IntN(4) > 0, DryRun: w.IntN(8) == 0}
	request.Retention = &summaryv1.AlterSummaryRequest_RetainForever{RetainForever: true}
	if retain := policy[0].retention(); retain != nil {
		request.Retention = &summaryv1.AlterSummaryRequest_Retain{Retain: retain}
	}
	for _, width := range n.policy.widths() {
		if !slices.Contains(widths, width) {
			request.DropRollups = append(request.DropRollups, durationpb.New(width))
		}
	}
	w.t.Log(request)
	altered := n.modelSummary
	altered.alter(policy)
	dropped := sizeOf(passing(n.rows, func(r heldRow) bool { return !altered.keeps(r) }))
	response, err := n.AlterSummary(w.t.Context(), request)
	if dropped.Count > 0 && !request.GetConfirm() && !request.GetDryRun() {
		wantEqual(w.t, wantFault(w.t, err, fault.NotConfirmed)["count"], fmt.Sprint(dropped.Count))
		return
	}
	must(w.t, err)
	wantEqual(w.t, modelSize{response.GetCount(), response.GetCells()}, dropped)
	if !request.GetDryRun() {
		n.modelSummary = altered
		n.oweOnly(n.keeps)
	}
}

func (w *world) erase(n *modelNode) {
	q := w.drawQuestion()
	q.timeRange = q.widen(oneOf(w, []time.Duration{time.Minute, 10 * time.Minute, 30 * time.Minute, 30 * time.Minute}))
	selection := q.selection()
	request := &summaryv1.EraseCellsRequest{
		Name: modelName, Where: selection.GetWhere(), From: selection.GetFrom(), To: selection.GetTo(), DryRun: w.IntN(8) == 0,
	}
	w.t.Log(request)
	found := passing(n.rows, func(r heldRow) bool { return q.passes(r.modelLabels) && q.meets(r.bucket()) })
	cuts := func(widths []time.Duration) bool { return q.widen(widths[len(widths)-1]).length() != q.length() }
	response, err := n.EraseCells(w.t.Context(), request)
	switch {
	case len(q.where) == 0 && q.timeRange == allTime:
		wantFault(w.t, err, fault.InvalidQuery, "needs a filter")
	case cuts(n.policy.widths()) || slices.ContainsFunc(found, func(r heldRow) bool { return cuts(r.origin.widths) }):
		wantFault(w.t, err, fault.InvalidQuery, "cuts a bucket")
	default:
		must(w.t, err)
		wantEqual(w.t, modelSize{response.GetCount(), response.GetCells()}, sizeOf(found))
		if !request.GetDryRun() && len(found) > 0 {
			w.erased = holdings{rows: found}.counted()
			n.take(holdings{marks: q.marksOn(found)})
		}
	}
}

// marksOn returns the marks that an erase leaves once it has found some rows.
func (q modelQuestion) marksOn(found []heldRow) (marks []*modelMark) {
	byOrigin := map[*modelOrigin]*modelMark{}
	for _, r := range found {
		if byOrigin[r.origin] == nil {
			byOrigin[r.origin] = &modelMark{origin: r.origin, timeRange: q.timeRange}
			marks = append(marks, byOrigin[r.origin])
		}
		if mark := byOrigin[r.origin]; len(q.where) > 0 && !slices.Contains(mark.labelSets, r.modelLabels) {
			mark.labelSets = append(mark.labelSets, r.modelLabels)
		}
	}
	return marks
}

func (w *world) loadErased(n *modelNode) {
	for rows := range slices.Chunk(w.erased, 15) {
		w.write(n, rows)
	}
}

func (w *world) mergeNew(n *modelNode) { w.mergeFrom(n, oneOf(w, w.nodes)) }

// mergeTwice may leave a node with fine cells that lack rows which came after their source had dropped them.
func (w *world) mergeTwice(n *modelNode) {
	from := oneOf(w, w.nodes)
	w.write(from, w.drawRows(time.Minute))
	w.mergeFrom(n, from)
	w.pass(15 * time.Minute)
	w.write(from, w.drawRows(20*time.Minute))
	w.mergeFrom(n, from)
}

func (w *world) mergeFrom(n, from *modelNode) {
	w.t.Log("from node", slices.Index(w.nodes, from))
	snapshot := modelSnapshot{from.serialize(modelName), from.holdings}
	w.snapshots = append(w.snapshots, snapshot)
	w.merge(n, snapshot)
}

func (w *world) mergeOld(n *modelNode) {
	if len(w.snapshots) > 0 {
		w.merge(n, oneOf(w, w.snapshots))
	}
}

func (w *world) merge(n *modelNode, snapshot modelSnapshot) {
	header := &summaryv1.MergeHeader{Name: modelName, Confirm: w.IntN(3) > 0}
	erased := sizeOf(passing(n.rows, snapshot.erases)).Count
	response, err := n.tryMergeStream(&summaryv1.MergeRequest{Part: &summaryv1.MergeRequest_Header{Header: header}}, mergeChunk(snapshot.data))
	if erased > 0 && !header.GetConfirm() {
		wantEqual(w.t, wantFault(w.t, err, fault.NotConfirmed)["count"], fmt.Sprint(erased))
		return
	}
	must(w.t, err)
	n.take(snapshot.holdings)
	wantEqual(w.t, response.GetErased(), erased)
	wantEqual(w.t, int(response.GetCount()), len(n.counted()))
}

// mergePeers lets the node go on from the files of its copy.
func (w *world) mergePeers(n *modelNode) {
	w.withCluster(n, func(asked *node, all holdings) {
		response, err := asked.cluster().MergePeers(w.t.Context(), &summaryv1.MergePeersRequest{Name: modelName})
		must(w.t, err)
		wantEqual(w.t, response.GetErased(), sizeOf(passing(n.rows, all.erases)).Count)
		for _, peer := range w.nodes {
			n.take(peer.holdings)
		}
		wantEqual(w.t, int(response.GetCount()), len(n.counted()))
		n.config.DataDir = asked.config.DataDir
	})
	n.restart()
}

func (w *world) forget(n *modelNode) {
	merged := passing(w.origins, func(origin *modelOrigin) bool {
		return origin != n.own && slices.ContainsFunc(n.rows, func(r heldRow) bool { return r.origin == origin })
	})
	if len(merged) > 0 {
		origin := oneOf(w, merged)
		must(w.t, n.tryForget(modelName, origin.id))
		n.forget(origin)
		n.oweOnly(func(r heldRow) bool { return r.origin != origin })
		w.newProducer(n) // The origin may have had its place.
	}
}

func (w *world) create(n *modelNode) {
	n.modelSummary = modelSummary{policy: w.drawPolicy(w.drawWidths()), everFirst: allTime.to}
	n.spec = w.specOf(n.policy)
	w.t.Log(n.policy)
	must(w.t, errorOf(n.CreateSummary(w.t.Context(), &summaryv1.CreateSummaryRequest{Name: modelName, Spec: n.spec})))
	w.newProducer(n)
}

func (w *world) delete(n *modelNode) {
	n.delete(modelName)
	n.oweOnly(func(heldRow) bool { return false })
	w.create(n)
}
