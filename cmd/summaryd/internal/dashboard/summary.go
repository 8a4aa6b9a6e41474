package dashboard

import (
	"cmp"
	"context"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/chart"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/internal/question"
)

// The values of the parameter view.
const (
	answerView   = "answer"
	seriesView   = "series"
	outliersView = "outliers"
)

// wherePrefix starts the parameter of a label's filter, since a form cannot join a name to a value.
const wherePrefix = "where."

// views has the options of each view, beside those of the selection, and what shows its answer.
var views = map[string]struct {
	scope question.Scope
	show  func(*summaryPage, context.Context, summaryv1.SummaryServiceClient, *question.Question) error
}{
	answerView:   {question.Query, (*summaryPage).showAnswer},
	seriesView:   {question.Series, (*summaryPage).showSeries},
	outliersView: {question.Rule, (*summaryPage).showOutliers},
}

type tab struct {
	Name, Link string
	Current    bool
}

type summaryPage struct {
	Name, Kind, View string
	Tabs             []tab
	Controls         []controlGroup
	// Problem is why there is no answer.
	Problem     string
	Unreachable []string
	// Share is as in listPage.
	Share   string
	Figures []field
	// Wide and Narrow are one chart, for two sizes of screen.
	Wide, Narrow template.HTML
	Tables       []*table
	Spec         []field
	Origins      *table

	summary *summaryv1.Summary
	values  url.Values
	params  *web.Params
	zone    *time.Location
}

func (*summaryPage) templateName() string { return "summary.html" }

func (d *dashboard) summary(ctx context.Context, r *http.Request) (page, error) {
	cluster, err := coversPeers(r.URL.Query())
	if err != nil {
		return nil, err
	}
	reply, err := d.summaries.GetSummary(ctx, &summaryv1.GetSummaryRequest{Name: web.Name(r), Cluster: cluster})
	if err != nil {
		return nil, err
	}
	values, err := url.ParseQuery(r.URL.RawQuery)
	p := newSummaryPage(reply.GetSummary(), values, cluster)
	p.params.Check("the URL's query", err)
	if !cluster {
		p.Share = shareText(reply.GetNodesCovered(), reply.GetNodesKnown())
	}
	err = p.show(ctx, d.summaries)
	p.Problem = status.Convert(err).Message()
	return p, err
}

func (p *summaryPage) show(ctx context.Context, client summaryv1.SummaryServiceClient) error {
	view, known := views[p.View]
	p.Controls = p.controls(view.scope | question.Selection)
	if !known {
		return status.Errorf(codes.InvalidArgument, "view %.220q: use answer, series or outliers", p.View)
	}
	q := p.params.Question(p.Name, view.scope|question.Selection)
	if err := p.params.Err(); err != nil {
		return err
	}
	p.zone = q.Zone
	return view.show(p, ctx, client, q)
}

func newSummaryPage(summary *summaryv1.Summary, values url.Values, cluster bool) *summaryPage {
	offered := viewsOf(summary.GetSpec())
	asked := withConditions(values)
	asked.Set("cluster", strconv.FormatBool(cluster))
	if cmp.Or(values.Get("view"), offered[0]) == seriesView && slices.Equal(values["derivative"], []string{counterChoice}) {
		asked.Del("derivative")
	}
	p := &summaryPage{
		Name: summary.GetName(), Kind: kindName(summary.GetSpec()), Spec: specFields(summary), Origins: originTable(summary),
		summary: summary, values: values, params: web.NewParams(asked.Encode()),
	}
	p.View = cmp.Or(p.params.Text("view"), offered[0])
	for _, view := range offered {
		kept := maps.Clone(values)
		maps.DeleteFunc(kept, func(name string, _ []string) bool { return !selects(name) })
		if p.View == outliersView && view != outliersView && summary.GetSpec().GetBucket() != nil {
			widenRange(kept, summary.GetSpec().GetBucket().AsDuration())
		}
		p.Tabs = append(p.Tabs, tab{Name: view, Link: link(kept, "view", view), Current: view == p.View})
	}
	return p
}

// selects says whether a parameter is part of the selection, which one view hands on to the next.
func selects(param string) bool {
	name, _, _ := strings.Cut(param, ".")
	return slices.ContainsFunc(question.Options(question.Selection), func(o question.Option) bool { return web.ParamName(o) == name })
}

// viewsOf returns the views of a summary, the one that suits it best first.
func viewsOf(spec *summaryv1.Spec) []string {
	switch {
	case spec.GetOutlier() != nil:
		return []string{outliersView, seriesView, answerView}
	case spec.GetBuckets() == nil:
		return []string{answerView}
	case kinds.Of(spec).Has(kinds.AnswersQuantiles | kinds.AnswersTop):
		return []string{answerView, seriesView}
	default:
		return []string{seriesView, answerView}
	}
}

// withConditions rewrites where.LABEL=VALUE as where=LABEL=VALUE.
func withConditions(values url.Values) url.Values {
	rewritten := url.Values{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		label, isFilter := strings.CutPrefix(name, wherePrefix)
		for _, value := range values[name] {
			if !isFilter {
				rewritten.Add(name, value)
			} else if value != "" {
				rewritten.Add("where", label+"="+value)
			}
		}
	}
	return rewritten
}

// link returns the URL of this summary with one parameter changed, and without blank ones.
func link(values url.Values, name, value string) string {
	changed := maps.Clone(values)
	changed.Set(name, value)
	maps.DeleteFunc(changed, func(_ string, all []string) bool { return strings.Join(all, "") == "" })
	return "?" + changed.Encode()
}

// labelCells returns a group's values, each a link that keeps only that value.
func (p *summaryPage) labelCells(names []string, labels map[string]string) (cells []cell) {
	for _, name := range names {
		c := text(labels[name])
		if labels[name] != "" {
			c.Link = link(p.values, wherePrefix+name, labels[name])
		}
		cells = append(cells, c)
	}
	return cells
}

func (p *summaryPage) draw(picture *chart.Chart) error {
	for format, html := range map[chart.Format]*template.HTML{chart.SVG: &p.Wide, chart.NarrowSVG: &p.Narrow} {
		var svg strings.Builder
		if err := picture.Write(&svg, format); err != nil {
			return err
		}
		*html = template.HTML(svg.String()) // Package chart has escaped all text.
	}
	return nil
}

// addTable leaves out a table with no rows.
func (p *summaryPage) addTable(t *table) {
	if len(t.Rows) > 0 {
		p.Tables = append(p.Tables, t.finish())
	}
}
