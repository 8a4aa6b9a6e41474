package model

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const (
	minBinWidth = 1e-100
	// Past this many widths from 0, a float64 no longer tells neighbouring bins apart well.
	maxBin = 1e15
)

// Grid numbers the buckets of a summary: bucket i starts at i times the width. The zero Grid has
// only bucket 0.
type Grid struct {
	WidthMs  int64
	BinWidth float64

	// The bin width as the user wrote it is digits / scale.
	digits, scale float64
}

func binGrid(width float64) Grid {
	grid := Grid{BinWidth: width, digits: width, scale: 1}
	_, fraction, _ := strings.Cut(strconv.FormatFloat(width, 'f', -1, 64), ".")
	// Powers of ten are exact up to 1e22.
	if scale := math.Pow10(len(fraction)); scale <= 1e22 && width*scale < maxBin {
		grid.digits, grid.scale = math.Round(width*scale), scale
	}
	return grid
}

// Timed reports whether the buckets are spans of time.
func (g Grid) Timed() bool { return g.WidthMs != 0 }

// Binned reports whether the buckets are numeric bins.
func (g Grid) Binned() bool { return g.BinWidth != 0 }

// BucketAt returns the time bucket that holds an instant.
func (g Grid) BucketAt(ms int64) int64 { return FloorDiv(ms, g.WidthMs) }

// StartMs returns when a time bucket starts.
func (g Grid) StartMs(bucket int64) int64 { return bucket * g.WidthMs }

// BinStart returns where a bin starts. It works in decimal, so bin 3 of width 0.1 starts at 0.3.
func (g Grid) BinStart(bin int64) float64 { return float64(bin) * g.digits / g.scale }

// BinAt returns the bin that holds a number. For one that is too far from 0 it returns the nearest
// bin and false.
func (g Grid) BinAt(value float64) (int64, bool) {
	guess := math.Floor(value / g.BinWidth)
	if !(math.Abs(guess) < maxBin) {
		return int64(math.Copysign(maxBin, value)), false
	}
	bin := int64(guess)
	for g.BinStart(bin) > value {
		bin--
	}
	for g.BinStart(bin+1) <= value {
		bin++
	}
	return bin, true
}

// RangeText says which buckets are meant, to follow a noun. It is empty for a grid that has only one.
func (g Grid) RangeText(span Span) string {
	switch {
	case g.Timed():
		at := func(bucket int64) string { return time.UnixMilli(g.StartMs(bucket)).UTC().Format(time.RFC3339Nano) }
		return fmt.Sprintf(" from %s to %s", at(span.From), at(span.To))
	case g.Binned():
		return fmt.Sprintf(" from %v to %v", g.BinStart(span.From), g.BinStart(span.To))
	default:
		return ""
	}
}

// holds reports whether a row could lie in the bucket.
func (g Grid) holds(bucket int64) bool {
	switch {
	case g.Timed():
		return bucket >= g.BucketAt(MinTimeMs) && bucket <= g.BucketAt(MaxTimeMs)
	case g.Binned():
		return bucket >= -maxBin-1 && bucket <= maxBin+1
	default:
		return bucket == 0
	}
}

// FloorDiv divides by a positive number, rounding down rather than towards 0.
func FloorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// Span is the buckets from From up to, and not including, To.
type Span struct{ From, To int64 }

// AllBuckets is the span with no ends.
var AllBuckets = Span{math.MinInt64, math.MaxInt64}

// Empty reports whether the span has no bucket.
func (s Span) Empty() bool { return s.From >= s.To }

// Holds reports whether a bucket lies in the span.
func (s Span) Holds(bucket int64) bool { return bucket >= s.From && bucket < s.To }

// Union returns the shortest span that covers both.
func (s Span) Union(other Span) Span {
	switch {
	case s.Empty():
		return other
	case other.Empty():
		return s
	default:
		return Span{min(s.From, other.From), max(s.To, other.To)}
	}
}

// Intersect returns the buckets that lie in both.
func (s Span) Intersect(other Span) Span { return Span{max(s.From, other.From), min(s.To, other.To)} }
