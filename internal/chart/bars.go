package chart

import (
	"cmp"
	"image/color"
	"slices"

	"gonum.org/v1/plot/vg"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/printable"
)

const (
	barPitch vg.Length = 20
	// maxBars is the most that one list shows. Several lists share twice as many.
	maxBars = 40
)

// bar is a named figure, and the range in which it lies.
type bar struct {
	name, text       string
	value, low, high float64
	colour           color.Color
}

// barPanel is level bars, each with its name on the left and its figure on the right.
type barPanel struct {
	heading, aside string
	bars           []bar
	// threshold, unless 0, is a line across the bars.
	threshold float64
	x         scale
	// figures is the width of the column on the right.
	figures vg.Length
}

func (b *barPanel) height() vg.Length {
	if b.heading == "" {
		return 10 + vg.Length(len(b.bars))*barPitch + 24
	}
	return headingHeight + vg.Length(len(b.bars))*barPitch + 24
}

func (b *barPanel) gutter(t typesetter) (widest vg.Length) {
	for _, bar := range b.bars {
		widest = max(widest, labelType.width(t.fit(labelType, bar.name, 0.4*t.inner())))
	}
	return widest + 12
}

func (b *barPanel) draw(p pen, area vg.Rectangle, gutter vg.Length) {
	p.heading(area, b.heading, b.aside)
	bottom := area.Min.Y + 24
	plot := rectangle(area.Min.X+gutter, bottom, area.Max.X-rightPad-b.figures-14, bottom+vg.Length(len(b.bars))*barPitch)
	x := func(value float64) vg.Length { return b.x.place(value, plot.Min.X, plot.Max.X) }
	p.uprights(b.x, plot)
	p.axis(b.x, plot)
	for i, bar := range b.bars {
		y := plot.Max.Y - (vg.Length(i)+0.5)*barPitch
		p.write(labelType, vg.Point{X: area.Min.X, Y: y}, p.fit(labelType, bar.name, 0.4*p.inner()))
		p.box(bar.colour, rectangle(x(0), y-6.5, x(bar.value), y+6.5))
		if bar.low < bar.high {
			p.span(ink, x(bar.low), x(bar.high), y)
		}
		p.write(labelType.right(), vg.Point{X: area.Max.X - rightPad, Y: y}, bar.text)
	}
	p.hairline(rule, x(0), plot.Min.Y, x(0), plot.Max.Y)
	if b.threshold > 0 {
		p.hairline(alarm, x(b.threshold), plot.Min.Y, x(b.threshold), plot.Max.Y)
	}
}

// addBars adds panels on one scale, so that their bars can be compared.
func (c *Chart) addBars(panels ...*barPanel) {
	var values extent
	var figures vg.Length
	for _, panel := range panels {
		for _, bar := range panel.bars {
			values.add(0, bar.value, bar.low, bar.high, panel.threshold)
			figures = max(figures, labelType.width(bar.text))
		}
	}
	for _, panel := range panels {
		panel.x, panel.figures = values.linear(5), figures
		c.panels = append(c.panels, panel)
	}
}

var (
	solid   = tint(palette[0], 0.75)
	doubted = tint(palette[0], 0.3)
	asked   = tint(palette[2], 0.7)
)

func upright(p pen, colour color.Color, at vg.Point) { p.hairline(colour, at.X, at.Y-6, at.X, at.Y+6) }

