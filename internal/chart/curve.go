package chart

import (
	"cmp"
	"context"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"

	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// maxCurves bounds the cost of asking for whole curves. More results are drawn through the quantiles
// that they have.
const maxCurves = 1000

// WithCurves asks a query again for whole curves, if its reply has quantiles. Else it returns that reply.
func WithCurves(ctx context.Context, client summaryv1.SummaryServiceClient, request *summaryv1.QueryRequest, reply *summaryv1.QueryResponse) (*summaryv1.QueryResponse, error) {
	hasQuantiles := func(r *summaryv1.Result) bool { return len(r.GetQuantiles()) > 0 }
	if len(reply.GetResults()) > maxCurves || !slices.ContainsFunc(reply.GetResults(), hasQuantiles) {
		return reply, nil
	}
	dense := proto.CloneOf(request)
	dense.Quantiles = Curve()
	return client.Query(ctx, dense)
}

// Curve returns the quantiles to ask for, so that Answer draws a smooth curve.
func Curve() []float64 {
	quantiles := []float64{0, 0.001, 0.005}
	for percent := 1.0; percent <= 99; percent++ {
		quantiles = append(quantiles, percent/100)
	}
	return append(quantiles, 0.993, 0.995, 0.997, 0.998, 0.999, 0.9995, 0.9998, 1)
}

// rankScale stretches the upper tail, which is what most people look for.
var rankScale = scale{
	to:   1,
	warp: func(q float64) float64 { return q - 0.2*math.Log10(1.0003-q) },
	ticks: []tick{
		{at: 0, label: "min"}, {at: 0.25, label: "p25"}, {at: 0.5, label: "p50"}, {at: 0.75, label: "p75"},
		{at: 0.9, label: "p90"}, {at: 0.99, label: "p99"}, {at: 0.999, label: "p99.9"}, {at: 1, label: "max"},
	},
	caption: "percentile (the upper tail is stretched)",
}

// landmarks are the quantiles that get a dot and, for a single curve, a figure.
var landmarks = []float64{0.5, 0.9, 0.99}

func (c *Chart) addCurves(a answer) {
	c.subtitle = "Quantiles"
	panel := &linePanel{heading: "value", x: rankScale}
	var curves [][]*summaryv1.Quantile
	var values extent
	for i, result := range c.heaviest(a, len(palette)) {
		curve := slices.SortedFunc(slices.Values(result.GetQuantiles()), func(a, b *summaryv1.Quantile) int {
			return cmp.Compare(a.GetQuantile(), b.GetQuantile())
		})
		points := make([]point, len(curve))
		for n, q := range curve {
			points[n] = point{x: q.GetQuantile(), y: q.GetValue()}
			if slices.Contains(landmarks, q.GetQuantile()) {
				points[n].mark = dot
			}
			values.add(q.GetLow(), q.GetValue(), q.GetHigh())
		}
		curves, panel.lines = append(curves, curve), append(panel.lines, newLine(palette[i], points))
		if name := a.name(result); name != "" {
			c.legend = append(c.legend, key{dash, palette[i], name})
		}
	}
	band := palette[0]
	if len(curves) == 1 {
		panel.aside = landmarkText(curves[0])
	} else {
		band = muted
	}
	c.legend = append(c.legend, key{swatch, tint(band, 0.25), "low to high"})
	panel.y = values.linear(5)
	if middle := curves[0][len(curves[0])/2].GetValue(); values.low >= 0 && middle > 0 && values.high > 20*middle {
		panel.heading, panel.y = "value (log scale)", values.logarithmic(7, func(x float64) string { return tickText(x, x, x) })
	}
	panel.under = func(p pen, f frame) {
		for i, curve := range curves {
			p.band(f, palette[i], curve)
		}
	}
	c.stack([]*linePanel{panel})
}

func landmarkText(curve []*summaryv1.Quantile) string {
	var figures []string
	for _, at := range landmarks {
		if i := slices.IndexFunc(curve, func(q *summaryv1.Quantile) bool { return q.GetQuantile() == at }); i >= 0 {
			figures = append(figures, "p"+shortest(100*at)+" ≈ "+numberText(curve[i].GetValue()))
		}
	}
	return joined(figures...)
}

// band shades the area between a curve's bounds.
func (p pen) band(f frame, colour color.NRGBA, curve []*summaryv1.Quantile) {
	var outline []vg.Point
	for _, q := range curve {
		outline = append(outline, f.at(q.GetQuantile(), q.GetLow()))
	}
	for _, q := range slices.Backward(curve) {
		outline = append(outline, f.at(q.GetQuantile(), q.GetHigh()))
	}
	// Bands may overlap, so they are translucent.
	colour.A = 0x40
	p.FillPolygon(colour, outline)
}
