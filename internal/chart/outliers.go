package chart

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/printable"
)

const (
	// maxWindows is safely under the most points that a series may have.
	maxWindows = 99_000
	// maxMarked is the most episodes of a group that show their figures. All are shaded.
	maxMarked = 30
)

var (
	shade = tint(alarm, 0.16)

	measures = map[summaryv1.Measure]summaryv1.Statistic{
		summaryv1.Measure_MEASURE_COUNT: summaryv1.Statistic_STATISTIC_COUNT,
		summaryv1.Measure_MEASURE_SUM:   summaryv1.Statistic_STATISTIC_SUM,
		summaryv1.Measure_MEASURE_MEAN:  summaryv1.Statistic_STATISTIC_MEAN,
	}
)

// SeriesSource answers a request for a series.
type SeriesSource func(*summaryv1.QuerySeriesRequest) (*summaryv1.QuerySeriesResponse, error)

// Outliers draws a panel for each of the groups furthest from their baselines: its measure, which
// it asks of the source, with the episodes shaded. With no episodes, it draws the whole selection.
// Times are written in the zone.
func Outliers(request *summaryv1.QueryOutliersRequest, reply *summaryv1.QueryOutliersResponse, source SeriesSource, zone *time.Location) (*Chart, error) {
	c := &Chart{title: request.GetName(), subtitle: ruleText(reply.GetRule())}
	if reply.GetStart() == nil {
		c.Notef("No window was judged: %s.", reply.GetNotJudged())
		return c.finish(reply.GetUnreachable()), nil
	}
	all := episodeGroups(reply.GetEpisodes())
	groups := largest(all, maxPanels, func(g episodeGroup) float64 { return Departure(g.furthest(1)[0]) })
	c.noteCut(len(groups), len(all), "the windows furthest from their baselines")
	c.legend = []key{{dash, palette[0], printable.Enum(reply.GetRule().GetMeasure()) + " in each window"}}
	if len(groups) == 0 {
		groups = []episodeGroup{{}}
	} else {
		c.legend = append(c.legend, key{swatch, shade, "episode"}, key{dash, alarm, "its furthest window"}, key{dash, ink, "that window's baseline"})
	}
	from, to, window := millis(reply.GetStart()), millis(reply.GetEnd()), reply.GetRule().GetWindow().AsDuration()
	windowsPerPoint := math.Ceil((to - from) / float64(window.Milliseconds()) / maxWindows)
	if windowsPerPoint > 1 {
		c.Notef("Each point of a line is the average of %s windows.", numberText(windowsPerPoint))
	}
	if reply.GetRule().GetSlide().AsDuration() != window {
		c.Notef("The line has only windows that lie end to end, so a window between two may lie further out.")
	}
	var panels []*linePanel
	var partial bool
	unreachable := reply.GetUnreachable()
	for _, group := range groups {
		series, err := source(group.seriesRequest(request, reply, window*time.Duration(windowsPerPoint)))
		if err != nil {
			return nil, fmt.Errorf("get the series to draw: %w", err)
		}
		partial = partial || slices.ContainsFunc(series.GetSeries(), hasPartial)
		panel := group.panel(measureLine(series, reply.GetRule().GetMeasure(), windowsPerPoint))
		panel.x = timeScale(from, to, 0, zone)
		if len(group.labels) == 0 && len(reply.GetBy()) > 0 {
			panel.heading = "all groups together"
		}
		panels, unreachable = append(panels, panel), slices.Concat(unreachable, series.GetUnreachable())
	}
	if partial {
		c.legend = append(c.legend, partialKey)
	}
	c.stack(panels)
	return c.finish(slices.Compact(slices.Sorted(slices.Values(unreachable)))), nil
}

func ruleText(rule *summaryv1.OutlierRule) string {
	return joined("Outliers of the "+printable.Enum(rule.GetMeasure()),
		"window "+printable.Duration(rule.GetWindow().AsDuration()), "slide "+printable.Duration(rule.GetSlide().AsDuration()),
		"baseline "+printable.Baseline(rule), "ratio "+shortest(rule.GetRatio()), "direction "+printable.Enum(rule.GetDirection()))
}

