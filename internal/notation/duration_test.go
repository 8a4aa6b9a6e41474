package notation

import (
	"testing"
	"time"
)

func TestDuration(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"250ms": 250 * time.Millisecond, "5m": 5 * time.Minute, "1h30m": 90 * time.Minute,
		"7d": 7 * day, "2w": 14 * day, "1y": 365 * day, "1w2d12h": 9*day + 12*time.Hour, "0.7d": 7 * day / 10,
	} {
		if got, err := Duration(text); got != want || err != nil {
			t.Errorf("Duration(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "5", "d", "-5m", "0s", "1mo", "5M", "1.2.3h", "1h 5m", "99999w", "15000w15000w"} {
		if got, err := Duration(text); err == nil {
			t.Errorf("Duration(%q) = %v, want an error", text, got)
		}
	}
}
