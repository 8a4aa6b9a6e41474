package dashboard

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/summaryd/summaryd/internal/chart"
	"github.com/summaryd/summaryd/internal/notation"
	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/internal/question"
)

// maxVersus is the service's limit.
const maxVersus = 3660 * day

var presets = []time.Duration{15 * time.Minute, time.Hour, 6 * time.Hour, day, 7 * day, 30 * day}

// shortcutGroup is the links that change one part of the question.
type shortcutGroup struct {
	ID, Name string
	Links    []shortcut
}

// Shortcuts steer the page with no typing.
func (p *summaryPage) Shortcuts() []shortcutGroup {
	return slices.DeleteFunc([]shortcutGroup{
		{"filters", "Only", p.filterLinks()},
		{"splits", "Split by", p.splitLinks()},
		{"ranges", "Last", p.rangeLinks()},
		{"moves", "Move", p.moveLinks()},
		{"comparisons", "Versus", p.compareLinks()},
	}, func(g shortcutGroup) bool { return len(g.Links) == 0 })
}

func (p *summaryPage) rangeLinks() (links []shortcut) {
	if p.bucket() == 0 {
		return nil
	}
	unbounded := p.address.unbounded()
	for _, preset := range presets {
		if name := printable.Duration(preset); preset >= p.bucket() {
			links = append(links, shortcut{name, unbounded.with("last", name).link(), p.address.get("last") == name})
		}
	}
	return append(links, shortcut{"all", p.uncompared().unbounded().link(), len(unbounded) == len(p.address)})
}

// moveLinks do for a keyboard what dragging does for a pointer.
func (p *summaryPage) moveLinks() (links []shortcut) {
	length := p.span.To.Sub(p.span.From)
	if length == 0 || length > maxVersus {
		return nil
	}
	offer := func(name string, fromBuckets, toBuckets int) {
		span := chart.Span{From: p.bucketsAfter(p.span.From, fromBuckets), To: p.bucketsAfter(p.span.To, toBuckets)}
		links = append(links, shortcut{Name: name, Link: p.address.during(p.snapped(span), p.zone).link()})
	}
	buckets := p.bucketsIn(p.span)
	half := (buckets + 1) / 2
	offer("earlier", -half, -half)
	offer("later", half, half)
	if quarter := buckets / 4; quarter > 0 {
		offer("zoom in", quarter, -quarter)
	}
	offer("zoom out", -half, half)
	return links
}

func (p *summaryPage) compareLinks() (links []shortcut) {
	if p.span.To.IsZero() || p.View == outliersView {
		return nil
	}
	offer := func(name string, versus time.Duration) {
		if versus%p.bucket() != 0 || versus > maxVersus {
			return
		}
		text := printable.Duration(versus)
		target := p.address.with("versus", text)
		current := p.versus == versus
		switch {
		case current:
			target = p.uncompared()
		case !p.address.hasStart():
			// All of the data has nothing before it, so its end is compared.
			target = target.during(chart.Span{From: p.span.To.Add(-versus), To: p.span.To}, p.zone)
		}
		links = append(links, shortcut{name, target.link(), current})
	}
	if period := p.period(); p.address.hasStart() && period != day && period != 7*day {
		offer("period before", period)
	}
	offer("day before", day)
	offer("week before", 7*day)
	return links
}

// period is the length of the range as it was asked for, which whole buckets may exceed.
func (p *summaryPage) period() time.Duration {
	if last, err := notation.Duration(p.address.get("last")); err == nil {
		return last
	}
	return p.span.To.Sub(p.span.From)
}

// uncompared is the address without versus, and without an order that needs it.
func (p *summaryPage) uncompared() address {
	return p.address.with("versus", "", "sort", strings.TrimPrefix(p.address.get("sort"), changePrefix))
}

func (p *summaryPage) splitLinks() (links []shortcut) {
	by := p.address.params().List("by")
	for _, label := range p.summary.GetSpec().GetLabels() {
		target := p.address.without("order").with("by", label)
		current := slices.Contains(by, label)
		if current {
			target["by"] = slices.DeleteFunc(slices.Clone(by), func(other string) bool { return other == label })
		}
		if len(target["by"]) == 0 {
			target = target.without(rankingParams...)
		}
		links = append(links, shortcut{printable.Escape(label), target.link(), current})
	}
	return links
}

// filterLinks each take a filter away.
func (p *summaryPage) filterLinks() (links []shortcut) {
	for _, name := range slices.Sorted(maps.Keys(p.address)) {
		label, isFilter := strings.CutPrefix(name, wherePrefix)
		if isFilter || name == "match" {
			shown := printable.Escape(label+": "+strings.Join(p.address[name], ", ")) + " ×"
			links = append(links, shortcut{shown, p.address.with(name, "").link(), true})
		}
	}
	return links
}

// Elsewhere returns the URL of a list whose links keep this page's range and filters, if it has any.
func (p *summaryPage) Elsewhere() string {
	kept := p.address.shared(question.Cells | question.Nodes).without("match")
	if p.bucket() == 0 {
		kept = kept.without("from", "to")
	}
	if len(kept.without("refresh", "cluster", "allow_partial", "zone")) == 0 {
		return ""
	}
	return kept.at("/")
}
