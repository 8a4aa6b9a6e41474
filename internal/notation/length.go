package notation

import (
	"errors"
	"math"
	"strconv"

	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// Length is a duration, a distance along bins, or a unit of the calendar. The zero value is none.
type Length struct {
	duration *durationpb.Duration
	number   float64
	unit     summaryv1.CalendarUnit
}

// ParseLength reads a duration or, for a summary with bins, a number.
func ParseLength(text string) (Length, error) {
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		if !(number > 0 && number <= math.MaxFloat64) {
			return Length{}, errors.New("it must be a finite number above 0")
		}
		return Length{number: number}, nil
	}
	duration, err := Duration(text)
	return Length{duration: durationpb.New(duration)}, err
}

// ParseInterval reads what ParseLength does, or a unit of the calendar.
func ParseInterval(text string) (Length, error) {
	if unit := enumNamed[summaryv1.CalendarUnit](summaryv1.CalendarUnit_value, "CALENDAR_UNIT_", text); unit != 0 {
		return Length{unit: unit}, nil
	}
	length, err := ParseLength(text)
	if errors.Is(err, errNotDuration) {
		err = errors.New("use hour, day, week, month, quarter or year, a duration such as 15m, or a number for bins")
	}
	return length, err
}

// Interval returns the interval of this length in a zone.
func (l Length) Interval(zone string) *summaryv1.Interval {
	interval := &summaryv1.Interval{Zone: zone}
	switch {
	case l.unit != 0:
		interval.Length = &summaryv1.Interval_Calendar{Calendar: l.unit}
	case l.duration != nil:
		interval.Length = &summaryv1.Interval_Duration{Duration: l.duration}
	case l.number != 0:
		interval.Length = &summaryv1.Interval_Bin{Bin: l.number}
	}
	return interval
}

// SetPer makes this length the unit of a request's derivative.
func (l Length) SetPer(request *summaryv1.QuerySeriesRequest) {
	if l.duration != nil {
		request.PerUnit = &summaryv1.QuerySeriesRequest_Per{Per: l.duration}
	} else if l.number != 0 {
		request.PerUnit = &summaryv1.QuerySeriesRequest_PerBin{PerBin: l.number}
	}
}
