// Package specflag reads a spec from the flags of summaryctl, which are a feed's keys too.
package specflag

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/internal/notation"
	"github.com/summaryd/summaryd/internal/question"
)

// Flags are the flags that say what a summary keeps.
type Flags struct {
	All *pflag.FlagSet
	// options holds, by flag name, the value for the field of that name in a kind's options.
	options        map[string]func() protoreflect.Value
	labels         []string
	bucket, retain *durationpb.Duration
	rollups        []*summaryv1.Rollup
	bin            float64
}

// New returns the flags, with none of them set.
func New() *Flags {
	f := &Flags{All: pflag.NewFlagSet("spec", pflag.ContinueOnError), options: map[string]func() protoreflect.Value{}}
	f.All.SortFlags = false
	f.All.StringSliceVar(&f.labels, "label", nil, "keep rows apart by the label `NAME` (repeatable)")
	f.All.Func("bucket", "keep rows apart in time buckets of width `D`, such as 5m or 1d", setDuration(&f.bucket))
	f.All.Float64Var(&f.bin, "bin", 0, "keep rows apart in numeric bins of width `W`")
	f.All.Func("retain", "drop time buckets older than `D`, such as 7d (default: forever)", setRetention(&f.retain))
	f.All.Func("rollup", "also keep coarser buckets, as `WIDTH[:RETAIN]`, such as 1h:90d or 1d (repeatable)", AddRollup(&f.rollups))
	for _, kind := range kinds.All {
		for _, option := range kind.Options {
			f.addOption(option.Name, kind.OptionField(option.Name).Kind())
		}
	}
	for _, option := range question.Options(question.Rule) {
		if option.Usage != "" {
			f.All.String(option.Name, "", "outlier: "+option.Usage)
		}
	}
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

// AddRollup keeps rollups in the order of their widths, whatever that of their flags.
func AddRollup(to *[]*summaryv1.Rollup) func(string) error {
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
func (f *Flags) addOption(name string, fieldType protoreflect.Kind) {
	switch {
	case f.options[name] != nil:
	case fieldType == protoreflect.DoubleKind:
		value := f.All.Float64(name, 0, kinds.Usage(name))
		f.options[name] = func() protoreflect.Value { return protoreflect.ValueOfFloat64(*value) }
	default:
		value := f.All.Uint32(name, 0, kinds.Usage(name))
		f.options[name] = func() protoreflect.Value { return protoreflect.ValueOfUint32(*value) }
	}
}

// Build returns the spec for a kind. Options not given are left for the service to fill in.
func (f *Flags) Build(kind string) (*summaryv1.Spec, error) {
	spec := &summaryv1.Spec{Labels: f.labels, Retain: f.retain, Rollups: f.rollups}
	switch timed, binned := f.All.Changed("bucket"), f.All.Changed("bin"); {
	case timed && binned:
		return nil, errors.New("give --bucket for time buckets or --bin for numeric bins, not both")
	case timed:
		spec.Buckets = &summaryv1.Spec_Bucket{Bucket: f.bucket}
	case binned:
		spec.Buckets = &summaryv1.Spec_Bin{Bin: f.bin}
	}
	return spec, f.setKind(spec, kind)
}

func (f *Flags) setKind(spec *summaryv1.Spec, kindName string) error {
	kind := kinds.Named(kindName)
	if kind == nil {
		return fmt.Errorf("there is no kind %q; the kinds are %s", kindName, strings.Join(kinds.Names(), ", "))
	}
	q, err := question.Parse("", question.Rule, f.given)
	if err != nil {
		return err
	}
	if kind.Has(kinds.Judges) {
		spec.Kind = &summaryv1.Spec_Outlier{Outlier: q.Outliers.Rule}
	}
	for _, option := range question.Options(question.Rule) {
		if f.All.Changed(option.Name) && !kind.Has(kinds.Judges) {
			return fmt.Errorf("--%s is not an option of kind %s", option.Name, kind.Name)
		}
	}
	options := spec.ProtoReflect().Mutable(kind.Field()).Message()
	for _, name := range slices.Sorted(maps.Keys(f.options)) {
		if !f.All.Changed(name) {
			continue
		}
		field := kind.OptionField(name)
		if field == nil {
			return fmt.Errorf("--%s is not an option of kind %s", name, kind.Name)
		}
		options.Set(field, f.options[name]())
	}
	return nil
}

// given returns the values of one of the rule's flags.
func (f *Flags) given(option question.Option) (name string, values []string) {
	if !f.All.Changed(option.Name) {
		return "", nil
	}
	return "--" + option.Name, []string{f.All.Lookup(option.Name).Value.String()}
}
