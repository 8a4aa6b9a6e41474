package dashboard

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/chart"
)

// summaryPage is one view of a summary, above its spec and origins.
type summaryPage struct {
	*visit
	Name, Kind, View string
	Problem          *problem
	findings
	Spec    []field
	Origins *table

	summary *summaryv1.Summary
	// span is zero unless the page has a range of time.
	span   chart.Span
	versus time.Duration
}

// findings are what a view shows.
type findings struct {
	// Misses are the filters that pass no row.
	Misses  []problem
	Figures []field
	// Groups stands before the chart, Gaps and Notes under it, and Tables after it.
	Groups, Gaps *table
	Notes        []string
	Tables       []*table
	// Pictures are one chart, for two sizes of screen.
	Pictures []picture
	// Points is where a click on the chart leads.
	Points *pointTargets

	hasRows bool
}

func (*summaryPage) templateName() string { return "summary.html" }

func showSummary(ctx context.Context, v *visit) (page, error) {
	reply, err := v.summaries.GetSummary(ctx, &summaryv1.GetSummaryRequest{Name: v.name(), Cluster: v.cluster})
	if err != nil {
		return nil, err
	}
	summary := reply.GetSummary()
	p := &summaryPage{
		visit: v, summary: summary, Name: summary.GetName(), Kind: kindName(summary.GetSpec()), Spec: specFields(summary),
		View: cmp.Or(v.address.get("view"), viewsOf(summary.GetSpec())[0]),
	}
	err = p.show(ctx)
	if err != nil {
		p.fail(err)
	}
	p.Origins = p.originTable()
	return p, err
}

// fail puts an error in the place of the answer.
func (p *summaryPage) fail(err error) {
	p.Problem = p.explain(err)
	p.findings = findings{}
	p.coverage = coverage{}
	if status.Code(err) == codes.InvalidArgument {
		p.final = true
	}
}

func (p *summaryPage) show(ctx context.Context) error {
	scope, known := scopes[p.View]
	if !known {
		return status.Errorf(codes.InvalidArgument, "view %.220q: use answer, series or outliers", p.View)
	}
	asked := p.address.without("view")
	if p.View == seriesView {
		asked = seriesOptions(asked)
	}
	q, err := p.ask(asked, scope)
	if err := cmp.Or(p.mistake, err); err != nil {
		return err
	}
	if p.bucket() > 0 {
		q.ReadUnixTimes()
	}
	p.zone = q.Zone
	p.span = p.spanOf(q.Selection)
	p.final = !p.isRecent(q.Selection)
	switch p.View {
	case answerView:
		err = p.showAnswer(ctx, q)
	case seriesView:
		err = p.showSeries(ctx, q)
	default:
		err = p.showOutliers(ctx, q)
	}
	if err != nil {
		return err
	}
	p.showMisses(ctx, q.Selection)
	return nil
}

// addTables leaves out those with no rows.
func (p *summaryPage) addTables(tables ...*table) {
	p.Tables = append(p.Tables, slices.DeleteFunc(tables, func(t *table) bool { return t == nil })...)
}
