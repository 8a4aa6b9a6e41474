package dashboard

import (
	"strings"

	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/notation"
)

// labelled is a result, a series or an episode: something of one group.
type labelled interface{ GetLabels() map[string]string }

// groupKey tells a group from the others of its reply.
func groupKey(by []string, group labelled) string {
	values := make([]string, len(by))
	for i, name := range by {
		values[i] = filterText(group.GetLabels()[name])
	}
	return strings.Join(values, "\n")
}

// onlyGroups returns a copy of a selection that keeps only the label values that these groups have.
func onlyGroups[G labelled](selection *summaryv1.Selection, groups []G) *summaryv1.Selection {
	narrow := proto.CloneOf(selection)
	for _, name := range selection.GetBy() {
		filter := &summaryv1.LabelFilter{Name: name}
		for _, group := range groups {
			filter.Values = append(filter.Values, group.GetLabels()[name])
		}
		narrow.Where = append(narrow.Where, filter)
	}
	return narrow
}

// narrowed returns an address that keeps only one group. The group that merges the others has no filter.
func (p *summaryPage) narrowed(a address, labels map[string]string) address {
	for name, value := range labels {
		if !p.isOther(value) {
			a = a.with(wherePrefix+name, filterText(value))
		}
	}
	return a
}

func (p *summaryPage) isOther(value string) bool {
	return value == notation.Other && p.address.get("others") != ""
}

// labelColumns have a group's values. Each links to the target, with only that value kept.
func labelColumns[R labelled](p *summaryPage, by []string, target address) (columns []column[R]) {
	for _, name := range by {
		c := col(name, func(row R) cell { return text(row.GetLabels()[name]) }).keyed("label:" + name)
		columns = append(columns, c.linked(func(row R) string {
			value := row.GetLabels()[name]
			if p.isOther(value) {
				return ""
			}
			return target.with(wherePrefix+name, filterText(value)).link()
		}))
	}
	return columns
}
