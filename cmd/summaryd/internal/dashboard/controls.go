package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// controlGroup is the fields of a form that belong together.
type controlGroup struct {
	Name     string
	Controls []control
}

// control is a field of the form: a menu if it has Options, a box to tick if it has Tick, else a text.
type control struct {
	Name, Label, Value, Placeholder string
	Options                         []option
	Suggestions                     []string
	Tick, Checked                   bool
	// Long is for a text that needs more room.
	Long bool
}

type option struct {
	Value, Label string
	Selected     bool
}

// controls returns the form of the page's view, filled in from the URL.
func (p *summaryPage) controls() []controlGroup {
	groups := []controlGroup{
		{"Show", p.viewControls()}, {"Group by", p.groupControls()},
		{"Nodes", []control{p.flag("cluster", "this node only", false), p.flag("allow_partial", "allow partial", true)}},
		{"Only", p.filterControls()}, {"Range", p.rangeControls()},
	}
	return slices.DeleteFunc(groups, func(g controlGroup) bool { return len(g.Controls) == 0 })
}

func (p *summaryPage) viewControls() []control {
	switch spec := p.summary.GetSpec(); {
	case p.View == seriesView:
		intervals := []string{"hour", "day", "week", "month", "quarter", "year"}
		if spec.GetBucket() == nil {
			intervals = nil
		}
		return []control{
			p.input("metric", "Metric", "auto", metricsOf(spec)...),
			p.input("interval", "Interval", "auto", intervals...),
			p.menu("derivative", "Derivative", option{Label: "none"}, option{Value: "1", Label: "first"}, option{Value: "2", Label: "second"}, option{Value: "counter"}),
			p.input("per", "Per", "point"),
			p.menu("gaps", "Gaps", option{Label: "skip"}, option{Value: "zero"}, option{Value: "interpolate"}, option{Value: "previous"}),
		}
	case p.View == outliersView:
		return []control{p.input("ratio", "Ratio", fmt.Sprint(spec.GetOutlier().GetRatio()))}
	case hasQuantiles(spec):
		return []control{long(p.input("quantiles", "Quantiles", "e.g. 0.5, 0.99"))}
	case hasTopList(spec):
		return append([]control{p.input("top", "Top", "10")}, p.inputs("count_of", "Count of", "an item")...)
	default:
		return nil
	}
}

func (p *summaryPage) rangeControls() []control {
	switch spec := p.summary.GetSpec(); {
	case spec.GetBucket() != nil:
		return []control{
			long(p.input("from", "From", "yyyy-mm-dd hh:mm")), long(p.input("to", "To", "yyyy-mm-dd hh:mm")),
			p.input("last", "Or last", "e.g. 7d", lastSuggestions(spec.GetBucket().AsDuration())...), p.input("zone", "Zone", "UTC"),
		}
	case spec.GetBuckets() != nil:
		return []control{p.input("from", "From bin", "first"), p.input("to", "To bin", "last")}
	default:
		return nil
	}
}

func (p *summaryPage) filterControls() (controls []control) {
	for _, label := range p.summary.GetSpec().GetLabels() {
		controls = append(controls, p.inputs(wherePrefix+label, label, "any")...)
	}
	return controls
}

func (p *summaryPage) groupControls() (controls []control) {
	for _, label := range p.summary.GetSpec().GetLabels() {
		controls = append(controls, control{Name: "by", Label: label, Value: label, Tick: true, Checked: slices.Contains(p.params.List("by"), label)})
	}
	return controls
}

func long(c control) control {
	c.Long = true
	return c
}

func (p *summaryPage) input(name, label, placeholder string, suggestions ...string) control {
	return control{Name: name, Label: label, Value: strings.Join(p.values[name], ","), Placeholder: placeholder, Suggestions: suggestions}
}

// inputs has a field for each value of a parameter that may be repeated.
func (p *summaryPage) inputs(name, label, placeholder string) (controls []control) {
	for i := range max(1, len(p.values[name])) {
		controls = append(controls, control{Name: name, Label: label, Placeholder: placeholder})
		if i < len(p.values[name]) {
			controls[i].Value = p.values[name][i]
		}
	}
	return controls
}

// flag is a box that, when ticked, gives a parameter the value.
func (p *summaryPage) flag(name, label string, value bool) control {
	given, err := strconv.ParseBool(p.values.Get(name)) // The page reports a wrong value.
	return control{Name: name, Label: label, Value: strconv.FormatBool(value), Tick: true, Checked: err == nil && given == value}
}

// menu also offers the URL's value, so that the form keeps it.
func (p *summaryPage) menu(name, label string, options ...option) control {
	value := p.values.Get(name)
	if !slices.ContainsFunc(options, func(o option) bool { return o.Value == value }) {
		options = append(options, option{Value: value})
	}
	for i, o := range options {
		options[i].Label, options[i].Selected = cmp.Or(o.Label, o.Value), o.Value == value
	}
	return control{Name: name, Label: label, Options: options}
}
