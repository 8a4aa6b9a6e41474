package dashboard

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/chart"
	"github.com/summaryd/summaryd/internal/figures"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/internal/notation"
	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/internal/question"
)

const (
	groupsID     = "groups"
	changePrefix = "change:"
	// drawnGroups is how many curves or top lists a chart can show side by side, and drawnBars how many bars.
	drawnGroups = 6
	drawnBars   = 25
)

var (
	groupQuantiles = []float64{0.5, 0.9, 0.99}

	// metricOf has the figures that the service can sort by, under their titles.
	metricOf = map[string]string{
		"Count": "count", "Distinct": "distinct", "Mean": "mean", "Min": "min", "Max": "max", "Sum": "sum", "Median": "median", "Running estimate": "median",
	}
	// comparedMetrics get a column for their change, as quantiles and shares do.
	comparedMetrics = []string{"count", "distinct", "mean", "median"}
	// lesserFigures make room for those columns.
	lesserFigures = []string{"Std. deviation", "Min"}
)

// showGroups shows an answer that has a row for each group, the worst first.
func (p *summaryPage) showGroups(ctx context.Context, request *summaryv1.QueryRequest) error {
	spec, by := p.summary.GetSpec(), request.GetSelection().GetBy()
	if kinds.Of(spec).Has(kinds.AnswersQuantiles) && len(request.Quantiles) == 0 {
		request.Quantiles = groupQuantiles
	}
	guessed := request.Sort == ""
	if guessed {
		request.Sort = question.Metrics(spec)[0]
	}
	// Unless the order is one that only the page knows, the service can stop at the end of this page.
	paged := request.Limit == 0 && !request.Others && p.address.get("order."+groupsID) == ""
	if paged {
		request.Limit = uint32(min(int64(p.pageNumber(groupsID))*int64(p.pageRows), math.MaxInt32))
	}
	reply, err := p.summaries.Query(ctx, request)
	if err == nil && guessed && len(reply.GetResults()) > 0 && reply.GetResults()[0].SortValue == nil {
		request.Sort = "count" // The rows have no values.
		reply, err = p.summaries.Query(ctx, request)
	}
	if err != nil {
		return err
	}
	l := layout{ID: groupsID, Title: "Groups", sortedBy: strings.ToLower(request.Sort)}
	if !request.Ascending {
		l.sortedBy = "-" + l.sortedBy
	}
	if paged {
		l.total = int(reply.GetGroups())
	}
	columns := slices.Concat(labelColumns[result](p, by, p.groupTarget(request)), groupColumns(request))
	p.Groups = tabulate(p.visit, l, reply.GetResults(), columns...)
	if p.Groups == nil {
		return p.draw(chart.Answer(p.Name, reply, p.zone))
	}
	p.hasRows = true
	var shown []result
	for _, i := range p.Groups.indexes {
		shown = append(shown, reply.GetResults()[i])
	}
	p.addLists(by, shown)
	return p.drawGroups(ctx, request.GetSelection(), shown, max(int(reply.GetGroups()), len(reply.GetResults())))
}

// groupTarget returns the page that a group leads to: its course over time, unless it is of interest for its items.
func (p *summaryPage) groupTarget(request *summaryv1.QueryRequest) address {
	if p.bucket() == 0 || kinds.Of(p.summary.GetSpec()).Has(kinds.AnswersTop) || len(request.GetSelection().GetBy()) > 1 {
		return p.address
	}
	return p.inView(seriesView).with("metric", strings.TrimPrefix(strings.ToLower(p.address.get("sort")), changePrefix))
}

func groupColumns(request *summaryv1.QueryRequest) (columns []column[result]) {
	add := func(name, metric string, compared bool, of func(result) figures.Value) {
		value := col(name, func(r result) cell { return figureCell(of(r)) })
		if metric == "" {
			columns = append(columns, value)
			return
		}
		value.key, value.metric = metric, metric
		columns = append(columns, value)
		if compared && request.GetVersus() != nil {
			difference := col("Change", func(r result) cell { return change(value.cell(r), value.cell(r.GetEarlier())) })
			difference.key, difference.metric = changePrefix+metric, changePrefix+metric
			columns = append(columns, difference)
		}
	}
	for _, figure := range figures.All {
		crowdedOut := request.GetVersus() != nil && slices.Contains(lesserFigures, figure.Title)
		if metric := metricOf[figure.Title]; figure.Title != "" && !crowdedOut {
			add(figure.Title, metric, slices.Contains(comparedMetrics, metric), figure.Of)
		}
		if figure.Title != "Count" {
			continue
		}
		for n, q := range request.GetQuantiles() {
			add(notation.Percentile(q), notation.Percentile(q), true, nth(result.GetQuantiles, n, (*summaryv1.Quantile).GetValue))
		}
		for n, x := range request.GetBelow() {
			add("≤ "+number(x).Text, notation.Below(x), true, nth(result.GetBelow, n, (*summaryv1.Share).GetShare))
		}
	}
	if sort := strings.ToLower(request.GetSort()); !slices.ContainsFunc(columns, func(c column[result]) bool { return c.metric == sort }) {
		score := col(sort, func(r result) cell { return optional(r.SortValue, number) })
		score.metric = sort
		columns = slices.Insert(columns, 0, score)
	}
	return columns
}

// nth reads one element of a result's list, which is empty for a group with no rows.
func nth[T any](list func(result) []T, n int, value func(T) float64) func(result) figures.Value {
	return func(r result) figures.Value {
		if n >= len(list(r)) {
			return figures.Value{}
		}
		return figures.Value{Type: figures.Number, Number: value(list(r)[n])}
	}
}

// drawGroups draws the first of the groups that the table shows.
func (p *summaryPage) drawGroups(ctx context.Context, selection *summaryv1.Selection, shown []result, total int) error {
	kind, room := kinds.Of(p.summary.GetSpec()), drawnBars
	if kind.Has(kinds.AnswersQuantiles | kinds.AnswersTop) {
		room = drawnGroups
	}
	drawn := shown[:min(room, len(shown))]
	if kind.Has(kinds.AnswersQuantiles) {
		curves, err := p.curves(ctx, selection, drawn)
		if err != nil {
			return err
		}
		drawn = curves
	}
	drawing := chart.Answer(p.Name, &summaryv1.QueryResponse{Results: drawn, Unreachable: p.Unreachable}, p.zone)
	if len(drawn) < total {
		drawing.Notef("Showing %d of %s groups: the first on this page of the table.", len(drawn), printable.Count(total))
	}
	return p.draw(drawing)
}

// curves returns the groups with enough quantiles for a smooth line. The group of the others stays as it is.
func (p *summaryPage) curves(ctx context.Context, selection *summaryv1.Selection, groups []result) ([]result, error) {
	reply, err := p.summaries.Query(ctx, &summaryv1.QueryRequest{Name: p.Name, Selection: onlyGroups(selection, groups), Quantiles: chart.Curve()})
	if err != nil {
		return nil, err
	}
	dense := map[string]result{}
	for _, r := range reply.GetResults() {
		dense[groupKey(selection.GetBy(), r)] = r
	}
	curves := make([]result, len(groups))
	for i, group := range groups {
		curves[i] = cmp.Or(dense[groupKey(selection.GetBy(), group)], group)
	}
	return curves, nil
}
