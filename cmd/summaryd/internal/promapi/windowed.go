package promapi

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/summaryd/summaryd/internal/notation"
	"github.com/summaryd/summaryd/internal/windows"
)

// The functions that are answered from the buckets in each window.
const (
	rateName     = "rate"
	increaseName = "increase"
	minName      = "min_over_time"
	maxName      = "max_over_time"
	metricName   = "summary_metric"
	topName      = "summary_top"
)

// promQL is Prometheus's language with summaryd's two functions.
var promQL = func() parser.Parser {
	functions := maps.Clone(parser.Functions)
	for name, first := range map[string]parser.ValueType{metricName: parser.ValueTypeString, topName: parser.ValueTypeScalar} {
		functions[name] = &parser.Function{
			Name: name, ArgTypes: []parser.ValueType{first, parser.ValueTypeMatrix, parser.ValueTypeString}, Variadic: -1, ReturnType: parser.ValueTypeVector,
		}
	}
	return parser.NewParser(parser.Options{Functions: functions})
}()

// windowed is a call whose value at each step comes from all the rows in its range.
type windowed struct {
	selector
	function string
	// own is what summary_metric or summary_top asks for, and groupBy the labels that it names.
	own     *windows.Request
	groupBy []string
	// by passes the labels that the results keep.
	by func(name string) bool
}

// windowedCall returns nil for a call that is left to the engine.
func (p *plan) windowedCall(ctx context.Context, call *parser.Call, in scope) (*windowed, error) {
	var suits func(*form) bool
	switch call.Func.Name {
	case metricName, topName:
		return p.ownCall(ctx, call, in)
	case rateName, increaseName:
		suits = (*form).isCounter
	case minName:
		suits = func(f *form) bool { return f == minForm }
	case maxName:
		suits = func(f *form) bool { return f == maxForm }
	}
	if _, isMatrix := firstArg(call).(*parser.MatrixSelector); suits == nil || !isMatrix {
		return nil, nil
	}
	s, err := p.newSelector(ctx, call.Args[0], in, forms)
	if err != nil || slices.ContainsFunc(s.families, func(f family) bool { return !suits(f.form) }) {
		return nil, err
	}
	return &windowed{selector: s, function: call.Func.Name, by: anyLabel}, nil
}

func (p *plan) ownCall(ctx context.Context, call *parser.Call, in scope) (w *windowed, err error) {
	w = &windowed{function: call.Func.Name}
	if _, isMatrix := call.Args[1].(*parser.MatrixSelector); !isMatrix {
		return nil, badData("%s takes a summary with a range, such as latency[1h], and no subquery", w.function)
	}
	if w.own, err = ownRequest(call); err != nil {
		return nil, err
	}
	for _, label := range call.Args[2:] {
		w.groupBy = append(w.groupBy, textOf(label))
	}
	w.by = func(name string) bool { return slices.Contains(w.groupBy, name) }
	w.selector, err = p.newSelector(ctx, call.Args[1], in, wholeSummary)
	return w, err
}

func ownRequest(call *parser.Call) (*windows.Request, error) {
	if call.Func.Name == metricName {
		text := textOf(call.Args[0])
		metric, err := notation.Metric(text)
		if err != nil {
			return nil, badData("%s: %.100q is no metric; %v", metricName, text, err)
		}
		return &windows.Request{Metric: metric}, nil
	}
	number, isNumber := call.Args[0].(*parser.NumberLiteral)
	if !isNumber || number.Val < 1 || number.Val > math.MaxInt32 || number.Val != math.Floor(number.Val) {
		return nil, badData("%s takes the number of items first, such as 10", topName)
	}
	return &windows.Request{Top: int(number.Val)}, nil
}

func (w *windowed) load(ctx context.Context, c *call) error {
	for _, f := range w.families {
		if err := w.loadFamily(ctx, c, f); err != nil {
			return err
		}
	}
	if len(w.families) < 2 {
		return nil
	}
	seen := map[string]bool{}
	for _, series := range w.node.Series {
		text := series.Labels().String()
		if seen[text] {
			return cannotExecute("%s drops the name, so several of its series have the labels %.300s; select one name", w.function, text)
		}
		seen[text] = true
	}
	return nil
}

