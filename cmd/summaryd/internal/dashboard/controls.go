package dashboard

import (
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
}

// controls returns the form for the options of a scope, filled in from the URL.
func (p *summaryPage) controls(scope question.Scope) []controlGroup {
	groups := []controlGroup{
		question.Show: {Name: "Show"}, question.GroupBy: {Name: "Group by"}, question.Peers: {Name: "Nodes"},
		question.Only: {Name: "Only"}, question.Range: {Name: "Range"},
	}
	for _, o := range question.Options(scope) {
		if o.Control != nil {
			c := control{Control: o.Control(p.summary.GetSpec()), Name: web.ParamName(o)}
			groups[c.Group].Controls = append(groups[c.Group].Controls, p.fill(c, o.Form)...)
		}
	}
	return slices.DeleteFunc(groups, func(g controlGroup) bool { return len(g.Controls) == 0 })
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
		given, err := strconv.ParseBool(p.values.Get(c.Name)) // The page reports a wrong value.
		c.Tick = true
		c.Value = strconv.FormatBool(!c.Negated)
		c.Checked = err == nil && given != c.Negated
	case c.Menu != nil:
		c.Value = p.values.Get(c.Name)
		// The URL's value is offered too, so that the form keeps it.
		if !slices.ContainsFunc(c.Menu, func(choice question.Choice) bool { return choice.Value == c.Value }) {
			c.Menu = append(slices.Clip(c.Menu), question.Choice{Value: c.Value})
		}
	default:
		c.Value = strings.Join(p.values[c.Name], ",")
	}
	return []control{c}
}

// labelControls has, for each label, a box to tick if the option lists labels, and else a text.
func (p *summaryPage) labelControls(c control, form question.Form) (controls []control) {
	for _, label := range p.summary.GetSpec().GetLabels() {
		c.Label = label
		if form == question.List {
			checked := slices.Contains(p.params.List(c.Name), label)
			controls = append(controls, control{Control: c.Control, Name: c.Name, Value: label, Tick: true, Checked: checked})
		} else {
			controls = append(controls, p.inputs(control{Control: c.Control, Name: c.Name + "." + label})...)
		}
	}
	return controls
}

// inputs has a field for each value of a parameter that may be repeated.
func (p *summaryPage) inputs(c control) []control {
	controls := slices.Repeat([]control{c}, max(1, len(p.values[c.Name])))
	for i, value := range p.values[c.Name] {
		controls[i].Value = value
	}
	return controls
}
