package promapi

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const (
	// afterAllNames sorts after every character of a summary's name.
	afterAllNames = "~"
	// Most prefixes have few names, and each summary on a page has to be described.
	firstPageSize, pageSize = 8, 1000
	// summaryBytes is about the memory of a listed summary, beside its texts.
	summaryBytes = 1 << 10
	familyBytes  = 32
)

// family is the series of one name: a form of a summary.
type family struct {
	*summary
	*form
}

func (f family) name() string { return f.base + f.suffix }

// selection is what a selector's matchers pick.
type selection struct {
	families []family
	// problems are why summaries that it may mean cannot be read.
	problems []error
}

// find returns the families, of some forms, whose names pass a selector.
func (c *call) find(ctx context.Context, matchers []*labels.Matcher, of []*form) (found selection, err error) {
	candidates, err := c.list(ctx, prefixOf(matchers))
	if err != nil {
		return found, err
	}
	owners := map[string]*summary{}
	for _, s := range candidates {
		for _, form := range of {
			f := family{s, form}
			switch other := owners[f.name()]; {
			case !nameMatches(f.name(), matchers):
			case s.GetSpec() == nil:
				found.problems = append(found.problems, cannotExecute("summary %s cannot be read: %s", s.GetName(), cmp.Or(s.GetConflict(), s.GetDamage())))
			case !s.has(form):
			case other != nil:
				found.problems = append(found.problems, cannotExecute("the summaries %s and %s both have the name %s here; merge one into a summary of another name, and delete it",
					other.GetName(), s.GetName(), f.name()))
			default:
				owners[f.name()] = s
				found.families = append(found.families, f)
			}
		}
	}
	return found, cmp.Or(ctx.Err(), c.reader.Reserve(familyBytes*len(found.families)))
}

// exactName returns the name that a selector asks for, or "" if it may match several.
func exactName(matchers []*labels.Matcher) string {
	for _, m := range matchers {
		if m.Name == model.MetricNameLabel && m.Type == labels.MatchEqual {
			return m.Value
		}
	}
	return ""
}

// prefixOf returns how the names of the summaries that a selector may mean begin. An underscore may stand for
// any character, or start a suffix.
func prefixOf(matchers []*labels.Matcher) string {
	prefix, _, _ := strings.Cut(exactName(matchers), "_")
	return model.EscapeName(prefix, model.UnderscoreEscaping)
}

func nameMatches(name string, matchers []*labels.Matcher) bool {
	return !slices.ContainsFunc(matchers, func(m *labels.Matcher) bool { return m.Name == model.MetricNameLabel && !m.Matches(name) })
}

// list returns the summaries whose names start with a prefix.
func (c *call) list(ctx context.Context, prefix string) ([]*summary, error) {
	if summaries, known := c.listed[prefix]; known {
		return summaries, nil
	}
	request := &summaryv1.ListSummariesRequest{PageSize: pageSize, Cluster: c.cluster}
	if last := len(prefix) - 1; last >= 0 {
		request.PageSize = firstPageSize
		request.PageToken = prefix[:last] + string(rune(prefix[last]-1)) + afterAllNames
	}
	var summaries []*summary
	for more := true; more; {
		page, err := c.client.ListSummaries(ctx, request)
		if err != nil {
			return nil, err
		}
		if err := c.reader.Reserve(summaryBytes*len(page.GetSummaries()) + proto.Size(page)); err != nil {
			return nil, err
		}
		for _, listed := range page.GetSummaries() {
			if strings.HasPrefix(listed.GetName(), prefix) {
				summaries = append(summaries, newSummary(listed))
			}
		}
		c.unlisted = slices.Compact(slices.Sorted(slices.Values(append(c.unlisted, page.GetUnreachable()...))))
		request.PageSize, request.PageToken = min(4*request.GetPageSize(), pageSize), page.GetNextPageToken()
		more = request.GetPageToken() != "" && strings.HasPrefix(request.GetPageToken(), prefix)
	}
	c.listed[prefix] = summaries
	return summaries, nil
}
