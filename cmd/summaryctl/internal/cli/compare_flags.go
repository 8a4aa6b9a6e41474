package cli

import (
	"errors"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/compare"
)

// compareFlags are the flags of compare.
type compareFlags struct {
	options compare.Options
	memory  string
	noTime  bool
	plot    *plotFlag

	shape compare.Shape
	rows  *inputFlags
	// A flag of generated streams makes no sense with a file, and the other way round.
	generated, file *pflag.FlagSet
}

// unusedInput are the INPUT flags of columns that compare has no use for.
var unusedInput = []string{"value", "time", "time-format", "zone", "year", "unit", "bin-by", "label-from", "set"}

func addCompareFlags(command *cobra.Command) *compareFlags {
	f, flags := &compareFlags{memory: "64KiB", options: compare.Options{Memory: 64 << 10}}, command.Flags()
	flags.SortFlags = false
	flags.Func("memory", "give each sketch at most `SIZE` of memory, up to 8MiB (default 64KiB)", f.setMemory)
	flags.IntVar(&f.options.Top, "top", 100, "score the list of the `N` most frequent items")
	flags.IntVar(&f.options.Shards, "shards", 16, "also merge from `N` shards; 1 for none")
	flags.BoolVar(&f.noTime, "no-time", false, "leave out the time of an update, so that every run gives the same result")
	f.plot = addPlotFlag(command, "the scores")

	f.generated = pflag.NewFlagSet("generated", pflag.ContinueOnError)
	f.generated.SortFlags = false
	f.generated.IntVar(&f.shape.Rows, "rows", 1_000_000, "generate `N` rows for each stream")
	f.generated.IntVar(&f.shape.Keys, "keys", 100_000, "draw them from `N` different items")
	f.generated.Float64Var(&f.shape.Skew, "skew", 0.8, "use the Zipf exponent `S`; the higher, the more the leaders stand out")
	f.generated.Uint64Var(&f.shape.Seed, "seed", 1, "start the generator from `N`")
	flags.AddFlagSet(f.generated)

	var reading cobra.Command
	f.rows, f.file = addInputFlags(&reading), reading.Flags()
	f.file.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(unusedInput, flag.Name) {
			flags.AddFlag(flag)
		}
	})
	return f
}

func (f *compareFlags) check(hasFile bool) error {
	f.options.Timed = !f.noTime
	if given := givenFlags(f.generated); hasFile && len(given) > 0 {
		return usagef("--%s shapes the generated streams, so it takes no FILE", given[0])
	}
	if given := givenFlags(f.file); !hasFile && len(given) > 0 {
		return usagef("--%s says how to read a FILE; name one, or - for standard input", given[0])
	}
	for _, flag := range []struct {
		name        string
		value, most int
	}{
		{"top", f.options.Top, compare.MaxTop}, {"shards", f.options.Shards, compare.MaxShards},
		{"rows", f.shape.Rows, compare.MaxRows}, {"keys", f.shape.Keys, math.MaxInt32},
	} {
		if flag.value < 1 || flag.value > flag.most {
			return usagef("--%s is %d; it must be from 1 to %d", flag.name, flag.value, flag.most)
		}
	}
	if !(f.shape.Skew >= 0 && f.shape.Skew <= 10) {
		return usagef("--skew is %v; it must be from 0 to 10", f.shape.Skew)
	}
	return f.rows.parse()
}

func (f *compareFlags) setMemory(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes < 1<<10 || bytes > compare.MaxMemory {
		return errors.New("give a size from 1KiB to 8MiB, such as 64KiB")
	}
	f.memory, f.options.Memory = text, int(bytes)
	return nil
}
