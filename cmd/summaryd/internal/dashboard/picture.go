package dashboard

import (
	"html/template"
	"strconv"
	"strings"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/chart"
)

// maxPointTargets is the most points that can be clicked on a chart. More lie too close to be told apart.
const maxPointTargets = 1000

// picture is a chart, and what the script needs to turn a place on it into a time.
type picture struct {
	Class string
	SVG   template.HTML
	Axis  *chart.TimeAxis
}

func (p *summaryPage) draw(drawing *chart.Chart) error {
	for _, size := range []struct {
		class  string
		format chart.Format
	}{{"wide", chart.SVG}, {"narrow", chart.NarrowSVG}} {
		var svg strings.Builder
		if err := drawing.Write(&svg, size.format); err != nil {
			return err
		}
		// Package chart has escaped all text.
		p.Pictures = append(p.Pictures, picture{size.class, template.HTML(svg.String()), drawing.TimeAxis(size.format)})
	}
	return nil
}

// SnapMs is the width of the buckets that the script snaps a range to.
func (p *summaryPage) SnapMs() int64 { return p.finestAt(p.span.From).Milliseconds() }

// Unbounded is the URL to which the script adds the range that was dragged over.
func (p *summaryPage) Unbounded() string { return p.address.unbounded().link() }

// pointTargets tells the script where a click on a chart leads.
type pointTargets struct {
	// Edges are the starts of the points and the end of the last, in Unix milliseconds.
	Edges string
	// Link is the URL to which a point's range is added.
	Link string
}

func newPointTargets(points []*summaryv1.Point, target address) *pointTargets {
	if len(points) > maxPointTargets {
		return nil
	}
	edges := strconv.AppendInt(nil, points[0].GetStart().AsTime().UnixMilli(), 10)
	for _, point := range points {
		edges = strconv.AppendInt(append(edges, ' '), point.GetEnd().AsTime().UnixMilli(), 10)
	}
	return &pointTargets{Edges: string(edges), Link: target.unbounded().link()}
}
