package notation

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

var boundLayouts = []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly}

// Bound is one end of a range: a time, or a number for a summary with bins. The zero value is none.
type Bound struct {
	Bin *float64
	// Without an offset, time is a reading of the clock in a zone that is not known yet.
	time      *time.Time
	hasOffset bool
	// Relative marks a time that was counted from the present.
	Relative bool
}

// ParseBound reads a time, a date, a number, "now", or a time before now such as -2h.
func ParseBound(text string, now time.Time) (Bound, error) {
	rest, fromNow := strings.CutPrefix(text, "now")
	if fromNow && rest == "" {
		return Bound{time: &now, hasOffset: true, Relative: true}, nil
	}
	if length, isAgo := strings.CutPrefix(rest, "-"); isAgo {
		if ago, err := Duration(length); err == nil {
			return Bound{time: new(now.Add(-ago)), hasOffset: true, Relative: true}, nil
		}
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return Bound{Bin: &number}, nil
	}
	for _, layout := range boundLayouts {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return Bound{time: &t, hasOffset: strings.Contains(layout, "Z")}, nil
		}
	}
	return Bound{}, errors.New("use a time such as 2024-05-17T10:00:00Z, a date such as 2024-05-17, now, a time ago such as -2h, a Unix time, or a number for bins")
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

// WithUnixTimes returns a selection of a summary with time buckets, whose numbers are read as Unix times.
func WithUnixTimes(given *summaryv1.Selection) *summaryv1.Selection {
	if given.GetFromBin() == 0 && given.GetToBin() == 0 {
		return given
	}
	read := proto.CloneOf(given)
	if t := unixTime(given.GetFromBin()); t != nil && given.From == nil {
		read.From, read.FromBin = t, nil
	}
	if t := unixTime(given.GetToBin()); t != nil && given.To == nil {
		read.To, read.ToBin = t, nil
	}
	return read
}

// unixTime reads seconds, milliseconds, microseconds or nanoseconds by their size. It returns nil for a
// number under 10^8, which is sooner a year or a date such as 20240517 than a time before 1973.
func unixTime(number float64) *timestamppb.Timestamp {
	if !(number >= 1e8 && number < 1e19) {
		return nil
	}
	ms := number * 1000
	for ms >= 1e14 {
		ms /= 1000
	}
	return timestamppb.New(time.UnixMilli(int64(math.Round(ms))))
}
