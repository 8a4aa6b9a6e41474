package feed

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/internal/rows"
	"github.com/summaryd/summaryd/internal/specflag"
)

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,199}$`)

// ReadFile returns the feeds of a file, in order. An error names its line.
func ReadFile(path string) ([]*Feed, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}

func parse(file string, text []byte) (feeds []*Feed, _ error) {
	document, err := root(file, text)
	if err != nil {
		return nil, err
	}
	top, err := document.entries()
	if err != nil {
		return nil, err
	}
	list, found := take(&top, "feeds")
	switch {
	case len(top) > 0:
		return nil, top[0].errorf("unknown key %q; the file has only feeds", top[0].key)
	case !found:
		return nil, document.errorf("the file needs the key feeds")
	}
	entries, err := list.entries()
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		f, err := parseFeed(e)
		if err != nil {
			return nil, err
		}
		feeds = append(feeds, f)
	}
	return feeds, checkSpansCountOnce(feeds)
}

// checkSpansCountOnce refuses a summary in two feeds of spans, since each of those gets every span.
func checkSpansCountOnce(feeds []*Feed) error {
	filledBy := map[string]string{}
	for _, f := range feeds {
		if f.Source != Spans {
			continue
		}
		for _, s := range f.Summaries {
			if other := filledBy[s.Name]; other != "" {
				return s.Blame(fmt.Errorf("feed %s gives it every span already; use another name", other))
			}
			filledBy[s.Name] = f.Name
		}
	}
	return nil
}

// keys is what a feed or a summary has been told. A summary starts with its feed's.
type keys struct {
	options rows.Options
	spec    []entry
}

func parseFeed(e entry) (*Feed, error) {
	if !validName.MatchString(e.key) {
		return nil, e.errorf("%.220q is no name for a feed: that is up to 200 of A-Z a-z 0-9 _ . -, starting with a letter or digit", e.key)
	}
	entries, err := e.entries()
	if err != nil {
		return nil, err
	}
	f := &Feed{Name: e.key}
	source, hasSource := take(&entries, "source")
	dedupe, hasDedupe := take(&entries, "dedupe")
	list, hasSummaries := take(&entries, "summaries")
	shared := keys{options: rows.Options{SkipBad: true, NoGuessing: true}}
	if hasSource {
		err = source.each(false, f.setSource)
	}
	if f.Source == Spans {
		f.ByBody, shared.options.Format, shared.options.Time = true, rows.JSONLines, spanTime
	}
	if hasDedupe {
		err = cmp.Or(err, dedupe.each(false, f.setDedupe))
	}
	switch err = cmp.Or(err, shared.add(entries, f.Source, false)); {
	case err != nil:
		return nil, err
	case !hasSource:
		return nil, e.errorf("feed %s needs a source: %s or %s", f.Name, HTTP, Spans)
	case !hasDedupe && f.Source == HTTP:
		return nil, e.errorf("feed %s needs dedupe, for senders with no Idempotency-Key: body if an equal body is a retry, or none", f.Name)
	case !hasSummaries:
		return nil, e.errorf("feed %s needs summaries", f.Name)
	}
	return f, f.parseSummaries(list, shared)
}

func (f *Feed) setSource(text string) error {
	f.Source = Source(text)
	if f.Source != HTTP && f.Source != Spans {
		return fmt.Errorf("the sources are %s and %s", HTTP, Spans)
	}
	return nil
}

func (f *Feed) setDedupe(text string) error {
	f.ByBody = text == "body"
	switch {
	case !f.ByBody && f.Source == Spans:
		return errors.New("spans have ids, so an equal body is always a retry")
	case !f.ByBody && text != "none":
		return errors.New("give body or none")
	}
	return nil
}

func (f *Feed) parseSummaries(list entry, shared keys) error {
	entries, err := list.entries()
	if err == nil && len(entries) == 0 {
		return list.errorf("feed %s needs one summary at least", f.Name)
	}
	for _, e := range entries {
		s, err := parseSummary(e, f.Source, shared)
		if err != nil {
			return err
		}
		f.Summaries = append(f.Summaries, s)
	}
	return err
}

// add takes in the keys of a feed, or of one summary.
func (k *keys) add(entries []entry, source Source, ofSummary bool) error {
	table, specFlags := rows.OptionTable(), specflag.New().All
	for _, e := range entries {
		var err error
		switch at := slices.IndexFunc(table, func(o rows.Option) bool { return o.Name == e.key }); {
		case e.key == "label":
			err = e.errorf("the key for labels is labels")
		case e.key == "skip-bad":
			err = e.errorf("a feed always skips bad rows, and counts them; leave out skip-bad")
		case e.key == "kind" || e.key == "labels" || specFlags.Lookup(e.key) != nil:
			k.spec = slices.Clone(k.spec)
			take(&k.spec, e.key)
			k.spec = append(k.spec, e)
		case at < 0:
			err = e.errorf("unknown key %q; the keys are the flags of summaryctl update that read rows or make a spec", e.key)
		case table[at].Shared && source == Spans:
			err = e.errorf("spans are not text, so they take no %s", e.key)
		case table[at].Shared && ofSummary:
			err = e.errorf("%s holds for all the summaries of a feed; move it up, beside source", e.key)
		default:
			err = e.each(table[at].Repeats, func(text string) error { return table[at].Set(&k.options, text) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func parseSummary(e entry, source Source, k keys) (*Summary, error) {
	entries, err := e.entries()
	if err = cmp.Or(err, k.add(entries, source, true)); err != nil {
		return nil, err
	}
	s := &Summary{Name: e.key, Place: e.place()}
	if s.Spec, err = s.buildSpec(k.spec); err != nil {
		return nil, err
	}
	if s.Plan, err = rows.NewPlan(s.Spec, k.options); err != nil {
		return nil, s.Blame(err)
	}
	// An alter may add a retention at any time, and one row ahead of the clock would then fail its whole request.
	s.Plan.Expires = s.Spec.GetBucket() != nil || kinds.Of(s.Spec).Has(kinds.Judges)
	if source == Spans {
		err = checkSpanFields(s)
	} else if s.Plan.Format != "" || s.Plan.LogFormat != nil || s.Plan.Pattern != nil {
		err = s.CheckColumns()
	}
	if err != nil {
		return nil, s.Blame(err)
	}
	return s, nil
}

func (s *Summary) buildSpec(entries []entry) (*summaryv1.Spec, error) {
	flags, kind := specflag.New(), ""
	for _, e := range entries {
		name := e.key
		if name == "labels" {
			name = "label"
		}
		err := e.each(name == "label" || name == "rollup", func(text string) error {
			if name == "kind" {
				kind = text
				return checkKind(kind)
			}
			flag := flags.All.Lookup(name)
			flag.Changed = true
			return flag.Value.Set(text)
		})
		if err != nil {
			return nil, err
		}
	}
	if kind == "" {
		return nil, s.Blame(fmt.Errorf("it needs a kind: %s", strings.Join(kinds.Names(), ", ")))
	}
	spec, err := flags.Build(kind)
	if err != nil {
		return nil, s.Blame(errors.New(strings.ReplaceAll(err.Error(), "--", "")))
	}
	return spec, nil
}

func checkKind(name string) error {
	if kinds.Named(name) == nil {
		return fmt.Errorf("the kinds are %s", strings.Join(kinds.Names(), ", "))
	}
	return nil
}
