package notation

import (
	"errors"
	"math"
	"strconv"

	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// Length reads a duration or, for a summary with bins, a number.
func Length(text string) (*summaryv1.Interval, error) {
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		if !(number > 0 && number <= math.MaxFloat64) {
			return nil, errors.New("it must be a finite number above 0")
		}
		return &summaryv1.Interval{Length: &summaryv1.Interval_Bin{Bin: number}}, nil
	}
	duration, err := Duration(text)
	return &summaryv1.Interval{Length: &summaryv1.Interval_Duration{Duration: durationpb.New(duration)}}, err
}

// Interval reads what Length does, or a unit of the calendar.
func Interval(text string) (*summaryv1.Interval, error) {
	if unit, err := Enum[summaryv1.CalendarUnit](text); err == nil {
		return &summaryv1.Interval{Length: &summaryv1.Interval_Calendar{Calendar: unit}}, nil
	}
	length, err := Length(text)
	if errors.Is(err, errNotDuration) {
		err = errors.New("use hour, day, week, month, quarter or year, a duration such as 15m, or a number for bins")
	}
	return length, err
}
