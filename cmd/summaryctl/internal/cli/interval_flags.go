package cli

import (
	"github.com/spf13/pflag"

	"github.com/summaryd/summaryd/internal/notation"
)

// lengthFlag is the value of a flag that takes a duration or, for a summary with bins, a number.
type lengthFlag struct {
	text string
	notation.Length
}

func (f *lengthFlag) Type() string { return "D" }

func (f *lengthFlag) String() string { return f.text }

func (f *lengthFlag) Set(text string) (err error) {
	f.text = text
	f.Length, err = notation.ParseLength(text)
	return err
}

// intervalFlag is the value of --interval: a length, or a unit of the calendar.
type intervalFlag struct{ lengthFlag }

func (f *intervalFlag) addTo(flags *pflag.FlagSet, usage string) {
	flags.Var(f, "interval", usage+": hour, day, week, month, quarter, year, or a multiple of the bucket or bin")
}

func (f *intervalFlag) Set(text string) (err error) {
	f.text = text
	f.Length, err = notation.ParseInterval(text)
	return err
}
