package promapi

import (
	"context"
	"maps"
	"runtime"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"google.golang.org/grpc/status"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/version"
	"github.com/summaryd/summaryd/internal/windows"
)

// seriesBytes is about the memory of a series, beside its labels' text and its samples.
const seriesBytes = 256

// engineVersion is the release of Prometheus whose engine this is. Clients choose their calls by it.
const engineVersion = "3.16.0"

func (c *call) buildInfo(context.Context) error {
	// With a field features, Grafana would take the server for Mimir.
	c.reply.WriteVal(map[string]string{
		"version": engineVersion, "revision": version.String(), "branch": "summaryd", "buildUser": "", "buildDate": "", "goVersion": runtime.Version(),
	})
	return nil
}

func (c *call) metadata(ctx context.Context) error {
	var matchers []*labels.Matcher
	if name := c.params.values.Get("metric"); name != "" {
		matchers = append(matchers, labels.MustNewMatcher(labels.MatchEqual, model.MetricNameLabel, name))
	}
	limit := c.params.limit()
	if c.params.err != nil {
		return c.params.err
	}
	families, err := c.discover(ctx, matchers)
	type entry struct {
		Type model.MetricType `json:"type"`
		Help string           `json:"help"`
		Unit string           `json:"unit"`
	}
	entries := map[string][]entry{}
	for _, f := range truncated(c, families, limit) {
		entries[f.name()] = []entry{{Type: f.metricType, Help: f.help + ", in the " + f.kind.Name + " summary " + f.GetName() + "."}}
	}
	c.reply.WriteVal(entries)
	return err
}

func (c *call) labelNames(ctx context.Context) error {
	return c.listTexts(ctx, "", func(f family, _ windows.Group) []string {
		return append(slices.Collect(maps.Values(f.exported)), model.MetricNameLabel)
	})
}

func (c *call) labelValues(ctx context.Context) error {
	return c.listTexts(ctx, c.pathName, func(f family, group windows.Group) []string {
		return []string{f.labelSet(group, model.MetricNameLabel, f.name()).Get(c.pathName)}
	})
}

// listTexts replies with the texts of the selected families, each read by one label or none.
func (c *call) listTexts(ctx context.Context, label string, textsOf func(family, windows.Group) []string) error {
	limit, found := c.params.limit(), map[string]bool{}
	err := c.eachGroup(ctx, func(name string) bool { return name == label }, func(f family, group windows.Group) (bool, error) {
		for _, text := range textsOf(f, group) {
			found[text] = true
		}
		return true, nil
	})
	delete(found, "")
	writeList(c.reply, truncated(c, slices.Sorted(maps.Keys(found)), limit), c.reply.text)
	return err
}

func (c *call) series(ctx context.Context) error {
	c.params.require("match[]")
	limit, found := c.params.limit(), map[string]labels.Labels{}
	err := c.eachGroup(ctx, anyLabel, func(f family, group windows.Group) (bool, error) {
		set := f.labelSet(group, model.MetricNameLabel, f.name())
		found[set.String()] = set
		return len(found) <= limit, c.reader.Reserve(seriesBytes + 2*int(set.ByteSize()))
	})
	writeList(c.reply, truncated(c, slices.SortedFunc(maps.Values(found), labels.Compare), limit), c.reply.labels)
	return err
}

func truncated[T any](c *call, list []T, limit int) []T {
	if len(list) <= limit {
		return list
	}
	c.warn("results truncated due to limit")
	return list[:limit]
}

// discover returns the families that a selector's name picks. One summary that cannot be read must not
// fail a list of all.
func (c *call) discover(ctx context.Context, matchers []*labels.Matcher) ([]family, error) {
	found, err := c.find(ctx, matchers, forms)
	c.warnPartial(c.unlisted)
	for _, problem := range found.problems {
		if exactName(matchers) != "" {
			return nil, problem
		}
		c.warn("%s", status.Convert(problem).Message())
	}
	return found.families, err
}

// eachGroup calls yield with the groups, by some labels, that match[] picks and that have rows from start
// to end, until it returns false.
func (c *call) eachGroup(ctx context.Context, by func(name string) bool, yield func(family, windows.Group) (bool, error)) error {
	span := windows.Window{From: c.params.time("start", minTime), To: c.params.time("end", maxTime) + 1}
	selectors, err := promQL.ParseMetricSelectors(c.params.values["match[]"])
	c.params.check("match[]", err)
	if c.params.err != nil {
		return c.params.err
	}
	if span.Length() <= 0 {
		return badData("end must not be before start")
	}
	if len(selectors) == 0 {
		selectors = [][]*labels.Matcher{nil}
	}
	for _, matchers := range selectors {
		if err := checkText(matchers); err != nil {
			return err
		}
		families, err := c.discover(ctx, matchers)
		if err != nil {
			return err
		}
		var groups []windows.Group
		for i, f := range families {
			if i == 0 || f.summary != families[i-1].summary {
				if groups, err = c.groups(ctx, f.summary, matchers, f.labelsWhere(by), span); err != nil {
					return err
				}
			}
			for _, group := range groups {
				if more, err := yield(f, group); err != nil || !more {
					return err
				}
			}
		}
	}
	return nil
}

// groups finds those of a summary that have rows in some time. With no labels to go by, it reads no cell.
func (c *call) groups(ctx context.Context, s *summary, matchers []*labels.Matcher, by []string, span windows.Window) ([]windows.Group, error) {
	match, possible := s.match(matchers)
	rows := windows.Window{From: s.GetStart().AsTime().UnixMilli(), To: s.GetEnd().AsTime().UnixMilli()}
	span = rows.Intersect(windows.Window{From: floor(span.From, s.bucket()), To: ceil(span.To, s.bucket())})
	switch {
	case !possible || span.Length() <= 0:
		return nil, nil
	case len(match)+len(by) == 0:
		return []windows.Group{{}}, nil
	}
	// As in other lists, a peer that is down is named and left out.
	selection := &summaryv1.Selection{Match: match, By: by, Cluster: c.cluster, AllowPartial: true}
	answer, err := c.reader.Read(ctx, windows.Request{Name: s.GetName(), Selection: selection, Windows: []windows.Window{span}})
	if err != nil {
		return nil, err
	}
	c.warnPartial(answer.Unreachable)
	return answer.Groups, nil
}