func (c *Chart) addTopLists(a answer) {
	c.subtitle = "Top items"
	results := c.heaviest(a, maxPanels)
	limit, cut := min(maxBars, 2*maxBars/len(results)), false
	var panels []*barPanel
	var all []bar
	for _, result := range results {
		panel := topPanel(result, limit)
		panel.heading = a.name(result)
		if panel.heading != "" {
			panel.aside = "count " + printable.Count(result.GetCount())
		}
		cut = cut || max(len(result.GetTop()), len(result.GetFrequencies())) > limit
		panels, all = append(panels, panel), append(all, panel.bars...)
	}
	for _, k := range []key{{swatch, solid, "certain to be on top"}, {swatch, doubted, "not certain"}, {swatch, asked, "asked for"}} {
		if slices.ContainsFunc(all, func(b bar) bool { return b.colour == k.colour }) {
			c.legend = append(c.legend, k)
		}
	}
	if slices.ContainsFunc(all, func(b bar) bool { return b.low < b.high }) {
		c.legend = append(c.legend, key{whisker, ink, "low to high"})
	}
	if slices.ContainsFunc(panels, func(p *barPanel) bool { return p.threshold > 0 }) {
		c.legend = append(c.legend, key{upright, alarm, "no unlisted item is above this"})
	}
	if cut {
		c.Notef("Showing the first %d items of a list.", limit)
	}
	c.addBars(panels...)
}

// topPanel counts the items beyond the limit as unlisted.
func topPanel(result *summaryv1.Result, limit int) *barPanel {
	top, unlisted := result.GetTop(), result.GetUnlistedHigh()
	shown := min(limit, len(top))
	for _, item := range top[shown:] {
		unlisted = max(unlisted, item.GetHigh())
	}
	panel := &barPanel{threshold: float64(unlisted)}
	for _, item := range top[:shown] {
		colour := doubted
		if item.GetLow() >= unlisted {
			colour = solid
		}
		panel.bars = append(panel.bars, itemBar(item, colour))
	}
	for _, item := range result.GetFrequencies()[:min(limit, len(result.GetFrequencies()))] {
		panel.bars = append(panel.bars, itemBar(item, asked))
	}
	return panel
}

func itemBar(item *summaryv1.ItemCount, colour color.Color) bar {
	return bar{
		name: cmp.Or(item.GetItem(), `""`), text: printable.Count(item.GetEstimate()), colour: colour,
		value: float64(item.GetEstimate()), low: float64(item.GetLow()), high: float64(item.GetHigh()),
	}
}

// addFigures draws the main figure of a kind that has no curve and no list.
func (c *Chart) addFigures(a answer) {
	c.subtitle = "Rows"
	figure := func(r *summaryv1.Result) bar {
		return bar{value: float64(r.GetCount()), text: printable.Count(r.GetCount())}
	}
	switch first := a.results[0]; {
	case first.GetDistinct() != nil:
		c.subtitle, figure = "Distinct items, to about 1%", func(r *summaryv1.Result) bar {
			return bar{value: float64(r.GetDistinct().GetEstimate()), text: printable.Count(r.GetDistinct().GetEstimate())}
		}
	case first.GetMedian() != nil && first.GetMedian().Low != nil:
		c.subtitle, figure = "Median", medianBar
		c.legend = []key{{swatch, solid, "median"}, {whisker, ink, "low to high"}}
	case first.GetMedian() != nil:
		c.subtitle, figure = "Running estimate of the median", medianBar
	case slices.ContainsFunc(a.results, func(r *summaryv1.Result) bool { return r.GetStats() != nil }):
		c.subtitle, figure = "Mean", meanBar
		c.legend = []key{{swatch, solid, "mean"}, {whisker, ink, "min to max"}}
	}
	panel := new(barPanel)
	for _, result := range c.heaviest(a, maxBars) {
		bar := figure(result)
		bar.name, bar.colour = cmp.Or(a.name(result), "all"), solid
		panel.bars = append(panel.bars, bar)
	}
	c.addBars(panel)
}

func medianBar(result *summaryv1.Result) bar {
	median := result.GetMedian()
	return bar{value: median.GetEstimate(), low: median.GetLow(), high: median.GetHigh(), text: numberText(median.GetEstimate())}
}

func meanBar(result *summaryv1.Result) bar {
	stats := result.GetStats()
	if stats == nil {
		return bar{text: "no values"}
	}
	return bar{value: stats.GetMean(), low: stats.GetMin(), high: stats.GetMax(), text: numberText(stats.GetMean())}
}
