package cluster

import (
	"context"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Question is a read of a summary.
type Question struct {
	// Pin tells each node which cells to hold. The backend sets its time.
	Pin       *peerv1.Pin
	Selection *summaryv1.Selection
	Plan      func(spec *model.Spec, nowMs int64) (Plan, error)
	// NeedsValues has the nodes send the values of an exact summary, and not only each cell's figures.
	NeedsValues bool
}

// Plan is a valid question.
type Plan struct {
	Cells model.Filter
	// Answer reads a view of those cells, and keeps the answer for whoever asked. It may be called again.
	Answer func(context.Context, *model.View) error
}

// Answer answers a question from the cells of all nodes. It stores nothing.
func (c *Cluster) Answer(ctx context.Context, question Question) (Cost, error) {
	if err := model.CheckName(question.Pin.GetName()); err != nil {
		return Cost{}, err
	}
	question.Pin.NowUnixMs = c.config.Clock.Now().NowMs
	return c.read(ctx, question.Pin, question.Selection.GetAllowPartial(), func(r *read) error {
		if r.spec.Kind.Has(model.KeepsValues) && !question.NeedsValues {
			return r.answerFromHeads(ctx, question)
		}
		plan, err := question.Plan(r.spec, question.Pin.GetNowUnixMs())
		if err != nil {
			return err
		}
		return plan.Answer(ctx, r.fetch())
	})
}

// answerFromHeads answers until it lacks nothing. Each try shows which quantiles of which cells the answer
// needs, and the nodes then find those together. That takes two tries, or three if they decide which groups are kept.
func (r *read) answerFromHeads(ctx context.Context, question Question) error {
	wanted := searches{all: map[string]*search{}}
	spec := r.spec.Deferred(wanted.find)
	plan, err := question.Plan(spec, question.Pin.GetNowUnixMs())
	if err != nil {
		return err
	}
	view := r.remoteView(spec)
	for {
		if err := plan.Answer(ctx, view); err != nil || len(wanted.waiting) == 0 {
			return err
		}
		if err := wanted.run(r); err != nil {
			return err
		}
	}
}

// remoteView returns the assigned heads, each marked with where its values are.
func (r *read) remoteView(spec *model.Spec) *model.View {
	for node, h := range r.holders {
		index := 0
		for _, heads := range h.heads {
			for i, cell := range heads {
				heads[i].Sketch = model.NewRemote(cell.Sketch, model.Location{Node: node, Cell: index})
				index++
			}
		}
	}
	held := r.holding()
	held.Spec = spec
	for i, o := range r.origins {
		for j, c := range o.assigned() {
			cells := model.CellsOf(c.holder.heads[c.holder.find(c.Origin)]).Where(func(key model.CellKey) bool { return c.Slots.Holds(key.Bucket) })
			if j > 0 {
				cells = held.Parts[i].Cells.With(cells)
			}
			held.Parts[i].Cells = cells
		}
	}
	return held.View()
}
