package chart

import (
	"gonum.org/v1/plot/vg"
)

// Comparison is the scores of up to eight rivals, by several criteria, in several trials.
type Comparison struct {
	Title, Subtitle string
	Rivals, Trials  []string
	Criteria        []Criterion
	Notes           []string
}

// Criterion is a column of a comparison.
type Criterion struct {
	Name, Hint string
	// Scores go by trial, then by rival. None is negative.
	Scores      [][]float64
	Logarithmic bool
	Text        func(float64) string
}

// Chart draws a row for each trial, with a mark for each rival in each column.
func (c Comparison) Chart() *Chart {
	chart := &Chart{title: c.Title, subtitle: c.Subtitle, notes: c.Notes, panels: []panel{scorePanel(c)}}
	for i, rival := range c.Rivals {
		chart.legend = append(chart.legend, key{swatch, palette[i], rival})
	}
	return chart
}

type scorePanel Comparison

const (
	scorePitch vg.Length = 13
	scoreHead  vg.Length = 44
)

func (s scorePanel) trialHeight() vg.Length { return vg.Length(len(s.Rivals))*scorePitch + 12 }

func (s scorePanel) height() vg.Length {
	return scoreHead + vg.Length(len(s.Trials))*s.trialHeight() + 10
}

func (s scorePanel) gutter(t typesetter) (widest vg.Length) {
	for _, trial := range s.Trials {
		widest = max(widest, labelType.width(t.fit(labelType, trial, t.inner()/4)))
	}
	return widest + 22
}

func (s scorePanel) draw(p pen, area vg.Rectangle, gutter vg.Length) {
	top := area.Max.Y - scoreHead
	for i, trial := range s.Trials {
		y := top - vg.Length(i)*s.trialHeight()
		if i%2 == 0 {
			p.box(wash, rectangle(area.Min.X, y-s.trialHeight(), area.Max.X, y))
		}
		p.write(labelType, vg.Point{X: area.Min.X + 6, Y: y - s.trialHeight()/2}, p.fit(labelType, trial, p.inner()/4))
	}
	width := (p.inner() - gutter) / vg.Length(len(s.Criteria))
	for i, criterion := range s.Criteria {
		left := area.Min.X + gutter + vg.Length(i)*width
		p.write(headingType, vg.Point{X: left, Y: top + 25}, p.fit(headingType, criterion.Name, width))
		p.write(noteType, vg.Point{X: left, Y: top + 11}, p.fit(noteType, criterion.Hint, width))
		s.drawColumn(p, criterion, rectangle(left, area.Min.Y+10, left+width-56, top))
	}
}

// drawColumn uses stems, not bars: on a log scale only the place of the end has a meaning. Each
// has its figure, so there is no axis.
func (s scorePanel) drawColumn(p pen, criterion Criterion, plot vg.Rectangle) {
	x := criterion.scale()
	p.hairline(rule, plot.Min.X, plot.Min.Y, plot.Min.X, plot.Max.Y)
	for trial, scores := range criterion.Scores {
		for rival, score := range scores {
			at := vg.Point{
				X: x.place(score, plot.Min.X, plot.Max.X),
				Y: plot.Max.Y - vg.Length(trial)*s.trialHeight() - 6 - (vg.Length(rival)+0.5)*scorePitch,
			}
			p.box(tint(palette[rival], 0.45), rectangle(plot.Min.X, at.Y-1, at.X, at.Y+1))
			dot(p, palette[rival], at)
			p.write(scoreType, at.Add(vg.Point{X: 6}), criterion.Text(score))
		}
	}
}

var scoreType = textStyle{font: regular, size: 10, colour: ink}

func (c Criterion) scale() scale {
	var scores extent
	for _, trial := range c.Scores {
		scores.add(trial...)
	}
	if c.Logarithmic && scores.high > 0 {
		return scores.logarithmic(20, c.Text)
	}
	scores.add(0)
	return scores.linear(5)
}
