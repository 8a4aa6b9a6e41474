// Package chart draws the service's replies as SVG or PNG.
//
// Any reply can be drawn, an empty one too. A chart shows a bounded number of groups, items and
// points, and says at its foot what it left out.
package chart

import (
	"fmt"
	"image/color"
	"io"
	"path/filepath"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Format is a kind of picture file.
type Format string

const (
	// SVG is one svg element with no script, style, link or id, so an HTML page can hold any number
	// inline. It takes the width that it is given.
	SVG Format = "svg"
	// NarrowSVG is SVG laid out for a phone.
	NarrowSVG Format = "narrow svg"
	// PNG is 1,440 pixels wide. Letters that its font lacks are written as escapes.
	PNG Format = "png"
)

// FormatOf returns the format that a file's name asks for, and whether it asks for one.
func FormatOf(path string) (Format, bool) {
	format := Format(strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")))
	return format, format == SVG || format == PNG
}

const (
	wideWidth   vg.Length = 720
	narrowWidth vg.Length = 380
	margin      vg.Length = 20
	// leading is the height of a line of small text.
	leading vg.Length = 17
)

const pngDPI = 144

// Chart is a picture that is ready to be written.
type Chart struct {
	title, subtitle string
	legend          []key
	panels          []panel
	notes           []string
}

// panel is a strip of the chart, as wide as the page.
type panel interface {
	height() vg.Length
	// gutter is the room that the panel wants on its left. All get the widest, and so line up.
	gutter(typesetter) vg.Length
	draw(p pen, area vg.Rectangle, gutter vg.Length)
}

// Write draws the chart. Equal charts give equal bytes.
func (c *Chart) Write(w io.Writer, format Format) error {
	t := typesetterFor(format)
	height := c.height(t)
	if format == PNG {
		canvas := vgimg.NewWith(vgimg.UseWH(t.pageWidth, height), vgimg.UseDPI(pngDPI))
		c.draw(pen{draw.New(canvas), t})
		_, err := vgimg.PngCanvas{Canvas: canvas}.WriteTo(w)
		return err
	}
	canvas := vgsvg.New(t.pageWidth, height)
	c.draw(pen{draw.New(canvas), t})
	return writeInline(w, canvas, c.title+": "+c.subtitle)
}

func typesetterFor(format Format) typesetter {
	if format == NarrowSVG {
		return typesetter{pageWidth: narrowWidth}
	}
	return typesetter{raster: format == PNG, pageWidth: wideWidth}
}

// gutter is the widest that any panel wants.
func (c *Chart) gutter(t typesetter) (widest vg.Length) {
	for _, panel := range c.panels {
		widest = max(widest, panel.gutter(t))
	}
	return widest
}

// headHeight has room for the title, and is where the subtitle starts.
const headHeight = margin + 21

func (c *Chart) height(t typesetter) vg.Length {
	height := headHeight + vg.Length(len(t.wrap(c.subtitle))+len(legendRows(t, c.legend))+len(t.wrap(c.notes...)))*leading + margin/2
	for _, panel := range c.panels {
		height += panel.height()
	}
	return height
}

func (c *Chart) draw(p pen) {
	p.box(color.White, p.Rectangle)
	top := p.Max.Y
	p.write(titleType, vg.Point{X: margin, Y: top - margin - 6}, p.fit(titleType, c.title, p.inner()))
	top -= headHeight
	for _, line := range p.wrap(c.subtitle) {
		p.write(noteType, vg.Point{X: margin, Y: top - 4}, line)
		top -= leading
	}
	for _, row := range legendRows(p.typesetter, c.legend) {
		p.legendRow(row, top-leading/2)
		top -= leading
	}
	gutter := c.gutter(p.typesetter)
	for _, panel := range c.panels {
		panel.draw(p, rectangle(margin, top-panel.height(), p.pageWidth-margin, top), gutter)
		top -= panel.height()
	}
	for _, line := range p.wrap(c.notes...) {
		p.write(noteType, vg.Point{X: margin, Y: top - leading/2}, line)
		top -= leading
	}
}

// Notef adds a remark at the foot.
func (c *Chart) Notef(format string, args ...any) {
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
}

// finish says what a reply lacks: data, or peers.
func (c *Chart) finish(unreachable []string) *Chart {
	if len(c.panels) == 0 {
		c.legend, c.panels = nil, []panel{emptyPanel{}}
	}
	if len(unreachable) > 0 {
		c.Notef("The answer is partial. Unreachable: %s.", strings.Join(unreachable, ", "))
	}
	return c
}

type emptyPanel struct{}

func (emptyPanel) height() vg.Length           { return 90 }
func (emptyPanel) gutter(typesetter) vg.Length { return 0 }

func (emptyPanel) draw(p pen, area vg.Rectangle, _ vg.Length) {
	area.Min.Y += margin / 2
	p.box(wash, area)
	p.write(noteType.centred(), area.Min.Add(area.Size().Scale(0.5)), "No data")
}
