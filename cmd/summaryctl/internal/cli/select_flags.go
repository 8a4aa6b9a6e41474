package cli

import (
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/notation"
)

const allowPartialHelp = "leave out the peers or partitions that do not answer, with a warning, instead of failing"

// selectFlags are the flags that pick and group the cells of a read.
type selectFlags struct {
	all       *pflag.FlagSet
	where, by []string
	from, to  boundFlag
	last      durationFlag
	zone      pflag.Value

	nodeFlags
	allowPartial bool
}

// addSelectFlags gives a command the SELECT flags.
func addSelectFlags(command *cobra.Command) *selectFlags {
	f := addLocalSelectFlags(command)
	f.addTo(f.all)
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
	where, err := notation.Filters(f.where)
	if err != nil {
		return nil, usagef("--where %w", err)
	}
	zone, err := time.LoadLocation(f.zoneName())
	if err != nil {
		return nil, usagef("--zone %q is not a known zone; give a name such as Europe/Berlin, or UTC", f.zoneName())
	}
	cluster, err := f.coversPeers()
	if err != nil {
		return nil, err
	}
	return &summaryv1.Selection{
		Where: where, By: f.by, Last: f.last.value,
		From: f.from.In(zone), To: f.to.In(zone),
		FromBin: f.from.Bin, ToBin: f.to.Bin,
		Cluster: cluster, AllowPartial: f.allowPartial,
	}, nil
}

// boundFlag is the value of --from or --to.
type boundFlag struct {
	text string
	notation.Bound
}

func (f *boundFlag) Type() string { return "T" }

func (f *boundFlag) String() string { return f.text }

func (f *boundFlag) Set(text string) (err error) {
	f.text = text
	f.Bound, err = notation.ParseBound(text)
	return err
}
