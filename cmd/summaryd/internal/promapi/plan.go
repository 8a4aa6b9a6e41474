package promapi

import (
	"context"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	"google.golang.org/grpc/codes"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/windows"
)

// The schemas of histograms.
const (
	// chartSchema has buckets 2.2% wide. That is just over a default sketch's bins, so a heatmap has no empty stripes.
	chartSchema = 5
	// fineSchema, Prometheus's finest, has buckets 0.27% wide.
	fineSchema = 8
)

// plan is the reads that one query needs.
type plan struct {
	*call
	sampled  []*sampled
	windowed []*windowed
}

// scope is what an expression takes from those around it.
type scope struct {
	at     steps
	schema int32
}

// selector is one of a query, with the families that it names.
type selector struct {
	// node gets the series.
	node     *parser.VectorSelector
	families []family
	// at has the times that it asks about, and length is its range, or 0.
	at     steps
	length int64
	// schema and hint are those of its histograms.
	schema int32
	hint   histogram.CounterResetHint
}

// rewrite finds the selectors of an expression, and puts selectors in place of the calls that the buckets answer.
func (p *plan) rewrite(ctx context.Context, expr *parser.Expr, in scope) (err error) {
	var children []*parser.Expr
	switch e := (*expr).(type) {
	case *parser.VectorSelector, *parser.MatrixSelector:
		return p.sample(ctx, e, in, "")
	case *parser.Call:
		return p.rewriteCall(ctx, expr, e, in)
	case *parser.AggregateExpr:
		if done, err := p.rewriteSum(ctx, expr, e, in); done || err != nil {
			return err
		}
		children = []*parser.Expr{&e.Expr, &e.Param}
	case *parser.SubqueryExpr:
		in.at = in.at.inside(e)
		err, children = in.at.check(), []*parser.Expr{&e.Expr}
	case *parser.BinaryExpr:
		children = []*parser.Expr{&e.LHS, &e.RHS}
	case *parser.ParenExpr:
		children = []*parser.Expr{&e.Expr}
	case *parser.UnaryExpr:
		children = []*parser.Expr{&e.Expr}
	case *parser.StepInvariantExpr:
		children = []*parser.Expr{&e.Expr}
	}
	for i := 0; i < len(children) && err == nil; i++ {
		err = p.rewrite(ctx, children[i], in)
	}
	return err
}

func (p *plan) rewriteCall(ctx context.Context, expr *parser.Expr, call *parser.Call, in scope) error {
	switch w, err := p.windowedCall(ctx, call, in); {
	case err != nil:
		return err
	case w != nil:
		p.replace(expr, w)
		return nil
	}
	name := call.Func.Name
	if strings.HasPrefix(name, "histogram_") {
		in.schema = fineSchema
	}
	for i, arg := range call.Args {
		var err error
		switch arg.(type) {
		case *parser.VectorSelector, *parser.MatrixSelector:
			err = p.sample(ctx, arg, in, name)
		default:
			err = p.rewrite(ctx, &call.Args[i], in)
		}
		if err != nil {
			return err
		}
	}
	if selected, isSelector := firstArg(call).(*parser.VectorSelector); isSelector && name == "timestamp" {
		*expr = &parser.ParenExpr{Expr: selected} // Its values are the times.
	}
	return nil
}

func firstArg(call *parser.Call) parser.Expr {
	if len(call.Args) == 0 {
		return nil
	}
	return call.Args[0]
}

// rewriteSum has the read add up a sum of rates, so that it keeps only the groups of the result.
func (p *plan) rewriteSum(ctx context.Context, expr *parser.Expr, sum *parser.AggregateExpr, in scope) (done bool, err error) {
	call, isCall := sum.Expr.(*parser.Call)
	if sum.Op != parser.SUM || !isCall || (call.Func.Name != rateName && call.Func.Name != increaseName) {
		return false, nil
	}
	w, err := p.windowedCall(ctx, call, in)
	if w == nil || err != nil {
		return false, err
	}
	if len(w.families) == 1 {
		w.by = func(name string) bool { return slices.Contains(sum.Grouping, name) != sum.Without }
		p.replace(expr, w)
	} else {
		p.replace(&sum.Expr, w)
	}
	return true, nil
}

func (p *plan) replace(expr *parser.Expr, w *windowed) {
	w.hint = histogram.GaugeType
	p.windowed = append(p.windowed, w)
	// Some functions treat a bare selector specially.
	*expr = &parser.ParenExpr{Expr: w.node}
}

