package web

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/notation"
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
	values, err := url.ParseQuery(query)
	p := &Params{values: values, read: map[string]bool{}}
	p.Check("the URL's query", err)
	if text, _ := url.QueryUnescape(query); !utf8.ValidString(text) { // ParseQuery has found a bad escape.
		p.failf("the URL's query is not UTF-8")
	}
	return p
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

// Parse returns a parameter's value, or the zero value if it is not given.
func Parse[T any](p *Params, name string, parse func(string) (T, error)) (value T) {
	if text := p.Text(name); text != "" {
		var err error
		if value, err = parse(text); err != nil {
			p.failf("%s %.220q: %v", name, text, err)
		}
	}
	return value
}

// Bool reads true or false.
func (p *Params) Bool(name string) bool {
	text := p.Text(name)
	yes, err := strconv.ParseBool(text)
	if text != "" && err != nil {
		p.failf("%s %.220q: use true or false", name, text)
	}
	return yes
}

// Whole reads a whole number. It is nil if the parameter is not given.
func (p *Params) Whole(name string) *uint32 {
	text := p.Text(name)
	if text == "" {
		return nil
	}
	n, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		p.failf("%s %.220q: use a whole number, such as 2", name, text)
	}
	return new(uint32(n))
}

// Zone reads the zone of times that have no offset.
func (p *Params) Zone() *time.Location {
	name := p.Text("zone")
	zone, err := time.LoadLocation(name)
	if err != nil {
		p.failf("zone %.220q is not a known zone; give a name such as Europe/Berlin, or UTC", name)
		return time.UTC
	}
	return zone
}

// Selection reads the parameters that pick and group cells.
func (p *Params) Selection() *summaryv1.Selection {
	where, err := notation.Filters(p.All("where"))
	p.Check("where", err)
	from, to, zone := Parse(p, "from", notation.ParseBound), Parse(p, "to", notation.ParseBound), p.Zone()
	selection := &summaryv1.Selection{
		Where: where, By: p.List("by"), From: from.In(zone), To: to.In(zone), FromBin: from.Bin, ToBin: to.Bin,
		Cluster: p.Bool("cluster"), AllowPartial: p.Bool("allow_partial"),
	}
	if last := Parse(p, "last", notation.Duration); last > 0 {
		selection.Last = durationpb.New(last)
	}
	return selection
}

// Query reads a query of the named summary.
func (p *Params) Query(name string) *summaryv1.QueryRequest {
	quantiles, err := notation.Quantiles(p.List("quantiles"))
	p.Check("quantiles", err)
	return &summaryv1.QueryRequest{Name: name, Selection: p.Selection(), Quantiles: quantiles, Top: p.Whole("top"), CountOf: p.All("count_of")}
}
