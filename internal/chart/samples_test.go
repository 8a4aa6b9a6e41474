package chart

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

var (
	monday = time.Date(2025, time.March, 3, 0, 0, 0, 0, time.UTC)
	gap    = math.NaN()

	awkward = []string{
		`</text><script>alert("x")</script>`, `' onload='x' &amp; ]]>`, "a\x1b[2J\r\n\x00\uffff\u202eb", "", "東京都の天気 🙂", "שלום Привет",
		"/start" + strings.Repeat("/very-long", 400) + "/end",
	}
)

func hour(n int) *timestamppb.Timestamp {
	return timestamppb.New(monday.Add(time.Duration(n) * time.Hour))
}

func group(name string) map[string]string { return map[string]string{"host": name} }

func answerOf(results ...*summaryv1.Result) *Chart {
	return Answer("sample", &summaryv1.QueryResponse{Results: results}, time.UTC)
}

func curveOf(labels map[string]string, value func(q float64) float64) *summaryv1.Result {
	result := &summaryv1.Result{Labels: labels, Count: 5000}
	for _, q := range Curve() {
		v := value(q)
		result.Quantiles = append(result.Quantiles, &summaryv1.Quantile{Quantile: q, Value: v, Low: v - math.Abs(v)/20, High: v + math.Abs(v)/20})
	}
	return result
}

func topOf(labels map[string]string, items ...string) *summaryv1.Result {
	result := &summaryv1.Result{Labels: labels, Count: 90_000, UnlistedHigh: new(uint64(30_000/(len(items)+1) + 600))}
	for i, item := range items {
		n := uint64(30_000 / (i + 1))
		result.Top = append(result.Top, &summaryv1.ItemCount{Item: item, Estimate: n, Low: n - n*uint64(i%7)/20, High: n + 100*uint64(i%7)})
	}
	return result
}

func hourly(labels map[string]string, values ...float64) *summaryv1.Series {
	series := &summaryv1.Series{Labels: labels, Metric: "mean"}
	for i, value := range values {
		p := &summaryv1.Point{Start: hour(i), End: hour(i + 1)}
		if !math.IsNaN(value) {
			p.Value = new(value)
		}
		if i > 0 && !math.IsNaN(value-values[i-1]) {
			p.Derivative = new(value - values[i-1])
		}
		series.Points = append(series.Points, p)
	}
	return series
}

func seriesOf(order uint32, series ...*summaryv1.Series) *Chart {
	return Series("sample", &summaryv1.QuerySeriesRequest{Derivative: order}, &summaryv1.QuerySeriesResponse{Series: series}, time.UTC)
}

func times[T any](n int, element func(int) T) (all []T) {
	for i := range n {
		all = append(all, element(i))
	}
	return all
}

func wave(n int, size float64) []float64 {
	return times(n, func(i int) float64 { return size * (2 + math.Sin(float64(i)/4+size)) })
}

func outliersReply(hours int, episodes ...*summaryv1.Episode) *summaryv1.QueryOutliersResponse {
	return &summaryv1.QueryOutliersResponse{Episodes: episodes, By: []string{"host"}, Start: hour(0), End: hour(hours), Rule: &summaryv1.OutlierRule{
		Window: durationpb.New(time.Hour), Slide: durationpb.New(time.Hour), Ratio: new(3.0),
		Measure: summaryv1.Measure_MEASURE_SUM, Baseline: summaryv1.Baseline_BASELINE_OVERALL, Direction: summaryv1.Direction_DIRECTION_UP,
	}}
}

func episode(host string, start int, ratio float64) *summaryv1.Episode {
	return &summaryv1.Episode{Labels: group(host), Start: hour(start), End: hour(start + 1), Value: 20 * ratio, Baseline: 20, Ratio: ratio}
}

