package chart

import (
	"image/color"
	"time"

	"gonum.org/v1/plot/vg"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// Span is a half-open range of time.
type Span struct{ From, To time.Time }

// Timed is a point or an episode.
type Timed interface {
	GetStart() *timestamppb.Timestamp
	GetEnd() *timestamppb.Timestamp
}

// SpanOf returns the time that a point or an episode covers.
func SpanOf(t Timed) Span { return Span{t.GetStart().AsTime(), t.GetEnd().AsTime()} }

// ends returns where a span lies in a frame, at least so wide that it can be seen.
func (s Span) ends(f frame, least vg.Length) (left, right vg.Length) {
	left, right = f.at(float64(s.From.UnixMilli()), 0).X, f.at(float64(s.To.UnixMilli()), 0).X
	extra := max(0, least-(right-left)) / 2
	return left - extra, right + extra
}

// shadeSpans takes spans in order of time. It draws those that would touch as one, which bounds the
// size of the picture.
func (p pen) shadeSpans(f frame, colour color.Color, spans []Span) {
	var boxes []vg.Rectangle
	for _, span := range spans {
		left, right := span.ends(f, 3)
		if n := len(boxes); n > 0 && left <= boxes[n-1].Max.X {
			boxes[n-1].Max.X = right
		} else {
			boxes = append(boxes, rectangle(left, f.Min.Y, right, f.Max.Y))
		}
	}
	for _, box := range boxes {
		p.box(colour, box)
	}
}

// TimeAxis says which time lies where across a picture.
type TimeAxis struct {
	// From lies at Left and To at Right, which are shares of the picture's width.
	Span
	Left, Right float64
}

// TimeAxis returns nil for a chart that has none.
func (c *Chart) TimeAxis(format Format) *TimeAxis {
	panel, hasLines := c.panels[0].(*linePanel)
	if !hasLines || !panel.x.timed {
		return nil
	}
	t := typesetterFor(format)
	return &TimeAxis{
		Span: Span{time.UnixMilli(int64(panel.x.from)), time.UnixMilli(int64(panel.x.to))},
		Left: float64((margin + c.gutter(t)) / t.pageWidth), Right: float64((t.pageWidth - margin - rightPad) / t.pageWidth),
	}
}
