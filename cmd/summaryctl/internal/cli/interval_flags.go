package cli

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// lengthFlag is the value of a flag that takes a duration or, for a summary with bins, a number.
type lengthFlag struct {
	text     string
	duration *durationpb.Duration
	number   float64
}

func (f *lengthFlag) Type() string { return "D" }

func (f *lengthFlag) String() string { return f.text }

func (f *lengthFlag) Set(text string) error {
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		if !(number > 0 && number <= math.MaxFloat64) {
			return errors.New("it must be a finite number above 0")
		}
		*f = lengthFlag{text: text, number: number}
		return nil
	}
	duration, err := parseDuration(text)
	*f = lengthFlag{text: text, duration: durationpb.New(duration)}
	return err
}

// intervalFlag is the value of --interval: a length, or a unit of the calendar.
type intervalFlag struct {
	lengthFlag
	unit summaryv1.CalendarUnit
}

func (f *intervalFlag) addTo(flags *pflag.FlagSet, usage string) {
	flags.Var(f, "interval", usage+": hour, day, week, month, quarter, year, or a multiple of the bucket or bin")
}

func (f *intervalFlag) Set(text string) error {
	if f.unit = enumNamed[summaryv1.CalendarUnit](summaryv1.CalendarUnit_value, "CALENDAR_UNIT_", text); f.unit != 0 {
		f.text = text
		return nil
	}
	err := f.lengthFlag.Set(text)
	if errors.Is(err, errNotDuration) {
		return errors.New("use hour, day, week, month, quarter or year, a duration such as 15m, or a number for bins")
	}
	return err
}

// build returns the interval. It has no length if the flag was not given.
func (f *intervalFlag) build(zone string) *summaryv1.Interval {
	interval := &summaryv1.Interval{Zone: zone}
	switch {
	case f.unit != 0:
		interval.Length = &summaryv1.Interval_Calendar{Calendar: f.unit}
	case f.duration != nil:
		interval.Length = &summaryv1.Interval_Duration{Duration: f.duration}
	case f.number != 0:
		interval.Length = &summaryv1.Interval_Bin{Bin: f.number}
	}
	return interval
}

// enumNamed returns the value of a protobuf enum that a word stands for, or 0 if there is none.
func enumNamed[E ~int32](values map[string]int32, prefix, word string) E {
	return E(values[prefix+strings.ToUpper(word)])
}
