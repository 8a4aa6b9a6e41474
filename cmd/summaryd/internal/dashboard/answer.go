package dashboard

import (
	"context"
	"slices"
	"strings"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/chart"
	"github.com/summaryd/summaryd/internal/figures"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/internal/notation"
	"github.com/summaryd/summaryd/internal/question"
)

var tableQuantiles = []float64{0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 0.999}

type result = *summaryv1.Result

func (p *summaryPage) showAnswer(ctx context.Context, q *question.Question) error {
	request := q.Query
	p.versus = request.GetVersus().AsDuration()
	if len(request.GetSelection().GetBy()) > 0 {
		return p.showGroups(ctx, request)
	}
	if kinds.Of(p.summary.GetSpec()).Has(kinds.AnswersQuantiles) && len(request.Quantiles) == 0 {
		request.Quantiles = tableQuantiles
	}
	reply, err := p.summaries.Query(ctx, request)
	if err != nil {
		return err
	}
	for _, r := range reply.GetResults() {
		p.Figures = figureFields(r)
		p.hasRows = r.GetCount() > 0
	}
	p.addLists(nil, reply.GetResults())
	reply, err = chart.WithCurves(ctx, p.summaries, request, reply)
	if err != nil {
		return err
	}
	return p.draw(chart.Answer(p.Name, reply, p.zone))
}

// listRow is a row of one group's list. Before is its estimate in the earlier range, if that lists it too.
type listRow struct {
	figures.Row
	labels map[string]string
	before figures.Value
}

func (r listRow) GetLabels() map[string]string { return r.labels }

// addLists adds a table for each list that the results have. Where groups have a column for each row of
// a list, it gets none.
func (p *summaryPage) addLists(by []string, results []result) {
	// What was asked for by name comes first.
	for _, list := range slices.Backward(figures.Lists) {
		if list.Wide && len(by) > 0 {
			continue
		}
		columns := labelColumns[listRow](p, by, p.address)
		for n, title := range list.Titles {
			columns = append(columns, col(title, func(row listRow) cell { return figureCell(row.Values()[n]) }))
		}
		columns = append(columns,
			col("Before", func(row listRow) cell { return figureCell(row.before) }),
			col("Change", func(row listRow) cell { return change(figureCell(row.Estimate), figureCell(row.before)) }))
		id := strings.ToLower(strings.Fields(list.Title)[0])
		p.addTables(tabulate(p.visit, layout{ID: id, Title: list.Title}, listRows(list, results), columns...))
	}
}

func listRows(list figures.List, results []result) (rows []listRow) {
	for _, r := range results {
		before := map[figures.Value]figures.Value{}
		for _, row := range list.Rows(r.GetEarlier()) {
			before[row.Key] = row.Estimate
		}
		for _, row := range list.Rows(r) {
			rows = append(rows, listRow{row, r.GetLabels(), before[row.Key]})
		}
	}
	return rows
}

func figureFields(r result) (fields []field) {
	for _, figure := range figures.All {
		if figure.Title == "" {
			continue
		}
		f := named(figure.Title, figureCell(figure.Of(r)))
		if r.Earlier != nil && metricOf[figure.Title] != "" {
			f.Change = change(f.Value, figureCell(figure.Of(r.Earlier)))
		}
		fields = append(fields, f)
	}
	return present(fields...)
}

func figureCell(value figures.Value) cell {
	switch value.Type {
	case figures.Text:
		return text(value.Text)
	case figures.YesNo:
		if value.Text == "no" {
			return cell{Text: value.Text, Class: "faint"}
		}
		return word(value.Text)
	case figures.Count:
		return count(value.Count)
	case figures.Number, figures.Exact:
		return number(value.Number)
	case figures.Rank:
		return word(notation.Percentile(value.Number)).ranked(value.Number)
	default:
		return cell{}
	}
}
