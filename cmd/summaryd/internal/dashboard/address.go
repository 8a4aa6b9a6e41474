package dashboard

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
	"github.com/summaryd/summaryd/internal/question"
)

// address is the parameters of a page's URL. Its methods return changed copies.
type address url.Values

// newAddress trims the values, drops the blank ones, and rewrites where=LABEL=VALUE as the form has it.
func newAddress(given url.Values) address {
	a := address{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		for _, value := range given[name] {
			value = strings.TrimSpace(value)
			if label, wanted, _ := strings.Cut(value, "="); name == "where" && label != "" && label != value {
				name := wherePrefix + strings.TrimSpace(label)
				a[name] = append(a[name], filterText(strings.TrimSpace(wanted)))
			} else if value != "" {
				a[name] = append(a[name], value)
			}
		}
	}
	return a
}

func (a address) get(name string) string { return url.Values(a).Get(name) }

// with takes names and values in turn. An empty value removes its parameter.
func (a address) with(changes ...string) address {
	changed := maps.Clone(a)
	for change := range slices.Chunk(changes, 2) {
		changed[change[0]] = []string{change[1]}
		if change[1] == "" {
			delete(changed, change[0])
		}
	}
	return changed
}

// only keeps the parameters that pass a test, which sees their names up to any dot.
func (a address) only(keep func(name string) bool) address {
	kept := maps.Clone(a)
	maps.DeleteFunc(kept, func(param string, _ []string) bool {
		name, _, _ := strings.Cut(param, ".")
		return !keep(name)
	})
	return kept
}

func (a address) without(names ...string) address {
	return a.only(func(name string) bool { return !slices.Contains(names, name) })
}

// shared keeps the options of a scope, and what else one view hands on to the next.
func (a address) shared(scope question.Scope) address {
	return a.only(func(name string) bool { return name == "refresh" || name == "versus" || isOption(scope, name) })
}

func isOption(scope question.Scope, name string) bool {
	return slices.ContainsFunc(question.Options(scope), func(o question.Option) bool { return web.ParamName(o) == name })
}

func (a address) params() *web.Params { return web.NewParams(url.Values(a).Encode()) }

// link returns a URL on the same path. Each table is back on its first page.
func (a address) link() string { return a.without("page").query() }

func (a address) query() string { return "?" + url.Values(a).Encode() }

// at returns a URL on another path.
func (a address) at(path string) string { return path + strings.TrimSuffix(a.link(), "?") }

// shortcut is a link that changes a part of the question.
type shortcut struct {
	Name, Link string
	Current    bool
}
