package web

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/internal/question"
)

// Name returns the summary that a request's path names, as text that protobuf can carry.
func Name(r *http.Request) string { return strings.ToValidUTF8(r.PathValue("name"), "?") }

// Params reads the parameters of a URL, which are named after summaryctl's flags. It keeps the first
// mistake for Err. An empty parameter is as none, since that is how a form sends a blank field.
type Params struct {
	values url.Values
	read   map[string]bool
	err    error
}

// NewParams reads an encoded query.
func NewParams(query string) *Params {
	values, err := ParseQuery(query)
	return &Params{values: values, read: map[string]bool{}, err: err}
}

// ParseQuery decodes a query. With an error, it still returns the values that it could read.
func ParseQuery(query string) (url.Values, error) {
	values, err := url.ParseQuery(query)
	if err != nil {
		return values, status.Errorf(codes.InvalidArgument, "the URL's query: %v", err)
	}
	if text, _ := url.QueryUnescape(query); !utf8.ValidString(text) { // The escapes are valid.
		return values, status.Error(codes.InvalidArgument, "the URL's query is not UTF-8")
	}
	return values, nil
}

func (p *Params) failf(format string, args ...any) {
	if p.err == nil {
		p.err = status.Errorf(codes.InvalidArgument, format, args...)
	}
}

// Err returns the first mistake. A parameter that nothing has read is one.
func (p *Params) Err() error {
	for _, name := range slices.Sorted(maps.Keys(p.values)) {
		if !p.read[name] {
			p.failf("there is no parameter %.220q; use %s", name, strings.Join(slices.Sorted(maps.Keys(p.read)), ", "))
		}
	}
	return p.err
}

// All returns each value of a parameter that may be repeated.
func (p *Params) All(name string) []string {
	p.read[name] = true
	return slices.DeleteFunc(slices.Clone(p.values[name]), func(text string) bool { return text == "" })
}

// List is All for values that commas may separate too.
func (p *Params) List(name string) []string {
	return strings.FieldsFunc(strings.Join(p.All(name), ","), func(r rune) bool { return r == ',' })
}

// Text returns the value of a parameter that may be given once.
func (p *Params) Text(name string) string {
	all := p.All(name)
	if len(all) > 1 {
		p.failf("%s is given %d times; give it once", name, len(all))
	}
	return strings.Join(all, "")
}

// Check notes a mistake in a parameter, unless err is nil.
func (p *Params) Check(name string, err error) {
	if err != nil {
		p.failf("%s: %v", name, err)
	}
}

// ParamName returns what a URL calls an option.
func ParamName(option question.Option) string { return strings.ReplaceAll(option.Name, "-", "_") }

// Question reads the options of a scope, about the named summary.
func (p *Params) Question(summary string, scope question.Scope) *question.Question {
	q, err := question.Parse(summary, scope, p.given)
	if err != nil {
		p.failf("%v", err)
	}
	return q
}

func (p *Params) given(option question.Option) (name string, values []string) {
	name = ParamName(option)
	switch {
	case option.Control == nil:
		return name, nil
	case option.Form == question.List:
		return name, p.List(name)
	case option.Form == question.Repeated || p.Text(name) != "":
		return name, p.All(name)
	default:
		return name, nil
	}
}
