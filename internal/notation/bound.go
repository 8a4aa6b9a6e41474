package notation

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
)

var boundLayouts = []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly}

// Bound is one end of a range: a time, or a number for a summary with bins. The zero value is none.
type Bound struct {
	Bin *float64
	// Without an offset, time is a reading of the clock in a zone that is not known yet.
	time      *time.Time
	hasOffset bool
}

// ParseBound reads a time, a date or a number.
func ParseBound(text string) (Bound, error) {
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return Bound{Bin: &number}, nil
	}
	for _, layout := range boundLayouts {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return Bound{time: &t, hasOffset: strings.Contains(layout, "Z")}, nil
		}
	}
	return Bound{}, errors.New("use a time such as 2024-05-17T10:00:00Z, a date such as 2024-05-17, or a number for bins")
}

// In returns the bound's instant, if it is a time. A reading that the clock showed twice is the first,
// and one that it skipped counts on from before the change, as the server's calendar days do.
func (b Bound) In(zone *time.Location) *timestamppb.Timestamp {
	switch {
	case b.time == nil:
		return nil
	case b.hasOffset:
		return timestamppb.New(*b.time)
	}
	withOffsetAt := func(t time.Time) time.Time {
		_, offset := t.In(zone).Zone()
		return b.time.Add(-time.Duration(offset) * time.Second)
	}
	unchanged := withOffsetAt(b.time.AddDate(0, 0, -1))
	if changed := withOffsetAt(unchanged); withOffsetAt(changed).Equal(changed) {
		return timestamppb.New(changed)
	}
	return timestamppb.New(unchanged)
}
