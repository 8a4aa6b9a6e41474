package dashboard

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/chart"
	"github.com/summaryd/summaryd/internal/printable"
)

// pointRow is one interval of one group, which has a series for each metric.
type pointRow struct {
	group []*summaryv1.Series
	n     int
}

func (r pointRow) GetLabels() map[string]string      { return r.group[0].GetLabels() }
func (r pointRow) point(metric int) *summaryv1.Point { return r.group[metric].GetPoints()[r.n] }
func (r pointRow) start() *timestamppb.Timestamp     { return r.point(0).GetStart() }

// showPoints lists the points, the newest first, and links each to its answer.
func (p *summaryPage) showPoints(request *summaryv1.QuerySeriesRequest, all []*summaryv1.Series, earlier earlierSeries) {
	var rows []pointRow
	for group := range slices.Chunk(all, max(1, len(request.GetMetrics()))) {
		for n := range group[0].GetPoints() {
			rows = append(rows, pointRow{group, n})
		}
	}
	if len(rows) == 0 {
		return
	}
	answer := p.inView(answerView)
	l := layout{ID: "points", Title: "Points", order: "bin"}
	if p.bucket() > 0 {
		l.order = "-start"
		p.Points = newPointTargets(all[0].GetPoints(), answer)
	}
	columns := append(labelColumns[pointRow](p, request.GetSelection().GetBy(), p.address),
		timeColumn("Start", p.zone, pointRow.start).linked(func(r pointRow) string {
			return p.narrowed(answer, r.GetLabels()).during(chart.SpanOf(r.point(0)), p.zone).link()
		}),
		col("Bin", func(r pointRow) cell { return optional(r.point(0).Bin, number) }))
	for metric, series := range rows[0].group {
		name := series.GetMetric()
		value := col(name, func(r pointRow) cell { return optional(r.point(metric).Value, number) })
		value.main = true
		columns = append(columns, value,
			col("Before", func(r pointRow) cell {
				return valueAt(earlier[r.group[metric]], r.start().AsTime().Add(-p.versus))
			}).keyed("before:"+name),
			col("Derivative", func(r pointRow) cell { return optional(r.point(metric).Derivative, number) }).keyed("derivative:"+name),
			col("Note", func(r pointRow) cell { return marks(r.point(metric)) }).keyed("note:"+name))
	}
	p.addTables(tabulate(p.visit, l, rows, columns...))
}

func marks(point *summaryv1.Point) cell {
	return cell{Text: strings.Join(printable.Marks(point), ", "), Class: "faint"}
}
