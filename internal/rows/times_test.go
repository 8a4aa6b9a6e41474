package rows

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func timeReaderFor(t testing.TB, format, zone string) *timeReader {
	t.Helper()
	location, err := time.LoadLocation(zone)
	r := &timeReader{zone: location}
	if err == nil && format != "" {
		r.format, err = ParseTimeFormat(format)
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestTimes(t *testing.T) {
	for _, c := range []struct {
		format, zone, want string
		texts              []string
	}{
		{"", "Asia/Tokyo", "1969-12-31T23:30:00Z", []string{
			"1969-12-31T23:30:00Z", "1969-12-31 23:30:00.0009z", "1970-01-01T05:00:00+05:30", "1969-12-31T22:30:00-0100",
			"1970-01-01 00:30:00+01", "1970-01-01 00:30:00 +0100 CET", "1969-12-31 23:30 UTC", "1970-01-01 08:30:00", "1970/1/1 8:30",
			"01/Jan/1970:00:30:00 +0100", "31/Dec/1969:23:30:00 +0000", "Wed, 31 Dec 1969 23:30:00 GMT", "Wed Dec 31 23:30:00 UTC 1969",
			"January 1st, 1970 at 8:30\u202fAM", "31-DEC-1969 11:30 pm UTC", "Thu Jan  1 08:30:00 1970", "Thu Jan 01 1970 00:30:00 GMT+0100",
		}},
		{"", "UTC", "2024-09-01T00:00:00Z", []string{
			"2024-09-01", "2024-09", "2024.09.01", "Sept. 1, 2024", "1 September 2024", "Sep 2024", "2024-Sep-01", "2024-09-01 12:00 AM",
		}},
		{"", "Europe/Berlin", "2024-01-31T09:30:00.12Z", []string{
			"1706693400.12", "1706693400120", "1706693400120999", "1706693400120999999", "1706693400120.5", "2024-01-31 10:30:00,12",
		}},
		{"", "Europe/Berlin", "2024-10-27T01:30:00Z", []string{"2024-10-27 02:30 CET", "2024-10-27 03:30:00.0 CEST", "Sun Oct 27 02:30:00 CET 2024"}},
		{"%d.%m.%y %H:%M %Z", "America/New_York", "2024-11-03T05:30:00Z", []string{"03.11.24 01:30 EDT", "03.11.24 00:30 EST", "03.11.24 05:30 UTC"}},
		{"", "UTC", "1990-01-01T00:00:00Z", []string{"631152000", "631152000000", "631152000000000000"}},
		{"", "UTC", "2016-12-31T23:59:59Z", []string{"2016-12-31T23:59:60Z"}},
		{"", "Europe/Berlin", "2024-10-27T00:30:00Z", []string{"2024-10-27 02:30"}},
		{"", "America/Sao_Paulo", "2018-11-04T03:00:00Z", []string{"2018-11-04"}},
		{"unix", "Asia/Tokyo", "1970-01-01T00:00:01.001Z", []string{"1.001", "1001e-3"}},
		{"unix-ms", "UTC", "1969-12-31T23:59:59.998Z", []string{"-2", "-1.5"}},
		{"excel", "Europe/Berlin", "2024-01-31T08:30:00Z", []string{"45322.39583", "45322.395833333336"}},
		{"%d/%m/%Y %H:%M", "Europe/Berlin", "2024-04-03T07:05:00Z", []string{"03/04/2024 09:05", "3/4/2024  9:05"}},
		{"%D %-I:%M %p", "UTC", "1999-03-04T12:05:00Z", []string{"03/04/99 12:05 PM"}},
		{"%Y%m%d%H%M%S.%f%z", "UTC", "2024-01-31T08:30:00.5Z", []string{"20240131093000.5+01:00", "20240131083000.500000Z"}},
		{"%Y-%j", "UTC", "2024-12-31T00:00:00Z", []string{"2024-366"}},
		{"%a %e %b %y CET%%", "Europe/Berlin", "2068-01-30T23:00:00Z", []string{"Tue 31 jan 68 CET%"}},
	} {
		for _, text := range c.texts {
			ms, err := timeReaderFor(t, c.format, c.zone).parse([]byte(text))
			if got := time.UnixMilli(ms).UTC().Format(time.RFC3339Nano); got != c.want || err != nil {
				t.Errorf("%q: got %s, %v; want %s", text, got, err, c.want)
			}
		}
	}
}

func TestWhatIsNoTime(t *testing.T) {
	for _, c := range []struct {
		format, want string
		texts        []string
	}{
		{"", "in a known form", []string{
			"", "01/anF/1970:00:30:00 +0100", "31-Jan-24", "Jan 2024 09:30", "Jan 31 09:30:00 2024 -05", "2024-01-31 13:00 PM",
			"2024-01-31T09:30:00+25:00", "2024-01-31T09", "13/13/2024", "1.70669E+12", "1 2 Jan 2024", "Jan 2024 09:3031",
		}},
		{"", "--year", []string{"Jan 31 09:30:00", "31 Jan 09:30"}},
		{"", "--time DATE,TIME", []string{"09:30:00"}},
		{"", "over a year ahead", []string{"4099123123"}},
		{"", "not on the calendar", []string{"2023-02-29T00:00:00Z", "2024-13-01", "31 April 2024", "2024-01-31 24:00"}},
		{"", "not a Unix time", []string{"0", "2024", "2024.10", "20240131", "45322.5", "631151999", "4133980800", "17066934000", "20240131093000"}},
		{"", "--time-format '%d/%m/%Y' or '%m/%d/%Y'", []string{"03/04/2024"}},
		{"", "--time-format '%d.%m.%y %H:%M:%S'", []string{"31.01.24 09:30:00"}},
		{"", "--time-format '%m/%d/%Y %I:%M %p'", []string{"1/31/2024 9:30 PM"}},
		{"", "names its zone CST", []string{"2024-01-31 09:30:00 CST", "Wed Jan 31 09:30:00 CST 2024"}},
		{"", "clocks went forward", []string{"2024-03-31 02:30"}},
		{"unix", "years 100 to 9899", []string{"1706693400120", "-1e100"}},
		{"unix", "is not a number", []string{"", "2024-01-31"}},
		{"excel", "not an Excel time", []string{"60", "1706693400"}},
		{"%d/%m/%Y", "does not match", []string{"03/04/24", "03/04/2024 09:30", "03-04-2024"}},
		{"%d/%m/%Y", "not on the calendar", []string{"30/02/2024", "01/31/2024"}},
		{"%Y-%j", "not on the calendar", []string{"2023-366"}},
	} {
		for _, text := range c.texts {
			if ms, err := timeReaderFor(t, c.format, "Europe/Berlin").parse([]byte(text)); !strings.Contains(withFlags(err), c.want) {
				t.Errorf("%q: got %d, %v; want %s", text, ms, err, c.want)
			}
		}
	}
}

func TestPatternsThatWouldMisread(t *testing.T) {
	for _, pattern := range []string{"dd/MM/yyyy", "%H:%M", "%Y-%M-%d", "%F %H:%m", "%F %I:%M", "%F %p %I", "%F %Q", "%Y%"} {
		if _, err := ParseTimeFormat(pattern); err == nil {
			t.Errorf("%s was accepted", pattern)
		}
	}
}

func TestEveryDayOfFourCenturies(t *testing.T) {
	var r timeReader
	for day := time.Date(1800, 1, 1, 23, 59, 59, 0, time.UTC); day.Year() < 2200; day = day.AddDate(0, 0, 1) {
		text := day.AppendFormat(nil, time.RFC3339)
		if ms, err := r.parse(text); ms != day.UnixMilli() || err != nil {
			t.Fatalf("%s: got %d, %v", text, ms, err)
		}
		if day.AddDate(0, 0, 1).Day() == 1 {
			text = fmt.Appendf(text[:len("2006-01-")], "%d", day.Day()+1)
			if _, err := r.parse(text); !errors.Is(err, errNoSuchTime) {
				t.Fatalf("%s was not refused", text)
			}
		}
	}
}

// Every moment's wall clock reads back as that moment, or as the earlier one that showed the same.
func TestWallClocksReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for _, zone := range []string{"Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe", "Asia/Kathmandu", "Pacific/Apia"} {
		r := timeReaderFor(t, "", zone)
		for range 200 {
			change, _ := time.Unix(5e8+random.Int64N(2e9), 0).In(r.zone).ZoneBounds()
			for range 30 {
				moment := change.Add(time.Duration(random.NormFloat64() * float64([]time.Duration{time.Hour, 48 * time.Hour}[random.IntN(2)])))
				text := moment.Format(time.DateTime)
				ms, err := r.parse([]byte(text))
				got := time.UnixMilli(ms).In(r.zone)
				if err != nil || got.Format(time.DateTime) != text || got.After(moment) || got.Unix() != moment.Unix() && (ms+r.repeatMs)/1000 != moment.Unix() {
					t.Fatalf("%s: got %v, %v", moment, got, err)
				}
			}
		}
	}
}

func TestTimeReadAgainIsTheSame(t *testing.T) {
	r := timeReaderFor(t, "", "Europe/Berlin")
	for _, text := range []string{"", "2024-01-31", "2024-01-31", "2024-10-27 02:30", "2024-10-27 02:30", "x", "x", "2024-01-31", ""} {
		fresh := timeReaderFor(t, "", "Europe/Berlin")
		want, wantErr := fresh.parse([]byte(text))
		if got, err := r.parse([]byte(text)); got != want || (err == nil) != (wantErr == nil) || r.repeatMs != fresh.repeatMs {
			t.Errorf("%q: got %d, %v and a repeat after %d; want %d, %v and %d", text, got, err, r.repeatMs, want, wantErr, fresh.repeatMs)
		}
	}
}
