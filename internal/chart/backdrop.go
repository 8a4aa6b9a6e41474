package chart

import (
	"image/color"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/printable"
)

var gapShade = tint(palette[1], 0.3)

// Backdrop is what a series of times is seen against. The zero Backdrop is blank.
type Backdrop struct {
	// Gaps are the runs of empty buckets, in order.
	Gaps []Span
	// Earlier has, for a series, the same one Versus before.
	Earlier map[*summaryv1.Series]*summaryv1.Series
	Versus  time.Duration
}

func (b Backdrop) shadeGaps(p pen, f frame) { p.shadeSpans(f, gapShade, b.Gaps) }

// earlierLine is empty for a series that has no earlier one.
func (b Backdrop) earlierLine(colour color.NRGBA, series *summaryv1.Series, read reading) line {
	points := seriesPoints(b.Earlier[series], read)
	for i := range points {
		points[i].x += float64(b.Versus.Milliseconds())
	}
	earlier := newLine(colour, points)
	earlier.faint = true
	return earlier
}

func (b Backdrop) legend() (keys []key) {
	if b.Versus > 0 {
		keys = append(keys, key{dashes, muted, printable.Duration(b.Versus) + " before"})
	}
	if len(b.Gaps) > 0 {
		keys = append(keys, key{swatch, gapShade, "empty buckets"})
	}
	return keys
}
