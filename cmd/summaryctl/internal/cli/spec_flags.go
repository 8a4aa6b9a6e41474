package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/reflect/protoreflect"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// kindsHelp is for the help of each command that takes a kind.
const kindsHelp = `Kinds:
  quantile      any quantile of the values, within a relative error
  exact         any quantile, exactly; it keeps every value
  stats         count, sum, min, max, mean, variance and last value
  median        the median, within 1%; with --learning-rate, a running estimate that promises nothing
  hybrid        the most frequent items, by exact counters in front of a Count-Min sketch
  cms           the most frequent items, by a Count-Min sketch
  spacesaving   the most frequent items, by SpaceSaving
  distinct      how many different items there are, to about 1%
  outlier       the figures of stats over time, and a rule for the outliers command; needs --window`

// kindFields are the kinds. Each is named as its field, whose message holds the kind's options.
var kindFields = (&summaryv1.Spec{}).ProtoReflect().Descriptor().Oneofs().ByName("kind").Fields()

// specFlags are the flags that say what a summary keeps.
type specFlags struct {
	all *pflag.FlagSet
	// options holds, by flag name, the value for the field of that name in a kind's options.
	options        map[string]func() protoreflect.Value
	rule           *ruleFlags
	labels         []string
	bucket, retain durationFlag
	bin            float64
}

// addSpecFlags gives a command the SPEC flags.
func addSpecFlags(command *cobra.Command) *specFlags {
	f := &specFlags{all: pflag.NewFlagSet("spec", pflag.ContinueOnError), options: map[string]func() protoreflect.Value{}}
	f.all.SortFlags = false
	f.all.StringSliceVar(&f.labels, "label", nil, "keep rows apart by the label `NAME` (repeatable)")
	f.all.Var(&f.bucket, "bucket", "keep rows apart in time buckets of this width, such as 5m or 1d")
	f.all.Float64Var(&f.bin, "bin", 0, "keep rows apart in numeric bins of width `W`")
	f.all.Var(&f.retain, "retain", "drop time buckets older than this, such as 7d (default: keep all)")
	f.floatOption("accuracy", "quantile: the largest relative error (default 0.01)")
	f.floatOption("learning-rate", "median: keep a running estimate with this step, which promises nothing (default: a sketch, within 1%)")
	f.countOption("counters", "how many items are tracked (default: hybrid 256, cms 100, spacesaving 1024)")
	f.countOption("width", "hybrid: the width of its sketch (default 3900)")
	f.countOption("depth", "hybrid: the depth of its sketch (default 3)")
	f.floatOption("error", "cms: the overestimate, as a share of the total weight (default 0.001)")
	f.floatOption("confidence", "cms: the chance of staying within that error (default 0.99)")
	f.rule = addRuleFlags(f.all, "outlier: ")
	command.Flags().SortFlags = false
	command.Flags().AddFlagSet(f.all)
	return f
}

func (f *specFlags) floatOption(name, usage string) {
	value := f.all.Float64(name, 0, usage)
	f.options[name] = func() protoreflect.Value { return protoreflect.ValueOfFloat64(*value) }
}

func (f *specFlags) countOption(name, usage string) {
	value := f.all.Uint32(name, 0, usage)
	f.options[name] = func() protoreflect.Value { return protoreflect.ValueOfUint32(*value) }
}

// given returns the names of the SPEC flags on the command line, without their dashes.
func (f *specFlags) given() []string { return givenFlags(f.all) }

// build returns the spec for a kind. Options not given are left for the service to fill in.
func (f *specFlags) build(kind string) (*summaryv1.Spec, error) {
	spec := &summaryv1.Spec{Labels: f.labels, Retain: f.retain.value}
	switch timed, binned := f.all.Changed("bucket"), f.all.Changed("bin"); {
	case timed && binned:
		return nil, usagef("give --bucket for time buckets or --bin for numeric bins, not both")
	case timed:
		spec.Buckets = &summaryv1.Spec_Bucket{Bucket: f.bucket.value}
	case binned:
		spec.Buckets = &summaryv1.Spec_Bin{Bin: f.bin}
	}
	return spec, f.setKind(spec, kind)
}

func (f *specFlags) setKind(spec *summaryv1.Spec, kind string) error {
	kindField := kindFields.ByName(protoreflect.Name(kind))
	if kindField == nil {
		return usagef("there is no kind %q; the kinds are %s", kind, strings.Join(kindNames(), ", "))
	}
	if given := givenFlags(f.rule.all); kind == "outlier" {
		spec.Kind = &summaryv1.Spec_Outlier{Outlier: f.rule.build()}
	} else if len(given) > 0 {
		return usagef("--%s is not an option of kind %s", given[0], kind)
	}
	options := spec.ProtoReflect().Mutable(kindField).Message()
	for _, name := range f.given() {
		value, isOption := f.options[name]
		if !isOption {
			continue
		}
		field := options.Descriptor().Fields().ByName(protoreflect.Name(strings.ReplaceAll(name, "-", "_")))
		if field == nil {
			return usagef("--%s is not an option of kind %s", name, kind)
		}
		options.Set(field, value())
	}
	return nil
}

func kindNames() []string {
	names := make([]string, kindFields.Len())
	for i := range names {
		names[i] = string(kindFields.Get(i).Name())
	}
	return names
}

func givenFlags(flags *pflag.FlagSet) (names []string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			names = append(names, flag.Name)
		}
	})
	return names
}