// newSelector takes a vector or matrix selector.
func (p *plan) newSelector(ctx context.Context, expr parser.Expr, in scope, of []*form) (selector, error) {
	s := selector{schema: in.schema, hint: histogram.NotCounterReset}
	if matrix, isMatrix := expr.(*parser.MatrixSelector); isMatrix {
		s.length, expr = matrix.Range.Milliseconds(), matrix.VectorSelector
	}
	s.node = expr.(*parser.VectorSelector)
	s.at = in.at.modified(s.node.Timestamp, s.node.OriginalOffset)
	if s.node.Anchored || s.node.Smoothed {
		return s, badData("anchored and smoothed are not supported; rate and increase count whole buckets without them")
	}
	if err := s.at.check(); err != nil {
		return s, err
	}
	if err := checkText(s.node.LabelMatchers); err != nil {
		return s, err
	}
	found, err := p.find(ctx, s.node.LabelMatchers, of)
	switch {
	case err != nil:
		return s, err
	case len(p.unlisted) > 0 && !p.allowPartial:
		return s, failure(codes.Unavailable, "%s did not answer; to go without, give the parameter allow_partial=true, or cluster=false to ask this node alone",
			strings.Join(p.unlisted, ", "))
	case len(found.problems) > 0:
		return s, found.problems[0]
	case len(found.families) == 0:
		p.explainMissing(s.node.LabelMatchers)
	}
	p.warnPartial(p.unlisted)
	if s.at.count > 0 {
		s.families = found.families
	}
	return s, nil
}

// explainMissing warns of a name that is a summary's, and yet has no series.
func (p *plan) explainMissing(matchers []*labels.Matcher) {
	name := exactName(matchers)
	for _, s := range p.listed[prefixOf(matchers)] {
		i := slices.IndexFunc(forms, func(f *form) bool { return family{s, f}.name() == name })
		switch {
		case i < 0:
		case len(s.levels) == 0:
			p.warn("summary %s has no time buckets, so it has no series here; /metrics/%[1]s gives its answer", s.GetName())
		case !s.has(forms[i]):
			p.warn("summary %s is of kind %s, which has no series %s; use %s_count, summary_metric or summary_top", s.GetName(), s.kind.Name, name, s.base)
		default:
			p.warn("summary_metric and summary_top take the summary's own name, %s, and not %s", s.base, name)
		}
	}
}

// load gives each selector its series.
func (p *plan) load(ctx context.Context) error {
	spans := counterSpans(p.sampled)
	for _, s := range p.sampled {
		for _, f := range s.families {
			if err := s.load(ctx, p.call, f, spans[f.GetName()]); err != nil {
				return err
			}
		}
	}
	for _, w := range p.windowed {
		if err := w.load(ctx, p.call); err != nil {
			return err
		}
	}
	return nil
}

// read completes a request for a selector's cells in one summary, grouped by some labels.
func (s *selector) read(ctx context.Context, c *call, of *summary, request windows.Request, by []string) (*windows.Answer, error) {
	match, possible := of.match(s.node.LabelMatchers)
	if !possible || len(request.Windows) == 0 {
		return &windows.Answer{}, ctx.Err()
	}
	if err := c.reader.Reserve(windowBytes * len(request.Windows)); err != nil {
		return nil, err
	}
	request.Name = of.GetName()
	request.Selection = &summaryv1.Selection{Match: match, By: by, Cluster: c.cluster, AllowPartial: c.allowPartial}
	answer, err := c.reader.Read(ctx, request)
	if err != nil {
		return nil, err
	}
	c.warnPartial(answer.Unreachable)
	return answer, nil
}

// warnTooShort names a range that has enough of the cells that are left.
func (s *selector) warnTooShort(c *call, of *summary, width, cells, until int64) {
	if width == of.bucket() {
		c.warn("the range [%s] is too short for %s, whose buckets are %s; use [%s] or more",
			lengthText(s.length), of.GetName(), lengthText(width), lengthText(cells*width))
		return
	}
	c.warn("the range [%s] is too short for %s up to %s, where only buckets of %s are left; use [%s] or more",
		lengthText(s.length), of.GetName(), timeText(until), lengthText(width), lengthText(cells*width))
}

// checkCoarse warns if the cells that are left are too wide for the range to hold so many.
func (s *selector) checkCoarse(c *call, of *summary, answered []windows.Answered, cells int64) {
	var width, until int64
	for _, w := range answered {
		if cells*w.Coarse > s.length {
			width, until = max(width, w.Coarse), w.To
		}
	}
	if width > 0 {
		s.warnTooShort(c, of, width, cells, until)
	}
}
