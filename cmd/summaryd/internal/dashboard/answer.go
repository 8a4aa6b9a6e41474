package dashboard

import (
	"context"
	"slices"
	"strconv"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/chart"
	"github.com/summaryd/summaryd/internal/figures"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/internal/question"
)

var tableQuantiles = []float64{0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 0.999}

func (p *summaryPage) showAnswer(ctx context.Context, client summaryv1.SummaryServiceClient, q *question.Question) error {
	request := q.Query
	if kinds.Of(p.summary.GetSpec()).Has(kinds.AnswersQuantiles) && len(request.Quantiles) == 0 {
		request.Quantiles = tableQuantiles
	}
	reply, err := client.Query(ctx, request)
	if err != nil {
		return err
	}
	p.Unreachable = reply.GetUnreachable()
	p.tabulateAnswer(request.GetSelection().GetBy(), reply.GetResults())
	reply, err = chart.WithCurves(ctx, client, request, reply)
	if err != nil {
		return err
	}
	return p.draw(chart.Answer(p.Name, reply, p.zone))
}

func (p *summaryPage) tabulateAnswer(by []string, results []*summaryv1.Result) {
	// What was asked for by name comes first.
	for _, list := range slices.Backward(figures.Lists) {
		t := newTable(list.Title, slices.Concat(by, list.Titles)...)
		for _, result := range results {
			about := p.labelCells(by, result.GetLabels())
			for _, row := range list.Rows(result) {
				t.add(about, figureCells(row.Values()...)...)
			}
		}
		p.addTable(t)
	}
	groups := newTable("Groups", by...)
	for _, f := range figureFields(&summaryv1.Result{}) {
		groups.Header = append(groups.Header, word(f.Name))
	}
	for _, result := range results {
		if len(by) == 0 {
			p.Figures = present(figureFields(result)...)
			continue
		}
		row := p.labelCells(by, result.GetLabels())
		for _, f := range figureFields(result) {
			row = append(row, f.Value)
		}
		groups.add(row)
	}
	p.addTable(groups)
}

// figureFields returns the same fields for any result. Those that it lacks have no value.
func figureFields(result *summaryv1.Result) (fields []field) {
	for _, figure := range figures.All {
		if figure.Title != "" {
			fields = append(fields, field{figure.Title, figureCells(figure.Of(result))[0]})
		}
	}
	return fields
}

func figureCells(values ...figures.Value) []cell {
	cells := make([]cell, len(values))
	for i, value := range values {
		switch value.Type {
		case figures.Text:
			cells[i] = text(value.Text)
		case figures.YesNo:
			cells[i] = word(value.Text)
			if value.Text == "no" {
				cells[i].Class = "faint"
			}
		case figures.Count:
			cells[i] = count(value.Count)
		case figures.Number, figures.Exact:
			cells[i] = number(value.Number)
		case figures.Rank:
			cells[i] = word("p" + strconv.FormatFloat(100*value.Number, 'g', 15, 64))
		}
	}
	return cells
}
