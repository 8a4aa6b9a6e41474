package dashboard

import (
	"context"
	"math"
	"slices"
	"strconv"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/chart"
)

var tableQuantiles = []float64{0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 0.999}

func (p *summaryPage) showAnswer(ctx context.Context, client summaryv1.SummaryServiceClient) error {
	request, curved := p.params.Query(p.Name), hasQuantiles(p.summary.GetSpec())
	if err := p.params.Err(); err != nil {
		return err
	}
	if curved && len(request.Quantiles) == 0 {
		request.Quantiles = tableQuantiles
	}
	reply, err := client.Query(ctx, request)
	if err != nil {
		return err
	}
	p.Unreachable = reply.GetUnreachable()
	p.tabulateAnswer(request.GetSelection().GetBy(), reply.GetResults())
	if curved && len(reply.GetResults()) <= chart.MaxCurves {
		request.Quantiles = chart.Curve()
		if reply, err = client.Query(ctx, request); err != nil {
			return err
		}
	}
	return p.draw(chart.Answer(p.Name, reply, p.zone))
}

func (p *summaryPage) tabulateAnswer(by []string, results []*summaryv1.Result) {
	columns := func(title string, names ...string) *table { return newTable(title, slices.Concat(by, names)...) }
	quantiles := columns("Quantiles", "Quantile", "Value", "Low", "High")
	top := columns("Top items", "Item", "Estimate", "Low", "High", "Certain")
	counted := columns("Counted items", "Item", "Estimate", "Low", "High")
	groups := columns("Groups")
	for _, f := range figures(&summaryv1.Result{}) {
		groups.Header = append(groups.Header, word(f.Name))
	}
	for _, result := range results {
		about := p.labelCells(by, result.GetLabels())
		for _, q := range result.GetQuantiles() {
			name := "p" + strconv.FormatFloat(100*q.GetQuantile(), 'g', 15, 64)
			quantiles.add(about, word(name), number(q.GetValue()), number(q.GetLow()), number(q.GetHigh()))
		}
		for _, item := range result.GetTop() {
			certain := cell{Text: "no", Class: "faint"}
			if item.GetCertain() {
				certain = word("yes")
			}
			top.add(about, append(itemCells(item), certain)...)
		}
		for _, item := range result.GetFrequencies() {
			counted.add(about, itemCells(item)...)
		}
		if len(by) == 0 {
			p.Figures = present(figures(result)...)
			continue
		}
		for _, f := range figures(result) {
			about = append(about, f.Value)
		}
		groups.add(about)
	}
	p.addTables(counted, top, quantiles, groups)
}

func itemCells(item *summaryv1.ItemCount) []cell {
	return []cell{text(item.GetItem()), count(item.GetEstimate()), count(item.GetLow()), count(item.GetHigh())}
}

// figures returns the same fields for any result. Those that it lacks have no value.
func figures(result *summaryv1.Result) []field {
	ifSet := func(set bool, c cell) cell {
		if !set {
			return cell{}
		}
		return c
	}
	stats, median := result.GetStats(), result.GetMedian()
	bounded := median != nil && median.Low != nil
	running := median != nil && !bounded
	return []field{
		{"Count", count(result.GetCount())},
		{"Distinct", ifSet(result.GetDistinct() != nil, count(result.GetDistinct().GetEstimate()))},
		{"Unlisted at most", optional(result.UnlistedHigh, count)},
		{"Reliability", optional(result.Reliability, number)},
		{"Median", ifSet(bounded, number(median.GetEstimate()))},
		{"At least", ifSet(bounded, number(median.GetLow()))},
		{"At most", ifSet(bounded, number(median.GetHigh()))},
		{"Running estimate", ifSet(running, number(median.GetEstimate()))},
		{"Current", ifSet(median != nil, number(median.GetCurrent()))},
		{"Balance", ifSet(running, number(median.GetBalance()))},
		{"Mean", ifSet(stats != nil, number(stats.GetMean()))},
		{"Std. deviation", ifSet(stats != nil, number(math.Sqrt(stats.GetVariance())))},
		{"Min", ifSet(stats != nil, number(stats.GetMin()))},
		{"Max", ifSet(stats != nil, number(stats.GetMax()))},
		{"Sum", ifSet(stats != nil, number(stats.GetSum()))},
	}
}
