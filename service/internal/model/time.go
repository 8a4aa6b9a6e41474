package model

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/summaryd/summaryd/internal/printable"
)

// A row's time lies in the years 100 to 9899, so that the edges of any bucket are valid Timestamps.
const (
	MinTimeMs = -59011459200000
	MaxTimeMs = 250246627200000 - 1

	maxBucketWidth = 3660 * 24 * time.Hour
)

// NearTime moves a far-off time to where it is still outside every bucket that can hold rows, and
// the edges of its own bucket are valid Timestamps.
func NearTime(ms int64) int64 {
	margin := maxBucketWidth.Milliseconds()
	return min(max(ms, MinTimeMs-margin), MaxTimeMs+margin)
}

// Millis returns a duration in milliseconds. Its error reads on from the name of the field.
func Millis(d *durationpb.Duration, limit time.Duration) (int64, error) {
	length := d.AsDuration()
	if !d.IsValid() || length < time.Millisecond || length > limit || length%time.Millisecond != 0 {
		return 0, fmt.Errorf("is %v; it must be whole milliseconds, from 1ms to %s", length, DurationText(limit.Milliseconds()))
	}
	return length.Milliseconds(), nil
}

// Duration returns milliseconds as a message.
func Duration(ms int64) *durationpb.Duration {
	return durationpb.New(time.Duration(ms) * time.Millisecond)
}

// Timestamp returns Unix milliseconds as a message.
func Timestamp(ms int64) *timestamppb.Timestamp { return timestamppb.New(time.UnixMilli(ms)) }

// DurationText writes milliseconds as a flag takes them.
func DurationText(ms int64) string { return printable.Duration(time.Duration(ms) * time.Millisecond) }