func (w *windowed) loadFamily(ctx context.Context, c *call, f family) error {
	for _, label := range w.groupBy {
		if names := slices.Sorted(maps.Values(f.exported)); !slices.Contains(names, label) {
			return badData("%s: summary %s has no label %.200q; it has %q", w.function, f.GetName(), label, names)
		}
	}
	if w.length < f.bucket() {
		w.warnTooShort(c, f.summary, f.bucket(), 1, 0)
		return nil
	}
	request := f.request(w.schema)
	if w.own != nil {
		request = *w.own
	}
	request.Windows, request.Width = w.windows(f.summary)
	answer, err := w.read(ctx, c, f.summary, request, f.labelsWhere(w.by))
	if err != nil {
		return err
	}
	points := w.points(c, f.summary, answer)
	for _, group := range answer.Groups {
		if request.Top > 0 {
			err = w.addItems(c, f.summary, group, points)
		} else {
			err = w.add(c, newSeries(f.labelSet(group), group, points, f.isCounter()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// windows returns that of each step, in whole cells of the coarsest level that fits them all.
func (w *windowed) windows(of *summary) (all []windows.Window, width int64) {
	unit, length := of.bucket(), w.length
	if w.at.count > 1 {
		// A rate is an average, so it may be of a slightly different time. Grafana's ranges are a step and a little more.
		var slack int64
		if w.function == rateName {
			slack = min(w.at.step, length) / 10
		}
		unit = of.coarsest(func(width int64) bool {
			rounded := nearest(length, width)
			return max(rounded-length, length-rounded) <= slack && w.at.lag(width) <= slack
		})
		width = unit
	}
	if unit != of.bucket() {
		length = nearest(length, unit)
	}
	for i := range int(w.at.count) {
		all = append(all, windows.Window{From: floor(w.at.at(i)-length, unit), To: floor(w.at.at(i), unit)})
	}
	return all, width
}

// points returns the steps whose windows can be answered, and says why others cannot.
func (w *windowed) points(c *call, of *summary, answer *windows.Answer) (points []point) {
	w.checkCoarse(c, of, answer.Windows, 1)
	var coarse int64
	expired := false
	for i, window := range answer.Windows {
		known := window.Intersect(answer.Known).Length()
		if window.Coarse > w.length || window.To > answer.Known.To || known <= 0 {
			continue
		}
		coarse, expired = max(coarse, window.Coarse), expired || known < window.Length()
		p := point{ms: w.at.at(i), window: i, scale: 1}
		switch w.function {
		case rateName:
			p.scale = 1000 / float64(known)
		case increaseName:
			p.scale = float64(w.length) / float64(window.Length())
		}
		points = append(points, p)
	}
	if coarse > 0 {
		c.inform("only buckets of %s are left of some of that time in %s, so windows there start or end where those do", lengthText(coarse), of.GetName())
	}
	if expired {
		c.warn("the rows of %s before %s have expired, so the windows that start earlier lack them", of.GetName(), timeText(answer.Known.From))
	}
	return points
}

// addItems adds a series for each item that is in any of a group's top lists.
func (w *windowed) addItems(c *call, of *summary, group windows.Group, points []point) error {
	byItem := map[string]*series{}
	var items []*series
	for _, p := range points {
		for _, item := range group.Tops[p.window] {
			s := byItem[item.Name]
			if s == nil {
				s = &series{labels: of.labelSet(group, itemLabel, item.Name)}
				byItem[item.Name] = s
				items = append(items, s)
			}
			s.samples = append(s.samples, sample{ms: p.ms, value: float64(item.Estimate)})
		}
	}
	for _, s := range items {
		if err := w.add(c, s); err != nil {
			return err
		}
	}
	return nil
}

// textOf takes an expression of the type string.
func textOf(expr parser.Expr) string {
	if paren, isParen := expr.(*parser.ParenExpr); isParen {
		return textOf(paren.Expr)
	}
	return expr.(*parser.StringLiteral).Val
}
