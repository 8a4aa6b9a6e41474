package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/internal/notation"
	"github.com/summaryd/summaryd/internal/question"
)

// kindsHelp is for the help of each command that takes a kind.
var kindsHelp = func() string {
	help := "Kinds:"
	for _, kind := range kinds.All {
		help += fmt.Sprintf("\n  %-13s %s", kind.Name, kind.Help)
	}
	return help
}()

// specFlags are the flags that say what a summary keeps.
type specFlags struct {
	all *pflag.FlagSet
	// options holds, by flag name, the value for the field of that name in a kind's options.
	options        map[string]func() protoreflect.Value
	rule           *questionFlags
	labels         []string
	bucket, retain *durationpb.Duration
	rollups        []*summaryv1.Rollup
	bin            float64
}

// addSpecFlags gives a command the SPEC flags.
func addSpecFlags(command *cobra.Command) *specFlags {
	f := &specFlags{all: pflag.NewFlagSet("spec", pflag.ContinueOnError), options: map[string]func() protoreflect.Value{}}
	f.all.SortFlags = false
	f.all.StringSliceVar(&f.labels, "label", nil, "keep rows apart by the label `NAME` (repeatable)")
	f.all.Func("bucket", "keep rows apart in time buckets of width `D`, such as 5m or 1d", setDuration(&f.bucket))
	f.all.Float64Var(&f.bin, "bin", 0, "keep rows apart in numeric bins of width `W`")
	f.all.Func("retain", "drop time buckets older than `D`, such as 7d (default: forever)", setRetention(&f.retain))
	f.all.Func("rollup", "also keep coarser buckets, as `WIDTH[:RETAIN]`, such as 1h:90d or 1d (repeatable)", addRollup(&f.rollups))
	for _, kind := range kinds.All {
		for _, option := range kind.Options {
			f.addOption(option.Name, kind.OptionField(option.Name).Kind())
		}
	}
	f.rule = addOptions(f.all, question.Rule, "outlier: ")
	command.Flags().SortFlags = false
	command.Flags().AddFlagSet(f.all)
	return f
}

func setDuration(to **durationpb.Duration) func(string) error {
	return func(text string) error {
		duration, err := notation.Duration(text)
		*to = durationpb.New(duration)
		return err
	}
}

func setRetention(to **durationpb.Duration) func(string) error {
	return func(text string) (err error) {
		*to, err = notation.Retention(text)
		return err
	}
}

// addRollup keeps rollups in the order of their widths, whatever that of their flags.
func addRollup(to *[]*summaryv1.Rollup) func(string) error {
	return func(text string) error {
		rollup, err := notation.Rollup(text)
		if err != nil {
			return err
		}
		at, given := slices.BinarySearchFunc(*to, rollup, func(a, b *summaryv1.Rollup) int {
			return cmp.Compare(a.GetWidth().AsDuration(), b.GetWidth().AsDuration())
		})
		if given {
			return errors.New("that width is given twice")
		}
		*to = slices.Insert(*to, at, rollup)
		return nil
	}
}

// addOption adds the flag of an option, unless another kind has brought it.
func (f *specFlags) addOption(name string, fieldType protoreflect.Kind) {
	switch {
	case f.options[name] != nil:
	case fieldType == protoreflect.DoubleKind:
		value := f.all.Float64(name, 0, kinds.Usage(name))
		f.options[name] = func() protoreflect.Value { return protoreflect.ValueOfFloat64(*value) }
	default:
		value := f.all.Uint32(name, 0, kinds.Usage(name))
		f.options[name] = func() protoreflect.Value { return protoreflect.ValueOfUint32(*value) }
	}
}

// build returns the spec for a kind. Options not given are left for the service to fill in.
func (f *specFlags) build(kind string) (*summaryv1.Spec, error) {
	spec := &summaryv1.Spec{Labels: f.labels, Retain: f.retain, Rollups: f.rollups}
	switch timed, binned := f.all.Changed("bucket"), f.all.Changed("bin"); {
	case timed && binned:
		return nil, usagef("give --bucket for time buckets or --bin for numeric bins, not both")
	case timed:
		spec.Buckets = &summaryv1.Spec_Bucket{Bucket: f.bucket}
	case binned:
		spec.Buckets = &summaryv1.Spec_Bin{Bin: f.bin}
	}
	return spec, f.setKind(spec, kind)
}

func (f *specFlags) setKind(spec *summaryv1.Spec, kindName string) error {
	kind := kinds.Named(kindName)
	if kind == nil {
		return usagef("there is no kind %q; the kinds are %s", kindName, strings.Join(kinds.Names(), ", "))
	}
	q, err := f.rule.build("")
	if err != nil {
		return err
	}
	if given := givenFlags(f.rule.all); kind.Has(kinds.Judges) {
		spec.Kind = &summaryv1.Spec_Outlier{Outlier: q.Outliers.Rule}
	} else if len(given) > 0 {
		return usagef("--%s is not an option of kind %s", given[0], kind.Name)
	}
	options := spec.ProtoReflect().Mutable(kind.Field()).Message()
	for _, name := range givenFlags(f.all) {
		value, isOption := f.options[name]
		if !isOption {
			continue
		}
		field := kind.OptionField(name)
		if field == nil {
			return usagef("--%s is not an option of kind %s", name, kind.Name)
		}
		options.Set(field, value())
	}
	return nil
}

func givenFlags(flags *pflag.FlagSet) (names []string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			names = append(names, flag.Name)
		}
	})
	return names
}
