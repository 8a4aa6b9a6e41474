package cli

import (
	"errors"
	"math"
	"regexp"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/summaryd/summaryd/internal/printable"
)

var (
	durationPart = regexp.MustCompile(`^([0-9.]+)(ms|[smhdw])`)
	hoursIn      = map[string]time.Duration{"d": 24, "w": 7 * 24}

	errNotDuration = errors.New("use a number and a unit (ms, s, m, h, d or w), such as 90s, 1h30m or 7d")
)

// parseDuration reads a positive duration. A day is 24 hours and a week is 7 days.
func parseDuration(text string) (time.Duration, error) {
	var total time.Duration
	for {
		match := durationPart.FindStringSubmatch(text)
		if match == nil {
			return 0, errNotDuration
		}
		number, unit, factor := match[1], match[2], time.Duration(1)
		if hours, long := hoursIn[unit]; long {
			unit, factor = "h", hours
		}
		part, err := time.ParseDuration(number + unit)
		if err != nil {
			return 0, errNotDuration
		}
		if part > (math.MaxInt64-total)/factor {
			return 0, errors.New("it is too long")
		}
		total += time.Duration(int64(part) * int64(factor))
		if text = text[len(match[0]):]; text == "" {
			break
		}
	}
	if total == 0 {
		return 0, errors.New("it must be more than 0")
	}
	return total, nil
}

// durationFlag is the value of a flag that takes a duration. It is nil until the flag is given.
type durationFlag struct{ value *durationpb.Duration }

func (f *durationFlag) Type() string { return "D" }

func (f *durationFlag) String() string {
	if f.value == nil {
		return ""
	}
	return printable.Duration(f.value.AsDuration())
}

func (f *durationFlag) Set(text string) error {
	duration, err := parseDuration(text)
	f.value = durationpb.New(duration)
	return err
}
