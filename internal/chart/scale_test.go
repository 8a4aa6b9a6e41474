package chart

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func ticksText(s scale) string {
	return strings.Join(times(len(s.ticks), func(i int) string { return strings.TrimSpace(s.ticks[i].label + " " + s.ticks[i].detail) }), "|")
}

func TestLinearTicks(t *testing.T) {
	for want, numbers := range map[string][]float64{
		"0|1":                       {0},
		"0|1|2":                     {1, 2, 0},
		"0|2|4|6|8|10":              {7},
		"-0.2|-0.1|0|0.1|0.2":       {-0.15, 0.2},
		"0|1,000|2,000|3,000|4,000": {12, 3900},
		"0|20k|40k|60k|80k":         {0, 79_000},
		"1,000,000,001|1,000,000,002|1,000,000,003": {1e9 + 1, 1e9 + 3},
		"0|1e-09|2e-09|3e-09|4e-09":                 {0, 3.9e-9},
	} {
		var e extent
		e.add(numbers...)
		if got := ticksText(e.linear(4)); got != want {
			t.Errorf("%v: got %s, want %s", numbers, got, want)
		}
	}
}

func TestScalesCoverAnyNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		low := random.NormFloat64() * math.Pow10(random.IntN(600)-320)
		high := low + math.Abs(low)*random.Float64()*math.Pow10(random.IntN(30)-18)
		var e extent
		e.add(low, high)
		scales := []scale{e.linear(4)}
		if low > 0 {
			scales = append(scales, e.logarithmic(7, shortest))
		}
		for _, s := range scales {
			slack := max(math.Abs(high)*1e-8, 1e-280)
			if !(s.from < s.to && s.from <= low+slack && s.to >= high-slack) || len(s.ticks) < 2 || len(s.ticks) > 9 ||
				s.ticks[0].label == s.ticks[1].label || math.IsNaN(float64(s.place(low, 0, 1))) {
				t.Fatalf("%v to %v gives %v to %v, with ticks %s", low, high, s.from, s.to, ticksText(s))
			}
		}
	}
}

func TestTimeTicksFollowTheZone(t *testing.T) {
	for _, test := range []struct{ zone, from, to, want string }{
		{"Asia/Kolkata", "2025-03-03T17:00:00Z", "2025-03-03T22:00:00Z", "23:00 3 Mar 2025|00:00 4 Mar 2025|01:00|02:00|03:00"},
		{"Europe/Berlin", "2024-10-26T23:00:00Z", "2024-10-27T04:00:00Z", "01:00 27 Oct 2024|02:00|02:00|03:00|04:00|05:00"},
		{"America/Sao_Paulo", "2018-11-01T03:00:00Z", "2018-11-06T03:00:00Z", "1 Nov 2018|2 Nov|3 Nov|4 Nov|5 Nov|6 Nov"},
		{"UTC", "2024-12-20T00:00:00Z", "2025-01-20T00:00:00Z", "23 Dec 2024|30 Dec|6 Jan 2025|13 Jan|20 Jan"},
		{"UTC", "2024-10-15T00:00:00Z", "2025-04-01T00:00:00Z", "Nov 2024|Dec|Jan 2025|Feb|Mar|Apr"},
		{"UTC", "1958-03-01T00:00:00Z", "2020-04-01T00:00:00Z", "1960|1970|1980|1990|2000|2010|2020"},
		{"UTC", "0001-01-01T00:00:00Z", "9999-01-01T00:00:00Z", "2000|4000|6000|8000"},
	} {
		zone, err := time.LoadLocation(test.zone)
		if err != nil {
			t.Fatal(err)
		}
		from, _ := time.Parse(time.RFC3339, test.from)
		to, _ := time.Parse(time.RFC3339, test.to)
		if got := ticksText(timeScale(float64(from.UnixMilli()), float64(to.UnixMilli()), 0, zone)); got != test.want {
			t.Errorf("%s from %s: got %s, want %s", test.zone, test.from, got, test.want)
		}
	}
}
