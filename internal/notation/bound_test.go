package notation

import (
	"testing"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func TestABoundMayBeCountedFromNowOrFromTheEpoch(t *testing.T) {
	now := time.Unix(1_700_000_000, 0)
	for text, ago := range map[string]time.Duration{
		"now": 0, "-2h": 2 * time.Hour, "now-1d": 24 * time.Hour,
		"1699999999.5": 500 * time.Millisecond, "1699999999000": time.Second, "1699999999000000": time.Second, "1699999999000000000": time.Second,
	} {
		bound, err := ParseBound(text, now)
		read := WithUnixTimes(&summaryv1.Selection{From: bound.In(time.UTC), FromBin: bound.Bin})
		if err != nil || read.FromBin != nil || now.Sub(read.GetFrom().AsTime()) != ago || bound.Relative != (bound.Bin == nil) {
			t.Errorf("%s is read as %v, %v; want %v ago", text, read, err, ago)
		}
	}
	for _, text := range []string{"-2", "2024", "20240517"} {
		bound, err := ParseBound(text, now)
		if read := WithUnixTimes(&summaryv1.Selection{ToBin: bound.Bin}); err != nil || read.ToBin == nil {
			t.Errorf("%s is read as %v, %v; want it to stay a number", text, read, err)
		}
	}
}