// episodeGroup is the episodes of one label set, in order of time.
type episodeGroup struct {
	labels   map[string]string
	episodes []*summaryv1.Episode
}

func episodeGroups(episodes []*summaryv1.Episode) (groups []episodeGroup) {
	for _, episode := range episodes {
		if len(groups) == 0 || !maps.Equal(groups[len(groups)-1].labels, episode.GetLabels()) {
			groups = append(groups, episodeGroup{labels: episode.GetLabels()})
		}
		last := &groups[len(groups)-1]
		last.episodes = append(last.episodes, episode)
	}
	return groups
}

// Departure is the factor by which an episode differs from its baseline, up or down.
func Departure(e *summaryv1.Episode) float64 { return max(e.GetRatio(), 1/max(e.GetRatio(), 0)) }

func (g episodeGroup) furthest(n int) []*summaryv1.Episode { return largest(g.episodes, n, Departure) }

func (g episodeGroup) seriesRequest(request *summaryv1.QueryOutliersRequest, reply *summaryv1.QueryOutliersResponse, interval time.Duration) *summaryv1.QuerySeriesRequest {
	asked := request.GetSelection()
	selection := &summaryv1.Selection{
		Where: slices.Clone(asked.GetWhere()), Match: asked.GetMatch(), From: reply.GetStart(), To: reply.GetEnd(),
		Cluster: asked.GetCluster(), AllowPartial: asked.GetAllowPartial(),
	}
	for _, name := range slices.Sorted(maps.Keys(g.labels)) {
		selection.Where = append(selection.Where, &summaryv1.LabelFilter{Name: name, Values: []string{g.labels[name]}})
	}
	return &summaryv1.QuerySeriesRequest{
		Name: request.GetName(), Selection: selection,
		Interval: &summaryv1.Interval{Length: &summaryv1.Interval_Duration{Duration: durationpb.New(interval)}},
		Metrics:  []*summaryv1.Metric{{Figure: &summaryv1.Figure{Statistic: measures[reply.GetRule().GetMeasure()]}}},
	}
}

// measureLine puts each point in the middle of its window, and so inside the shading.
func measureLine(reply *summaryv1.QuerySeriesResponse, measure summaryv1.Measure, windowsPerPoint float64) line {
	if len(reply.GetSeries()) == 0 {
		return line{}
	}
	series := reply.GetSeries()[0]
	points := seriesPoints(series, valueOf)
	for i, p := range series.GetPoints() {
		points[i].x = (points[i].x + millis(p.GetEnd())) / 2
		if measure != summaryv1.Measure_MEASURE_MEAN {
			points[i].y /= windowsPerPoint
		}
	}
	return newLine(palette[0], points)
}

func (g episodeGroup) panel(measure line) *linePanel {
	panel := &linePanel{heading: labelText(g.labels), aside: "no outliers", lines: []line{measure}, under: g.shade}
	values, marked := heights(panel.lines), g.furthest(maxMarked)
	for _, e := range marked {
		values.add(e.GetValue(), e.GetBaseline())
	}
	if n := len(g.episodes); n > 0 {
		panel.aside = "1 episode, at "
		if n > 1 {
			panel.aside = printable.Count(n) + " episodes, the furthest at "
		}
		panel.aside += numberText(g.furthest(1)[0].GetRatio()) + " × baseline"
	}
	panel.y, panel.over = values.linear(4), func(p pen, f frame) {
		for _, e := range marked {
			left, right := SpanOf(e).ends(f, 7)
			value, baseline := f.at(0, e.GetValue()).Y, f.at(0, e.GetBaseline()).Y
			p.box(ink, rectangle(left, baseline-0.75, right, baseline+0.75))
			p.box(alarm, rectangle(left, value-1, right, value+1))
		}
	}
	panel.heading = cmp.Or(panel.heading, "all rows")
	return panel
}

func (g episodeGroup) shade(p pen, f frame) {
	spans := make([]Span, len(g.episodes))
	for i, e := range g.episodes {
		spans[i] = SpanOf(e)
	}
	p.shadeSpans(f, shade, spans)
}
