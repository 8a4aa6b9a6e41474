package input

import (
	"errors"
	"testing"
	"time"
)

func TestTimes(t *testing.T) {
	want := time.Date(1969, 12, 31, 23, 30, 0, 0, time.UTC).UnixMilli()
	for _, text := range []string{
		"1969-12-31T23:30:00Z", "1969-12-31 23:30:00.0009Z", "1970-01-01T05:00:00+05:30", "1969-12-31T22:30:00-0100",
		"01/Jan/1970:00:30:00 +0100", "31/Dec/1969:23:30:00 +0000",
	} {
		if got, err := parseTime([]byte(text)); got != want || err != nil {
			t.Errorf("%s: got %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "2023-02-29T00:00:00Z", "01/anF/1970:00:30:00 +0100", "01/Foo/1970:00:30:00 +0100", "03/04/2024"} {
		if got, err := parseTime([]byte(text)); !errors.Is(err, errNotTime) {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
}
