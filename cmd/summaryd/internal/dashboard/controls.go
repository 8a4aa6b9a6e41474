package dashboard

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
	"github.com/summaryd/summaryd/internal/question"
)

// controlGroup is the fields of a form that belong together.
type controlGroup struct {
	Name     string
	Controls []control
}

// control is a field of the form: a menu if it has a Menu, a box to tick if it has Tick, else a text.
type control struct {
	question.Control
	Name, Value   string
	Tick, Checked bool
	// Source is the URL of a label's values.
	Source string
}

// rankingParams order and cut the groups, so they mean nothing without any.
var rankingParams = []string{"sort", "ascending", "limit", "others"}

// Controls returns the form for the options of the view, filled in from the URL.
func (p *summaryPage) Controls() []controlGroup {
	groups := []controlGroup{
		question.Show: {Name: "Show"}, question.GroupBy: {Name: "Group by"}, question.Only: {Name: "Only"},
		question.Range: {Name: "Range"}, question.Peers: {Name: "Nodes"},
	}
	for _, o := range p.options() {
		c := control{Control: o.Control(p.summary.GetSpec()), Name: web.ParamName(o)}
		if p.isUseful(c) {
			groups[c.Group].Controls = append(groups[c.Group].Controls, p.fill(c, o.Form)...)
		}
	}
	return slices.DeleteFunc(groups, func(g controlGroup) bool { return len(g.Controls) == 0 })
}

// options returns those that the view's URL takes, the selection's first.
func (p *summaryPage) options() []question.Option {
	options := append(question.Options(question.Selection), question.Options(scopes[p.View]&^question.Selection)...)
	if p.View == seriesView {
		options = append(options, slices.DeleteFunc(question.Options(question.Query), func(o question.Option) bool { return o.Name != "versus" })...)
	}
	return slices.DeleteFunc(options, func(o question.Option) bool { return o.Control == nil })
}

// isUseful is false for a blank control that could change nothing.
func (p *summaryPage) isUseful(c control) bool {
	switch {
	case p.address.get(c.Name) != "":
		return true
	case c.Group == question.Peers:
		return p.known != 1
	default:
		return !slices.Contains(rankingParams, c.Name) || p.address.get("by") != ""
	}
}

// Hidden returns the parameters that the form keeps, though it has no field for them.
func (p *summaryPage) Hidden() []control {
	kept := slices.Clone(displayParams)
	for _, o := range p.options() {
		if c := o.Control(p.summary.GetSpec()); o.Of&question.Outliers != 0 && c.Label == "" {
			kept = append(kept, web.ParamName(o))
		}
	}
	// An order of the groups would override the field Sort by.
	return hiddenControls(p.address.only(func(name string) bool { return slices.Contains(kept, name) }).without("page").with("order."+groupsID, ""))
}

func hiddenControls(a address) (controls []control) {
	for _, name := range slices.Sorted(maps.Keys(a)) {
		for _, value := range a[name] {
			controls = append(controls, control{Name: name, Value: value})
		}
	}
	return controls
}

// fill returns the fields of one option.
func (p *summaryPage) fill(c control, form question.Form) []control {
	switch {
	case c.EachLabel:
		return p.labelControls(c, form)
	case c.Label == "":
		return nil
	case form == question.Repeated:
		return p.inputs(c)
	case form == question.Switch:
		given, err := strconv.ParseBool(p.address.get(c.Name)) // The page reports a wrong value.
		c.Tick = true
		c.Value = strconv.FormatBool(!c.Negated)
		c.Checked = err == nil && given != c.Negated
	case c.Menu != nil:
		c.Value = p.address.get(c.Name)
		// The URL's value is offered too, so that the form keeps it.
		if !slices.ContainsFunc(c.Menu, func(choice question.Choice) bool { return choice.Value == c.Value }) {
			c.Menu = append(slices.Clip(c.Menu), question.Choice{Value: c.Value})
		}
	default:
		c.Value = strings.Join(p.address[c.Name], ",")
	}
	return []control{c}
}

// labelControls has, for each label, a box to tick if the option lists labels, and else a text.
func (p *summaryPage) labelControls(c control, form question.Form) (controls []control) {
	for _, label := range p.summary.GetSpec().GetLabels() {
		c.Label = label
		if form == question.List {
			checked := slices.Contains(p.address.params().List(c.Name), label)
			controls = append(controls, control{Control: c.Control, Name: c.Name, Value: label, Tick: true, Checked: checked})
		} else {
			controls = append(controls, p.inputs(control{Control: c.Control, Name: wherePrefix + label, Source: p.suggestionsLink(label)})...)
		}
	}
	return controls
}

// inputs has a field for each value of a parameter that may be repeated.
func (p *summaryPage) inputs(c control) []control {
	controls := slices.Repeat([]control{c}, max(1, len(p.address[c.Name])))
	for i, value := range p.address[c.Name] {
		controls[i].Value = value
	}
	return controls
}
