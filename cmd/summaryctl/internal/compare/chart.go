package compare

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/summaryd/summaryd/internal/chart"
)

// Percent writes a share to two digits, or to the whole percent if that takes more. Only 1 is 100%.
func Percent(share float64) string {
	percent := 100 * share
	if percent >= 99.5 && percent < 100 {
		return fmt.Sprintf("%.1f%%", min(percent, 99.9))
	}
	if percent >= 10 {
		return fmt.Sprintf("%.0f%%", percent)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(percent, 'g', 2, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64) + "%"
}

// Chart draws the results of one or more runs. The subtitle says what was run.
func Chart(results []Result, subtitle string) *chart.Chart {
	c := chart.Comparison{Title: "Top-n kinds at equal memory", Subtitle: subtitle, Criteria: []chart.Criterion{
		{Name: "Recall", Hint: "higher is better", Text: Percent},
		{Name: "Error", Hint: "lower is better", Text: Percent, Logarithmic: true},
		{Name: "Width of bounds", Hint: "lower is better", Text: Percent, Logarithmic: true},
	}, Notes: []string{"Error and width are means over the true top items, as shares of their true counts, on log scales."}}
	if results[0].NsPerUpdate != nil {
		c.Criteria = append(c.Criteria, chart.Criterion{Name: "Update", Hint: "lower is better", Text: func(ns float64) string {
			return fmt.Sprintf("%.0f ns", ns)
		}})
	}
	for _, kind := range kinds {
		c.Rivals = append(c.Rivals, kind.name)
	}
	for trial := range slices.Chunk(results, len(kinds)) {
		name := trial[0].Stream
		if trial[0].Shards > 1 {
			name += fmt.Sprintf(", %d shards", trial[0].Shards)
		}
		c.Trials = append(c.Trials, name)
		scores := make([][]float64, 4)
		for _, r := range trial {
			scores[0], scores[1], scores[2] = append(scores[0], r.Recall), append(scores[1], r.Error), append(scores[2], r.Width)
			if r.NsPerUpdate != nil {
				scores[3] = append(scores[3], *r.NsPerUpdate)
			}
		}
		for i := range c.Criteria {
			c.Criteria[i].Scores = append(c.Criteria[i].Scores, scores[i])
		}
	}
	return c.Chart()
}
