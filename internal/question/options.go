package question

import (
	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/internal/notation"
)

const (
	intervalChoices = "hour, day, week, month, quarter, year, or a multiple of the bucket or bin"
	matchExample    = `such as 'route=~"/api/.*", status!=200' (repeatable)`
	zoneUsage       = "take dates, and times with no offset, to be in `ZONE`, such as Europe/Berlin (default UTC)"
)

var (
	calendarUnits = []string{"hour", "day", "week", "month", "quarter", "year"}
	metricWords   = []string{"count", "sum", "min", "max", "mean", "last", "median", "p90", "p99", "p99.9", "distinct", "rate"}
	measures      = []string{"count", "sum", "mean"}
	baselines     = []string{"overall", "previous", "ago:1d", "ago:7d", "trailing:1h", "trailing:24h"}
	directions    = []string{"up", "down", "both"}
)

// table has every option. Whether options fit a summary, and each other, is for the service to say.
var table = []Option{
	{
		Name: "quantiles", Of: Query, Form: List, set: parsed(notation.Quantile, addQuantile),
		Usage:   "report the quantiles in `LIST`, each from 0 to 1 or such as p99 (default 0.5,0.9,0.99)",
		Control: forKinds(kinds.AnswersQuantiles, Control{Label: "Quantiles", Placeholder: "e.g. p50, p99", Long: true}),
	},
	{
		Name: "quantiles", Of: Median, Form: List, set: parsed(notation.Quantile, addQuantile),
		Usage: "report the quantiles in `LIST`, each from 0 to 1 or such as p99 (default 0.5)",
	},
	{
		Name: "below", Of: Query, Form: List,
		Usage:   "report the share of rows at or under each value in `LIST`",
		Control: forKinds(kinds.AnswersQuantiles, Control{Label: "Below", Placeholder: "e.g. 300"}),
		set:     parsed(number, func(q *Question, x float64) { q.Query.Below = append(q.Query.Below, x) }),
	},
	{
		Name: "top", Of: Query,
		Usage:   "list the `N` most frequent items (default 10)",
		Control: forKinds(kinds.AnswersTop, Control{Label: "Top", Placeholder: "10"}),
		set:     parsed(whole, func(q *Question, n uint32) { q.Query.Top = &n }),
	},
	{
		Name: "count-of", Of: Query, Form: Repeated,
		Usage:   "report the count of `ITEM`, listed or not (repeatable)",
		Control: forKinds(kinds.AnswersTop, Control{Label: "Count of", Placeholder: "an item"}),
		set:     parsed(verbatim, func(q *Question, item string) { q.Query.CountOf = append(q.Query.CountOf, item) }),
	},
	{
		Name: "interval", Of: Query, Words: calendarUnits,
		Usage: "give an answer for each `I`: " + intervalChoices,
		set:   parsed(notation.Interval, func(q *Question, i *summaryv1.Interval) { q.Query.Interval = i }),
	},
	{
		Name: "versus", Of: Query, Control: versusControl,
		Usage: "compare with the same range `D` before, such as 1d",
		set:   parsed(duration, func(q *Question, d *durationpb.Duration) { q.Query.Versus = d }),
	},

	{
		Name: "metric", Of: Series, Form: List, Control: metricControl,
		Words: metricWords,
		Usage: "report the metrics in `LIST` (default count; with --derivative, mean where there are values)",
		set:   parsed(notation.Metric, func(q *Question, m *summaryv1.Metric) { q.Series.Metrics = append(q.Series.Metrics, m) }),
	},
	{
		Name: "interval", Of: Series, Words: calendarUnits, Control: intervalControl,
		Usage: "give a point for each `I`: " + intervalChoices,
		set:   parsed(notation.Interval, func(q *Question, i *summaryv1.Interval) { q.Series.Interval = i }),
	},
	{
		Name: "derivative", Of: Series,
		Usage:   "take each value less the one before, `N` times over",
		Control: always(Control{Label: "Derivative", Menu: []Choice{{"", "none"}, {"1", "first"}, {"2", "second"}, {Value: "counter"}}}),
		set:     parsed(whole, func(q *Question, n uint32) { q.Series.Derivative = n }),
	},
	{
		Name: "per", Of: Series, set: parsed(notation.Length, setPer),
		Usage:   "make each step a rate in the unit `D`, such as 1s or, with bins, a number",
		Control: always(Control{Label: "Per", Placeholder: "point"}),
	},
	{
		Name: "gaps", Of: Series, Words: []string{"skip", "zero", "interpolate", "previous"},
		Usage:   "fill gaps by `POLICY`: skip, zero, interpolate or previous (default skip)",
		Control: always(Control{Label: "Gaps", Menu: []Choice{{"", "skip"}, {Value: "zero"}, {Value: "interpolate"}, {Value: "previous"}}}),
		set:     parsed(notation.Enum[summaryv1.Gaps], func(q *Question, gaps summaryv1.Gaps) { q.Series.Gaps = gaps }),
	},
	{
		Name: "counter", Of: Series, Form: Switch,
		Usage: "report the steps of the last value, read as a counter that may be reset",
		set:   parsed(boolean, func(q *Question, yes bool) { q.Series.Counter = yes }),
	},
	{
		Name: "counter-max", Of: Series, Control: counterMaxControl,
		Usage: "read a counter's fall as a wrap-around at `N`, such as 4294967296, and not as a reset",
		set:   parsed(number, func(q *Question, x float64) { q.Series.CounterMax = &x }),
	},

	{
		Name: "sort", Of: Query | Series, Words: metricWords, Control: sortControl,
		Usage: "order the groups by `METRIC` over the whole range, largest first; with --versus, change:METRIC is its change",
		set:   parsed(sortMetric, func(q *Question, name string) { q.Query.Sort, q.Series.Sort = name, name }),
	},
	{
		Name: "ascending", Of: Query | Series, Form: Switch,
		Usage:   "put the smallest group first",
		Control: ifLabelled(Control{Group: GroupBy, Label: "smallest first"}),
		set:     parsed(boolean, func(q *Question, yes bool) { q.Query.Ascending, q.Series.Ascending = yes, yes }),
	},
	{
		Name: "limit", Of: Query | Series,
		Usage:   "keep only the first `N` groups (with no --sort, by count)",
		Control: ifLabelled(Control{Group: GroupBy, Label: "Limit", Placeholder: "all"}),
		set:     parsed(positive, func(q *Question, n uint32) { q.Query.Limit, q.Series.Limit = n, n }),
	},
	{
		Name: "others", Of: Query | Series, Form: Switch,
		Usage:   "add the groups past --limit, merged, as one labelled (other)",
		Control: ifLabelled(Control{Group: GroupBy, Label: "add the others"}),
		set:     parsed(boolean, func(q *Question, yes bool) { q.Query.Others, q.Series.Others = yes, yes }),
	},

	{
		Name: "search", Of: Labels,
		Usage:   "list only the values that contain `TEXT`, in any case",
		Control: always(Control{Label: "Search"}),
		set:     parsed(verbatim, func(q *Question, text string) { q.Labels.Search = text }),
	},
	{
		Name: "limit", Of: Labels,
		Usage:   "list the `N` heaviest values (default 100)",
		Control: always(Control{Label: "Limit", Placeholder: "100"}),
		set:     parsed(positive, func(q *Question, n uint32) { q.Labels.Limit = n }),
	},

	{
		Name: "window", Of: Rule, Control: ruleControl("Window"),
		Usage: "the length `D` of a window, such as 1h",
		set:   parsed(duration, func(q *Question, d *durationpb.Duration) { q.Outliers.Rule.Window = d }),
	},
	{
		Name: "slide", Of: Rule, Control: onlyInURL,
		Usage: "the time `D` between the starts of windows (default: the window)",
		set:   parsed(duration, func(q *Question, d *durationpb.Duration) { q.Outliers.Rule.Slide = d }),
	},
	{
		Name: "measure", Of: Rule, Control: ruleControl("Measure", measures...), Words: measures,
		Usage: "the `NAME` of what is judged: count, sum or mean (default: mean if there are values, else count)",
		set:   parsed(notation.Enum[summaryv1.Measure], func(q *Question, m summaryv1.Measure) { q.Outliers.Rule.Measure = m }),
	},
	{
		Name: "baseline", Of: Rule, Control: ruleControl("Baseline", baselines...), Words: baselines, set: parsed(baseline, setBaseline),
		Usage: "the baseline's `NAME`: " + baselineChoices + " (default overall)",
	},
	{
		Name: "ratio", Of: Rule, Control: ruleControl("Ratio"),
		Usage: "the measure must differ by more than the factor `X` (default 3)",
		set:   parsed(number, func(q *Question, x float64) { q.Outliers.Rule.Ratio = &x }),
	},
	{
		Name: "direction", Of: Rule, Control: ruleControl("Direction", directions...), Words: directions,
		Usage: "the direction's `NAME`: up, down or both (default up)",
		set:   parsed(notation.Enum[summaryv1.Direction], func(q *Question, d summaryv1.Direction) { q.Outliers.Rule.Direction = d }),
	},
	{
		Name: "min-count", Of: Rule, Control: onlyInURL,
		Usage: "a window needs `N` rows; 0 judges empty ones too (default 1)",
		set:   parsed(whole, func(q *Question, n uint32) { q.Outliers.Rule.MinCount = &n }),
	},
	{
		Name: "floor", Of: Rule, Control: onlyInURL,
		Usage: "for a rise, a baseline under `X` is treated as X (default: 1 for count)",
		set:   parsed(number, func(q *Question, x float64) { q.Outliers.Rule.Floor = &x }),
	},
	{
		Name: "lateness", Of: Windows, Control: onlyInURL,
		Usage: "with --last, a bucket counts for a fall once it has been over for `D` (default: one bucket)",
		set:   parsed(durationOrZero, func(q *Question, d *durationpb.Duration) { q.Outliers.Lateness = d }),
	},
	{
		Name: "overlap", Of: Windows, Form: Switch, Control: onlyInURL,
		Usage: "pick the windows that overlap --from to --to, not those that start there",
		set:   parsed(boolean, func(q *Question, yes bool) { q.Outliers.Overlap = yes }),
	},

	{
		Name: "where", Of: Cells, Form: Repeated, set: addFilter,
		Usage:   "keep only rows with `LABEL=VALUE` (repeatable; one label twice means either)",
		Control: always(Control{Group: Only, EachLabel: true, Placeholder: "any"}),
	},
	{
		Name: "match", Of: Cells, Form: Repeated, set: parsed(notation.Matchers, addMatchers), Control: matchControl,
		Usage: "keep only rows whose labels pass `MATCHERS`, " + matchExample,
	},
	{
		Name: "by", Of: Groups, Form: List,
		Usage:   "give an answer for each value of `LABEL` (repeatable)",
		Control: always(Control{Group: GroupBy, EachLabel: true}),
		set:     parsed(verbatim, func(q *Question, label string) { q.Selection.By = append(q.Selection.By, label) }),
	},
	{
		Name: "from", Of: Cells, Control: boundControl("From", "first"),
		Usage: "start at the time `T` (RFC 3339, a date or time in --zone, now, -2h, or Unix time) or, with bins, that number",
		set:   setFrom,
	},
	{
		Name: "to", Of: Cells, Control: boundControl("To", "last"),
		Usage: "stop before the time or number `T`",
		set:   setTo,
	},
	{
		Name: "last", Of: Cells, Control: lastControl,
		Usage: "cover the time `D` up to now, such as 15m or 7d",
		set:   parsed(duration, func(q *Question, d *durationpb.Duration) { q.Selection.Last = d }),
	},
	{
		Name: "zone", Of: Cells, Control: zoneControl, set: setZone,
		Usage: zoneUsage,
	},
	{
		// summaryctl has the opposite default, and its own --local.
		Name: "cluster", Of: Nodes, Form: Switch,
		Control: always(Control{Group: Peers, Label: "this node only", Negated: true}),
		set:     parsed(boolean, func(q *Question, yes bool) { q.Selection.Cluster = yes }),
	},
	{
		Name: "allow-partial", Of: Nodes, Form: Switch, Usage: AllowPartialUsage,
		Control: always(Control{Group: Peers, Label: "allow partial"}),
		set:     parsed(boolean, func(q *Question, yes bool) { q.Selection.AllowPartial = yes }),
	},

	{
		Name: "where", Of: Erase, Form: Repeated, set: addFilter,
		Usage: "erase the rows with `LABEL=VALUE` (repeatable; one label twice means either)",
	},
	{
		Name: "match", Of: Erase, Form: Repeated, set: parsed(notation.Matchers, addMatchers),
		Usage: "erase the rows whose labels pass `MATCHERS`, " + matchExample,
	},
	{
		Name: "from", Of: Erase, set: setFrom,
		Usage: "erase from the time `T` (RFC 3339, a date or time in --zone, now, -2h, or Unix time) or, with bins, that number",
	},
	{
		Name: "to", Of: Erase, set: setTo,
		Usage: "stop before the time or number `T`",
	},
	{Name: "zone", Of: Erase, set: setZone, Usage: zoneUsage},
}

// AllowPartialUsage is the help of --allow-partial, which merge has too.
const AllowPartialUsage = "leave out the peers or partitions that do not answer, with a warning, instead of failing"
