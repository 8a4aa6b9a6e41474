package cluster

import (
	"context"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/catalog"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/query"
)

// Question is a read of a summary whose answer is an R.
type Question[R any] struct {
	// Pin tells each node which cells to hold. Answer sets its time.
	Pin       *peerv1.Pin
	Selection *summaryv1.Selection
	Plan      func(spec *model.Spec, nowMs int64) (query.Plan[R], error)
}

// Answer answers a question from the cells of this node or, if its selection says so or the summary
// is partitioned, of all nodes. It stores nothing.
func Answer[R any](ctx context.Context, c *Cluster, question Question[R]) (answer R, cost Cost, err error) {
	if c.config.Directory != nil || question.Selection.GetCluster() && !c.Alone() {
		return answerFromAll(ctx, c, question)
	}
	summary, err := c.catalog.Find(question.Pin.GetName())
	if err != nil {
		return answer, cost, err
	}
	return AnswerFrom(ctx, c, summary, question)
}

// AnswerFrom answers a question from one summary of this node.
func AnswerFrom[R any](ctx context.Context, c *Cluster, summary *catalog.Summary, question Question[R]) (answer R, cost Cost, err error) {
	plan, err := question.Plan(summary.Spec, c.catalog.NowMs())
	if err != nil {
		return answer, cost, err
	}
	answer, err = plan.Answer(summary.View(plan.Cells()))
	return answer, Cost{Coverage: c.Here(ctx), Rounds: 1}, err
}

func answerFromAll[R any](ctx context.Context, c *Cluster, question Question[R]) (answer R, cost Cost, err error) {
	if err := model.CheckName(question.Pin.GetName()); err != nil {
		return answer, cost, err
	}
	question.Pin.NowUnixMs = c.catalog.NowMs()
	cost, err = c.read(ctx, question.Pin, question.Selection.GetAllowPartial(), func(r *read) error {
		if r.spec.Kind.Has(model.KeepsValues) {
			answer, err = answerFromHeads(r, question)
		} else {
			answer, err = answerFromCells(r, question)
		}
		return err
	})
	return answer, cost, err
}

func answerFromCells[R any](r *read, question Question[R]) (answer R, err error) {
	plan, err := question.Plan(r.spec, question.Pin.GetNowUnixMs())
	if err != nil {
		return answer, err
	}
	view, err := r.fetch()
	if err != nil {
		return answer, err
	}
	if err := view.CheckWeight(); err != nil {
		return answer, err
	}
	return plan.Answer(view)
}

// answerFromHeads answers twice. The first time only shows which quantiles of which cells the answer
// needs. The nodes then find those together, and the second time has them.
func answerFromHeads[R any](r *read, question Question[R]) (answer R, err error) {
	var wanted searches
	spec := r.spec.Deferred(wanted.quantiles)
	plan, err := question.Plan(spec, question.Pin.GetNowUnixMs())
	if err != nil {
		return answer, err
	}
	view := r.remoteView(spec)
	if answer, err = plan.Answer(view); err != nil || len(wanted.all) == 0 {
		return answer, err
	}
	if err := wanted.run(r); err != nil {
		return answer, err
	}
	return plan.Answer(view)
}

// remoteView returns the assigned heads, each marked with where its values are.
func (r *read) remoteView(spec *model.Spec) *model.View {
	var parts []model.Part
	for node, h := range r.holders {
		place := 0
		for _, part := range h.parts {
			if h.has(part.Origin) {
				for i, cell := range part.Cells {
					part.Cells[i].Sketch = model.NewRemote(cell.Sketch, model.Location{Node: node, Cell: place + i})
				}
				parts = append(parts, part)
			}
			place += len(part.Cells)
		}
	}
	return model.JoinParts(spec, parts)
}
