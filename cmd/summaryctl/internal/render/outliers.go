package render

import (
	"fmt"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/printable"
)

// Episodes lays out who broke a rule, when, and by how much.
func Episodes(reply *summaryv1.QueryOutliersResponse) *Table {
	table := NewTable(slices.Concat(reply.GetBy(), []string{"START", "END", "WINDOWS", "VALUE", "BASELINE", "RATIO"})...)
	for _, e := range reply.GetEpisodes() {
		labels := labelCells(reply.GetBy(), e.GetLabels())
		table.Add(append(labels,
			Time(e.GetStart()), Time(e.GetEnd()), Count(e.GetWindows()), brief(e.GetValue()), brief(e.GetBaseline()), brief(e.GetRatio()))...)
	}
	return table
}

// Verdict says in a sentence what was judged and found, so that finding nothing is not taken for
// judging nothing.
func Verdict(reply *summaryv1.QueryOutliersResponse) string {
	if reply.GetStart() == nil {
		return "No window was judged: " + printable.Escape(reply.GetNotJudged()) + "."
	}
	var windows uint64
	for _, episode := range reply.GetEpisodes() {
		windows += episode.GetWindows()
	}
	found := "no outliers"
	if windows > 0 {
		found = printable.Plural(windows, "window") + " in " + printable.Plural(uint64(len(reply.GetEpisodes())), "episode")
	}
	return fmt.Sprintf("Judged the %s from %s to %s: %s.",
		printable.Enum(reply.GetRule().GetMeasure()), Time(reply.GetStart()).text, Time(reply.GetEnd()).text, found)
}

// addRule adds a row for each part of a stored rule, as its flag would take it.
func addRule(table *Table, rule *summaryv1.OutlierRule) {
	measure, baseline, floor := printable.Enum(rule.GetMeasure()), printable.Baseline(rule), "1 for count, else none"
	if rule.GetMeasure() == summaryv1.Measure_MEASURE_UNSPECIFIED {
		measure = "mean if there are values, else count"
	}
	if rule.Floor != nil {
		floor = fullText(rule.GetFloor())
	}
	table.Add(Text("window"), durationCell(rule.GetWindow()))
	table.Add(Text("slide"), durationCell(rule.GetSlide()))
	table.Add(Text("measure"), Text(measure))
	table.Add(Text("baseline"), Text(baseline))
	table.Add(Text("ratio"), Text(fullText(rule.GetRatio())))
	table.Add(Text("direction"), Text(printable.Enum(rule.GetDirection())))
	table.Add(Text("min-count"), Text(fmt.Sprint(rule.GetMinCount())))
	table.Add(Text("floor"), Text(floor))
}