func outliersOf(t *testing.T, reply *summaryv1.QueryOutliersResponse) *Chart {
	c, err := Outliers(&summaryv1.QueryOutliersRequest{Name: "sample"}, reply, func(*summaryv1.QuerySeriesRequest) (*summaryv1.QuerySeriesResponse, error) {
		return &summaryv1.QuerySeriesResponse{Series: []*summaryv1.Series{hourly(nil, wave(72, 10)...)}}, nil
	}, time.UTC)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// sample is a chart, and some of the text that it must show.
type sample struct {
	chart *Chart
	shows []string
}

func samples(t *testing.T) map[string]sample {
	show := func(c *Chart, texts ...string) sample { return sample{c, texts} }
	marked := hourly(nil, 10, 20, 40, 60, 70, gap, 50, gap, gap, 5, 15, 30)
	marked.Points[2].Filled, marked.Points[2].Estimated, marked.Points[3].Estimated, marked.Points[9].Reset_ = true, true, true, true
	binned := hourly(nil, 3, 9, 4)
	for i, p := range binned.GetPoints() {
		p.Start, p.End, p.Bin = nil, nil, new(float64(i-1)/2)
	}
	counted := topOf(nil, awkward...)
	counted.Frequencies = []*summaryv1.ItemCount{{Item: "unseen", High: 900}}
	mean := func(start int, mean float64) *summaryv1.Result {
		return &summaryv1.Result{Count: 2, Start: hour(start), End: hour(start + 1), Stats: &summaryv1.Stats{Mean: mean, Min: mean - 3, Max: mean + 4}}
	}
	return map[string]sample{
		"no-results":     show(Answer(awkward[0], &summaryv1.QueryResponse{Unreachable: []string{"b:1"}}, time.UTC), "No data", "Unreachable: b:1"),
		"no-rows":        show(answerOf(&summaryv1.Result{}), "No data", "count 0"),
		"curve":          show(answerOf(curveOf(nil, func(q float64) float64 { return 20 + 90*q*q })), "p50 ≈ 42.5", "low to high"),
		"curve-skewed":   show(answerOf(curveOf(nil, func(q float64) float64 { return math.Floor(100 * q / (1.001 - q)) })), "log scale"),
		"curve-constant": show(answerOf(curveOf(nil, func(float64) float64 { return 0 })), "p99 ≈ 0"),
		"curve-groups": show(answerOf(times(20, func(i int) *summaryv1.Result {
			return curveOf(group(awkward[i%len(awkward)]), func(q float64) float64 { return float64(i*10-30) + 40*q })
		})...), "Showing 8 of 20 groups"),
		"top":      show(answerOf(counted), awkward[0], awkward[1], `a\x1b[2J\r\n\x00\uffff\u202eb`, `""`, awkward[4], awkward[5], "/start/", "/end", "unseen", "30,000"),
		"top-long": show(answerOf(topOf(nil, times(100, func(i int) string { return fmt.Sprint("/", i) })...)), "first 40 items"),
		"top-groups": show(answerOf(times(7, func(i int) *summaryv1.Result { return topOf(group(awkward[i]), "/", "/search", "/cart") })...),
			"Showing 6 of 7 groups"),
		"means":           show(answerOf(mean(0, -12.5), mean(1, 30)), "2025-03-03 01:00 to 02:00", "-12.5", "min to max"),
		"distinct":        show(answerOf(&summaryv1.Result{Count: 9000, Distinct: &summaryv1.Distinct{Estimate: 1753}}), "1,753"),
		"series":          show(seriesOf(1, marked), "change in mean", "filled in", "counter reset", "time (UTC)", "3 Mar 2025"),
		"series-bins":     show(seriesOf(0, binned), "start of bin"),
		"series-none":     show(seriesOf(0, hourly(nil)), "No data"),
		"series-gaps":     show(seriesOf(0, hourly(nil, gap, gap)), "mean"),
		"series-one":      show(seriesOf(2, hourly(nil, 7.5)), "derivative 2 of mean"),
		"series-constant": show(seriesOf(1, hourly(nil, -1e100, -1e100, -1e100)), "-1e+100"),
		"series-infinite": show(seriesOf(0, hourly(nil, math.Inf(1), 5e-324, -math.MaxFloat64)), "mean"),
		"series-long":     show(seriesOf(0, hourly(nil, wave(100_000, 1e6)...)), "2030", "3M"),
		"series-groups": show(seriesOf(0, times(9, func(i int) *summaryv1.Series { return hourly(group(fmt.Sprint("web", i)), wave(60, float64(i))...) })...),
			"host=web8", "Showing 8 of 9 groups"),
		"outliers":          show(outliersOf(t, outliersReply(72, episode("a", 5, 4), episode("a", 40, 6), episode("b", 71, 0))), "2 episodes, the furthest at 6 × baseline", "host=b"),
		"outliers-none":     show(outliersOf(t, outliersReply(72)), "all groups together", "no outliers"),
		"outliers-unjudged": show(outliersOf(t, &summaryv1.QueryOutliersResponse{NotJudged: "no rows"}), "No window was judged: no rows."),
		"comparison": show(Comparison{Title: "sample", Rivals: []string{"a", "b"}, Trials: []string{"flat", "steep"}, Criteria: []Criterion{
			{Name: "error", Scores: [][]float64{{0, 0.01}, {3, 700}}, Logarithmic: true, Text: numberText},
			{Name: "misses", Scores: [][]float64{{0, 0}, {0, 0}}, Logarithmic: true, Text: numberText},
		}}.Chart(), "steep", "700"),
	}
}
