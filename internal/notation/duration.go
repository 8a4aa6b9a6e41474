// Package notation reads the parts of a question as people write them, in flags and URLs alike.
// An error says what to write instead; the caller adds the place.
package notation

import (
	"errors"
	"math"
	"regexp"
	"time"
)

var (
	durationPart = regexp.MustCompile(`^([0-9.]+)(ms|[smhdwy])`)
	hoursIn      = map[string]time.Duration{"d": 24, "w": 7 * 24, "y": 365 * 24}

	errNotDuration = errors.New("use a number and a unit (ms, s, m, h, d, w or y), such as 90s, 1h30m or 7d")
)

// Duration reads a positive duration. A day is 24 hours, a week 7 days and a year 365.
func Duration(text string) (time.Duration, error) {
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
