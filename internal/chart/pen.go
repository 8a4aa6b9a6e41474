package chart

import (
	"image/color"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

var (
	ink   = rgb(0x1f2933)
	muted = rgb(0x616e7c)
	rule  = rgb(0x9aa5b1)
	grid  = rgb(0xe4e7eb)
	wash  = rgb(0xf5f7fa)
	alarm = rgb(0xc8372d)

	// palette has a colour for each group that a chart can show.
	palette = []color.NRGBA{
		rgb(0x2f6db5), rgb(0xe08a1e), rgb(0x2a9d78), rgb(0xc2497d), rgb(0x7a62b8), rgb(0x55b3d9), rgb(0x8c6a4a), rgb(0x6b7785),
	}
)

func rgb(hex uint32) color.NRGBA {
	return color.NRGBA{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: 0xff}
}

// tint returns the colour as it looks on white at an opacity from 0 to 1.
func tint(c color.NRGBA, opacity float64) color.NRGBA {
	mix := func(channel uint8) uint8 { return 0xff - uint8(opacity*float64(0xff-channel)) }
	return color.NRGBA{R: mix(c.R), G: mix(c.G), B: mix(c.B), A: 0xff}
}

// pen draws the shapes that charts are made of.
type pen struct {
	draw.Canvas
	typesetter
}

func rectangle(left, bottom, right, top vg.Length) vg.Rectangle {
	return vg.Rectangle{Min: vg.Point{X: left, Y: bottom}, Max: vg.Point{X: right, Y: top}}
}

// write centres a line of text on at.Y. Text that is not the package's own must have been through fit.
func (p pen) write(style textStyle, at vg.Point, text string) {
	if text == "" {
		return
	}
	p.SetColor(style.colour)
	p.FillString(style.face(), vg.Point{X: at.X - style.anchor*style.width(text), Y: at.Y - 0.35*style.size}, text)
}

func (p pen) box(colour color.Color, area vg.Rectangle) {
	p.SetColor(colour)
	p.Fill(area.Path())
}

func (p pen) hairline(colour color.Color, x0, y0, x1, y1 vg.Length) {
	p.StrokeLine2(draw.LineStyle{Color: colour, Width: 1}, x0, y0, x1, y1)
}

// stroke gives the rasterizer a long path in pieces, as its time grows with the square of the
// number of times that a path crosses a row of pixels.
func (p pen) stroke(style draw.LineStyle, path vg.Path) {
	const piece = 32
	p.SetLineStyle(style)
	for p.raster && len(path) > piece {
		p.Stroke(path[:piece])
		// The pieces share a segment, so that no corner is left open.
		path = path[piece-2:]
		path[0].Type = vg.MoveComp
	}
	if len(path) > 0 {
		p.Stroke(path)
	}
}

// symbol draws a small shape around a point, in a plot or in the legend.
type symbol func(p pen, colour color.Color, at vg.Point)

func dot(p pen, colour color.Color, at vg.Point) {
	p.DrawGlyphNoClip(draw.GlyphStyle{Color: colour, Radius: 2.5, Shape: draw.CircleGlyph{}}, at)
}

func ring(p pen, colour color.Color, at vg.Point) {
	p.DrawGlyphNoClip(draw.GlyphStyle{Color: colour, Radius: 3.6, Shape: draw.CircleGlyph{}}, at)
	dot(p, color.White, at)
}

func triangle(p pen, colour color.Color, at vg.Point) {
	p.DrawGlyphNoClip(draw.GlyphStyle{Color: colour, Radius: 5, Shape: draw.PyramidGlyph{}}, at)
}

func swatch(p pen, colour color.Color, at vg.Point) {
	p.box(colour, rectangle(at.X-5, at.Y-5, at.X+5, at.Y+5))
}

func dash(p pen, colour color.Color, at vg.Point) {
	p.box(colour, rectangle(at.X-6, at.Y-1, at.X+6, at.Y+1))
}

func dashes(p pen, colour color.Color, at vg.Point) {
	p.hairline(colour, at.X-6, at.Y, at.X-1.5, at.Y)
	p.hairline(colour, at.X+1.5, at.Y, at.X+6, at.Y)
}

func whisker(p pen, colour color.Color, at vg.Point) { p.span(colour, at.X-6, at.X+6, at.Y) }

// span draws a level line with a tick at each end.
func (p pen) span(colour color.Color, left, right, y vg.Length) {
	p.StrokeLines(draw.LineStyle{Color: colour, Width: 1}, []vg.Point{
		{X: left, Y: y - 3}, {X: left, Y: y + 3}, {X: left, Y: y}, {X: right, Y: y}, {X: right, Y: y + 3}, {X: right, Y: y - 3},
	})
}

// key is an entry of the legend.
type key struct {
	symbol symbol
	colour color.Color
	name   string
}

func (k key) width() vg.Length { return labelType.width(k.name) + 34 }

// legendRows fits the keys' names, and wraps them.
func legendRows(t typesetter, keys []key) (rows [][]key) {
	var room vg.Length
	for _, k := range keys {
		k.name = t.fit(labelType, k.name, min(t.inner(), wideWidth/2-margin)-34)
		if k.width() > room {
			rows, room = append(rows, nil), t.inner()
		}
		rows[len(rows)-1], room = append(rows[len(rows)-1], k), room-k.width()
	}
	return rows
}

func (p pen) legendRow(keys []key, y vg.Length) {
	x := margin
	for _, k := range keys {
		k.symbol(p, k.colour, vg.Point{X: x + 6, Y: y})
		p.write(labelType, vg.Point{X: x + 17, Y: y}, k.name)
		x += k.width()
	}
}
