package cli

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/types/known/timestamppb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const allowPartialHelp = "leave out the peers that do not answer, with a warning, instead of failing"

var boundLayouts = []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly}

// selectFlags are the flags that pick and group the cells of a read.
type selectFlags struct {
	all       *pflag.FlagSet
	where, by []string
	from, to  boundFlag
	last      durationFlag
	zone      pflag.Value

	cluster, allowPartial bool
}

// addSelectFlags gives a command the SELECT flags.
func addSelectFlags(command *cobra.Command) *selectFlags {
	f := addLocalSelectFlags(command)
	f.all.BoolVar(&f.cluster, "cluster", false, "cover the rows of the server's peers too")
	f.all.BoolVar(&f.allowPartial, "allow-partial", false, allowPartialHelp)
	command.Flags().AddFlagSet(f.all)
	return f
}

// addLocalSelectFlags is addSelectFlags for a command that can have no peers. A command that reads
// rows adds its INPUT flags first: their --zone then serves the query too.
func addLocalSelectFlags(command *cobra.Command) *selectFlags {
	f := &selectFlags{all: pflag.NewFlagSet("select", pflag.ContinueOnError)}
	f.all.SortFlags = false
	f.all.StringArrayVar(&f.where, "where", nil, "keep only rows with `LABEL=VALUE` (repeatable; one label twice means either)")
	f.all.StringSliceVar(&f.by, "by", nil, "give an answer for each value of `LABEL` (repeatable)")
	f.all.Var(&f.from, "from", "start at this time (RFC 3339, or a date or time in --zone) or, with bins, this number")
	f.all.Var(&f.to, "to", "stop before this time or number")
	f.all.Var(&f.last, "last", "cover this long up to now, such as 15m or 7d")
	if command.Flags().Lookup("zone") == nil {
		f.all.String("zone", "UTC", "take dates, and times with no offset, to be in `ZONE`, such as Europe/Berlin")
	}
	command.Flags().SortFlags = false
	command.Flags().AddFlagSet(f.all)
	f.zone = command.Flags().Lookup("zone").Value
	return f
}

// given returns the names of the SELECT flags on the command line, without their dashes.
func (f *selectFlags) given() []string { return givenFlags(f.all) }

func (f *selectFlags) zoneName() string { return f.zone.String() }

func (f *selectFlags) build() (*summaryv1.Selection, error) {
	if f.all.Changed("last") && (f.all.Changed("from") || f.all.Changed("to")) {
		return nil, usagef("give --last, or --from and --to, but not both")
	}
	if f.allowPartial && !f.cluster {
		return nil, usagef("--allow-partial needs --cluster; without it no peer is asked")
	}
	where, err := labelFilters(f.where)
	if err != nil {
		return nil, err
	}
	zone, err := time.LoadLocation(f.zoneName())
	if err != nil {
		return nil, usagef("--zone %q is not a known zone; give a name such as Europe/Berlin, or UTC", f.zoneName())
	}
	return &summaryv1.Selection{
		Where: where, By: f.by, Last: f.last.value,
		From: f.from.in(zone), To: f.to.in(zone),
		FromBin: f.from.number, ToBin: f.to.number,
		Cluster: f.cluster, AllowPartial: f.allowPartial,
	}, nil
}

// labelFilters makes one filter a label, since two filters on one label would pass nothing.
func labelFilters(conditions []string) ([]*summaryv1.LabelFilter, error) {
	var filters []*summaryv1.LabelFilter
	for _, condition := range conditions {
		name, value, ok := strings.Cut(condition, "=")
		if !ok || name == "" {
			return nil, usagef("--where %q is not LABEL=VALUE, such as status=500", condition)
		}
		i := slices.IndexFunc(filters, func(f *summaryv1.LabelFilter) bool { return f.GetName() == name })
		if i < 0 {
			i, filters = len(filters), append(filters, &summaryv1.LabelFilter{Name: name})
		}
		filters[i].Values = append(filters[i].Values, value)
	}
	return filters, nil
}

// boundFlag is the value of --from or --to: a time, or a number for a summary with bins.
type boundFlag struct {
	text   string
	number *float64
	// Without an offset, time is a reading of the clock in a zone that is not known yet.
	time      *time.Time
	hasOffset bool
}

func (f *boundFlag) Type() string { return "T" }

func (f *boundFlag) String() string { return f.text }

func (f *boundFlag) Set(text string) error {
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		*f = boundFlag{text: text, number: &number}
		return nil
	}
	for _, layout := range boundLayouts {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			*f = boundFlag{text: text, time: &t, hasOffset: strings.Contains(layout, "Z")}
			return nil
		}
	}
	return usagef("use a time such as 2024-05-17T10:00:00Z, a date such as 2024-05-17, or a number for bins")
}

// in returns the bound's instant, if it is a time. A reading that the clock showed twice is the first,
// and one that it skipped counts on from before the change, as the server's calendar days do.
func (f *boundFlag) in(zone *time.Location) *timestamppb.Timestamp {
	switch {
	case f.time == nil:
		return nil
	case f.hasOffset:
		return timestamppb.New(*f.time)
	}
	withOffsetAt := func(t time.Time) time.Time {
		_, offset := t.In(zone).Zone()
		return f.time.Add(-time.Duration(offset) * time.Second)
	}
	unchanged := withOffsetAt(f.time.AddDate(0, 0, -1))
	if changed := withOffsetAt(unchanged); withOffsetAt(changed).Equal(changed) {
		return timestamppb.New(changed)
	}
	return timestamppb.New(unchanged)
}
