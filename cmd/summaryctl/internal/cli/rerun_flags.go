package cli

import "github.com/spf13/pflag"

// rerunFlags say how a load goes on from an earlier one.
type rerunFlags struct {
	producer             string
	again, resume, final bool

	set *pflag.FlagSet
}

func addRerunFlags(flags *pflag.FlagSet) *rerunFlags {
	f := &rerunFlags{set: flags}
	flags.StringVar(&f.producer, "producer", "", "remember the files under `ID`, not by host and flags, and hold back an unfinished line")
	flags.BoolVar(&f.again, "again", false, "count each file from its start, even if it is counted already")
	flags.BoolVar(&f.resume, "resume", false, "where it is in doubt, take a file that starts with counted rows for the same file")
	flags.BoolVar(&f.final, "final", false, "with --producer, count a last line that has no line end")
	return f
}

func (f *rerunFlags) check() error {
	switch {
	// An unset shell variable must not make a second run count everything again.
	case f.set.Changed("producer") && f.producer == "":
		return usagef("--producer is empty; give it a name")
	case f.again && f.resume:
		return usagef("give --again or --resume, not both")
	case f.final && f.producer == "":
		return usagef("--final needs --producer; without it the last line always counts")
	}
	return nil
}

// holdsBack reports whether a last line with no line end waits for a later run.
func (f *rerunFlags) holdsBack() bool { return f.producer != "" && !f.final }
