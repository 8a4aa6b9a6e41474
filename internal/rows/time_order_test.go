package rows

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestTimesThatNeedTheirRows(t *testing.T) {
	column := func(prefix, times string) string {
		return "t\n" + prefix + strings.ReplaceAll(times, "|", "\n"+prefix) + "\n"
	}
	autumn := func(clocks string) string { return column("2024-10-27 ", clocks) }
	utc := func(clocks string) string {
		return "2024-10-27T" + strings.ReplaceAll(clocks, "|", ":00|2024-10-27T") + ":00"
	}
	const untold = "!was shown twice by the clocks of that --zone"
	berlin, year := with("time=t", "zone=Europe/Berlin"), with("time=t", "year=2023")
	checkCases(t, blockSizes, []fileCase{
		{"f.csv", autumn("02:20|02:50|02:05|02:20"), berlin, utc("00:20|00:50|01:05|01:20")},
		{"f.csv", autumn("03:10|02:40|02:10|02:40|02:10"), berlin, utc("02:10|01:40|01:10|00:40|00:10")},
		{"f.csv", autumn("02:00|02:00|03:00"), berlin, utc("00:00|01:00|02:00")},
		{"f.csv", column("", "Dec 30 10:00:00|Dec 31 23:59:59|Jan  1 00:00:00|Dec 31 23:59:58|Feb 29 12:00:00"), year,
			"2023-12-30T10:00:00|2023-12-31T23:59:59|2024-01-01T00:00:00|2023-12-31T23:59:58|2024-02-29T12:00:00"},
		{"f.csv", column("", "Jan 9|Jan 2|Dec 26"), year, "2023-01-09T00:00:00|2023-01-02T00:00:00|2022-12-26T00:00:00"},
		{"f.csv", column("", "Jan 9|Dec 26|2020-01-01"), year, "2023-01-09T00:00:00|2023-12-26T00:00:00|2020-01-01T00:00:00"},
		{"f.csv", column("", "31.12.|01.01."), append(year, "time-format=%d.%m."), "2023-12-31T00:00:00|2024-01-01T00:00:00"},
		{"f.csv", "day,clock\n2025-05-06,7:08 PM\n", with("time=day,clock"), "2025-05-06T19:08:00"},
		{"f.csv", "\"at,utc\",n\n2025-05-06,1\n", with("time=at,utc"), "2025-05-06T00:00:00"},
		{"f.jsonl", `{"d":"2025-05-06","c":"07:08:09"}`, with("time=d,c"), "2025-05-06T07:08:09"},
	})
	checkCases(t, oneBlock, []fileCase{
		{"f.csv", autumn("01:30|02:30|03:30"), berlin, untold},
		{"f.csv", autumn("02:30|02:10|02:50|02:05|02:40"), berlin, untold},
		{"f.csv", autumn("01:00|01:00|02:00|02:00|02:00|02:00"), berlin, untold},
		{"f.csv", column("", "02/05/2025 08:00|25/05/2025 09:30"), with("time=t"), "2025-05-02T08:00:00|2025-05-25T09:30:00"},
		{"f.csv", column("", "2/5/2025|5/25/2025 9:30 PM"), with("time=t"), "2025-02-05T00:00:00|2025-05-25T21:30:00"},
		{"f.csv", column("", "2025-01-01|02/05/2025"), with("time=t"), "!--time-format"},
		{"f.csv", column("", "25/05/2025|05/25/2025"), with("time=t"), "!--time-format"},
		{"f.csv", column("", "1700000000|4000123123"), with("time=t"), "!over a year ahead as a Unix time; give --time-format"},
	})
}

// Rows at any steady pace, in either direction, read back as their moments, also where a load resumes.
func TestRepeatedHourReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for round := range 120 {
		options := given(t, "time", "t", "zone", []string{"Europe/Berlin", "America/New_York", "Australia/Lord_Howe"}[round%3])
		change, _ := time.Date(2024, []time.Month{12, 12, 6}[round%3], 1, 0, 0, 0, 0, options.Zone).ZoneBounds()
		pace := time.Duration(20+random.IntN(800)) * time.Second
		var want []int64
		for at := change.Add(-2*time.Hour + time.Duration(random.IntN(600))*time.Second); at.Before(change.Add(2 * time.Hour)); at = at.Add(pace) {
			want = append(want, at.UnixMilli())
		}
		if round%2 == 1 {
			slices.Reverse(want)
		}
		text := "t\n"
		for _, ms := range want {
			text += time.UnixMilli(ms).In(options.Zone).Format(time.DateTime) + "\n"
		}
		plan := mustPlan(t, statsSpec(), options)
		got := readText(t, "f.csv", text, plan, 64)
		if got.err != nil || !slices.Equal(got.GetTimesUnixMs(), want) {
			t.Fatalf("every %v in %v, round %d: error %v, got\n%v, want\n%v", pace, options.Zone, round, got.err, got.GetTimesUnixMs(), want)
		}
		counted := 1 + random.IntN(len(want)-1)
		early := readText(t, "f.csv", text[:lengthOfLines([]byte(text), 1+counted)], mustPlan(t, statsSpec(), Options{Time: "t"}), 64)
		if rest := resume(t, "f.csv", text, plan, early.end); !slices.Equal(rest.GetTimesUnixMs(), want[counted:]) {
			t.Fatalf("every %v in %v, after %d rows: got %v, error %v", pace, options.Zone, counted, rest.GetTimesUnixMs(), rest.err)
		}
	}
}

func resume(t *testing.T, name, text string, plan *Plan, mark Mark) outcome {
	t.Helper()
	file, err := openText(t, name, text, plan, 32)
	if err != nil {
		t.Fatal(err)
	}
	if match, err := file.Resume(t.Context(), mark); match != Continues || err != nil {
		t.Fatal(match, err)
	}
	return readRest(t, file)
}

func TestResumedLoadKnowsTheRowsAbove(t *testing.T) {
	filler := func(row string) string { return strings.Repeat(row+"\n", 20) }
	for _, c := range []struct {
		name, early, late string
		options           []string
		want              string
	}{
		{"f", "#Fields: a n\n" + filler("0 1") + "#Fields: n a\n" + filler("1 0"), "7 0\n", with("format", "w3c", "value", "n"), "[7] []"},
		{"f.csv", "t\n" + filler("Dec 31 00:00") + filler("Jan 1 00:00"), "Jan 2 00:00\n", with("time", "t", "year", "1969"), "[] [86400000]"},
		{"f.csv", "who,n\n" + filler("a,1"), "b,2\nTotal,22\n", with("value", "n"), "[2] []"},
	} {
		plan := mustPlan(t, statsSpec(), given(t, c.options...))
		rest := resume(t, c.name, c.early+c.late, plan, readText(t, c.name, c.early, plan, 32).end)
		if got := fmt.Sprint(rest.GetValues(), rest.GetTimesUnixMs()); got != c.want || rest.err != nil {
			t.Errorf("%q: got %s, error %v; want %s", c.options, got, rest.err, c.want)
		}
	}
}
