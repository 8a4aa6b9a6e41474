package chart

import (
	"image/color"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	headingHeight vg.Length = 28
	axisHeight    vg.Length = 50
	// rightPad leaves room for half of the last tick's label.
	rightPad vg.Length = 16
)

// point is a place on a line. It is a gap if y is not drawable.
type point struct {
	x, y float64
	mark symbol
}

type line struct {
	colour color.NRGBA
	points []point
	// dotted puts a dot on each point that has no other mark.
	dotted bool
	// faint is for a line that another is compared with. It is dashed, and has no marks.
	faint bool
}

// linePanel is lines over two axes.
type linePanel struct {
	heading, aside string
	x, y           scale
	lines          []line
	plotHeight     vg.Length
	// sharesAxis leaves the labels of x to a panel below.
	sharesAxis bool
	// under and over draw below the grid and above the lines.
	under, over func(pen, frame)
}

// frame is the area in which a panel's data lies.
type frame struct {
	vg.Rectangle
	x, y scale
}

func (f frame) at(x, y float64) vg.Point {
	return vg.Point{X: f.x.place(x, f.Min.X, f.Max.X), Y: f.y.place(y, f.Min.Y, f.Max.Y)}
}

func (l *linePanel) footHeight() vg.Length {
	if l.sharesAxis {
		return 10
	}
	return axisHeight
}

func (l *linePanel) height() vg.Length { return headingHeight + 6 + l.plotHeight + l.footHeight() }

func (l *linePanel) gutter(typesetter) vg.Length {
	widest := vg.Length(24)
	for _, t := range l.y.ticks {
		widest = max(widest, noteType.width(t.label))
	}
	return widest + 8
}

func (l *linePanel) draw(p pen, area vg.Rectangle, gutter vg.Length) {
	p.heading(area, l.heading, l.aside)
	bottom := area.Min.Y + l.footHeight()
	f := frame{rectangle(area.Min.X+gutter, bottom, area.Max.X-rightPad, bottom+l.plotHeight), l.x, l.y}
	if l.under != nil {
		l.under(p, f)
	}
	p.uprights(l.x, f.Rectangle)
	for _, t := range l.y.ticks {
		y, colour := f.at(l.x.from, t.at).Y, grid
		if t.at == 0 {
			colour = rule
		}
		p.hairline(colour, f.Min.X, y, f.Max.X, y)
		p.write(noteType.right(), vg.Point{X: f.Min.X - 8, Y: y}, t.label)
	}
	if !l.sharesAxis {
		p.axis(l.x, f.Rectangle)
	}
	for _, line := range slices.Backward(l.lines) {
		line.draw(p, f)
	}
	if l.over != nil {
		l.over(p, f)
	}
}

// heading writes a panel's name on the left, and a remark on the right.
func (p pen) heading(area vg.Rectangle, heading, aside string) {
	y, aside := area.Max.Y-17, p.fit(noteType, aside, max(p.inner()/2, p.inner()-rightPad-headingType.width(heading)-12))
	p.write(headingType, vg.Point{X: area.Min.X, Y: y}, p.fit(headingType, heading, p.inner()-rightPad-noteType.width(aside)-12))
	p.write(noteType.right(), vg.Point{X: area.Max.X - rightPad, Y: y}, aside)
}

// uprights draws the grid of a level axis.
func (p pen) uprights(s scale, area vg.Rectangle) {
	for _, t := range s.ticks {
		x := s.place(t.at, area.Min.X, area.Max.X)
		p.hairline(grid, x, area.Min.Y, x, area.Max.Y)
	}
}

// axis labels a scale under an area. It leaves out a label that would touch the one before.
func (p pen) axis(s scale, area vg.Rectangle) {
	style, captionY := noteType.centred(), area.Min.Y-28
	var taken vg.Length
	for _, t := range s.ticks {
		half := max(style.width(t.label), style.width(t.detail)) / 2
		x := min(s.place(t.at, area.Min.X, area.Max.X), p.pageWidth-half-2)
		if x-half < taken {
			continue
		}
		p.write(style, vg.Point{X: x, Y: area.Min.Y - 11}, t.label)
		p.write(style, vg.Point{X: x, Y: area.Min.Y - 24}, t.detail)
		if taken = x + half + 4; t.detail != "" {
			captionY = area.Min.Y - 39
		}
	}
	p.write(style, vg.Point{X: (area.Min.X + area.Max.X) / 2, Y: captionY}, p.fit(style, s.caption, area.Size().X))
}

func (l line) draw(p pen, f frame) {
	style := draw.LineStyle{Color: l.colour, Width: 1.6}
	if len(l.points) > 400 {
		style.Width = 1
	}
	if l.faint {
		style = draw.LineStyle{Color: tint(l.colour, 0.65), Width: 1.1, Dashes: []vg.Length{4, 3}}
	}
	var path vg.Path
	for i, pt := range l.points {
		if l.has(i) && l.has(i-1) {
			path.Line(f.at(pt.x, pt.y))
		} else if l.has(i) && l.has(i+1) {
			path.Move(f.at(pt.x, pt.y))
		}
	}
	p.stroke(style, path)
	for i, pt := range l.points {
		switch {
		case !l.has(i):
		case l.faint:
			if !l.has(i-1) && !l.has(i+1) {
				dot(p, style.Color, f.at(pt.x, pt.y))
			}
		case pt.mark != nil:
			pt.mark(p, l.colour, f.at(pt.x, pt.y))
		case l.dotted || !l.has(i-1) && !l.has(i+1):
			dot(p, l.colour, f.at(pt.x, pt.y))
		}
	}
}

func (l line) has(i int) bool { return i >= 0 && i < len(l.points) && drawable(l.points[i].y) }

const (
	// columns is about one for each point of a plot's width.
	columns = 600
	// maxDotted is the most points that a line shows one by one.
	maxDotted = 40
)

// newLine keeps, of the points in each column, the lowest, the highest, the first gap and the first
// with a mark. That looks like them all, and bounds the size of the picture.
func newLine(colour color.NRGBA, points []point) line {
	l := line{colour: colour, dotted: len(points) <= maxDotted}
	for column := range slices.Chunk(points, max(1, len(points)/columns)) {
		const low, high, gap, marked = 0, 1, 2, 3
		keep := []int{-1, -1, -1, -1}
		for i, pt := range column {
			for role, better := range [...]bool{
				low:    drawable(pt.y) && (keep[low] < 0 || pt.y < column[keep[low]].y),
				high:   drawable(pt.y) && (keep[high] < 0 || pt.y >= column[keep[high]].y),
				gap:    !drawable(pt.y) && keep[gap] < 0,
				marked: pt.mark != nil && keep[marked] < 0,
			} {
				if better {
					keep[role] = i
				}
			}
		}
		slices.Sort(keep)
		for _, i := range slices.Compact(keep) {
			if i >= 0 {
				l.points = append(l.points, column[i])
			}
		}
	}
	return l
}

func heights(lines []line) (e extent) {
	for _, l := range lines {
		for _, pt := range l.points {
			e.add(pt.y)
		}
	}
	return e
}

// stack adds panels that have one x axis, which only the last labels.
func (c *Chart) stack(panels []*linePanel) {
	for i, panel := range panels {
		panel.plotHeight, panel.sharesAxis = max(110, 280/vg.Length(len(panels))), i < len(panels)-1
		c.panels = append(c.panels, panel)
	}
}
