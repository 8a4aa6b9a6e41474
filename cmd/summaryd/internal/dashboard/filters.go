package dashboard

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/notation"
	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/internal/question"
)

const (
	// wherePrefix starts the parameter of a label's filter, since a form cannot join a name to a value.
	wherePrefix    = "where."
	maxSuggestions = 50
	// suggestTimeout also bounds the wait for a peer that hangs.
	suggestTimeout = 5 * time.Second
)

// notPlain finds a filter that starts with a matcher's operator, or with a quote.
var notPlain = regexp.MustCompile(`^(?:=|!=|!~|")`)

// filterText returns what to put in a label's field to keep just this value.
func filterText(value string) string {
	if value == "" || notPlain.MatchString(value) || value != notation.Text(printable.Escape(value)) {
		return strconv.Quote(value)
	}
	return value
}

// parseFilter reads a label's field: a plain value, one in quotes, or a matcher less its name.
func parseFilter(label, text string) (*summaryv1.LabelMatcher, error) {
	if !notPlain.MatchString(text) {
		return &summaryv1.LabelMatcher{Name: label, Type: summaryv1.MatchType_MATCH_TYPE_EQUAL, Value: notation.Text(text)}, nil
	}
	name := strconv.Quote(label)
	if strings.HasPrefix(text, `"`) {
		name += "="
	}
	matchers, err := notation.Matchers(name + text)
	if err != nil || len(matchers) != 1 {
		return nil, status.Errorf(codes.InvalidArgument,
			`the filter of %.220q, %.220q: use a value, one in quotes such as "" or "a\nb", or one matcher such as !=200 or =~"/api/.*"`, label, text)
	}
	return matchers[0], nil
}

// ask reads the question in an address, which must have no other parameter.
func (v *visit) ask(a address, scope question.Scope) (*question.Question, error) {
	asked := wholeDay(a).without(displayParams...).with("cluster", strconv.FormatBool(v.cluster))
	maps.DeleteFunc(asked, func(name string, _ []string) bool { return strings.HasPrefix(name, wherePrefix) })
	params := asked.params()
	q := params.Question(v.name(), scope)
	if err := params.Err(); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(a)) {
		if label, isFilter := strings.CutPrefix(name, wherePrefix); isFilter {
			if err := addFilters(q.Selection, label, a[name]); err != nil {
				return nil, err
			}
		}
	}
	return q, nil
}

// addFilters keeps the rows that have any of the values, and pass all of the matchers.
func addFilters(selection *summaryv1.Selection, label string, texts []string) error {
	either := &summaryv1.LabelFilter{Name: label}
	for _, text := range texts {
		matcher, err := parseFilter(label, text)
		if err != nil {
			return err
		}
		if matcher.GetType() == summaryv1.MatchType_MATCH_TYPE_EQUAL {
			either.Values = append(either.Values, matcher.GetValue())
		} else {
			selection.Match = append(selection.Match, matcher)
		}
	}
	if len(either.Values) > 0 {
		selection.Where = append(selection.Where, either)
	}
	return nil
}

// suggestion is a line of the list under a label's field.
type suggestion struct {
	Value string `json:"value"`
	Label string `json:"label"`
}

// suggestionsLink returns where the script finds a label's values, within the range and the other filters.
func (p *summaryPage) suggestionsLink(label string) string {
	within := widenRange(p.address.shared(question.Cells|question.Nodes).without("refresh", "versus"), p.bucket())
	return within.with(wherePrefix+label, "", "label", label, "allow_partial", "true").at("/summaries/" + p.Name + "/values")
}

// suggest serves the heaviest values of a label that contain a text.
func (d *dashboard) suggest(w http.ResponseWriter, r *http.Request) {
	found, err := d.suggestions(r)
	if err != nil {
		web.Refuse(w, "text/plain; charset=utf-8", err)
		_, _ = w.Write([]byte(status.Convert(err).Message())) // The client has gone.
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(found) // The client has gone.
}

func (d *dashboard) suggestions(r *http.Request) ([]suggestion, error) {
	ctx, cancel := web.CallContext(r, suggestTimeout)
	defer cancel()
	v, err := newVisit(r, d.conn)
	if err = cmp.Or(err, v.mistake); err != nil {
		return nil, err
	}
	q, err := v.ask(v.address.without("label"), question.Cells|question.Nodes|question.Labels)
	if err != nil {
		return nil, err
	}
	q.Labels.Label, q.Labels.Limit = v.address.get("label"), maxSuggestions
	reply, err := v.summaries.ListLabelValues(ctx, q.Labels)
	found := []suggestion{}
	for _, value := range reply.GetValues() {
		found = append(found, suggestion{filterText(value.GetValue()), "count " + printable.Count(value.GetCount())})
	}
	return found, err
}
