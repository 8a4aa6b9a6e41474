package query

import (
	"slices"
	"testing"
	"time"
)

// watchClock returns the instants at which hours and days start, by looking at the clock each minute.
func watchClock(from, to time.Time) (hourStarts, dayStarts []int64) {
	latestDate := from.Format(time.DateOnly)
	for before, now := from, from.Add(time.Minute); now.Before(to); before, now = now, now.Add(time.Minute) {
		if now.Minute() == 0 || now.Format("02 15") != before.Format("02 15") {
			hourStarts = append(hourStarts, now.UnixMilli())
		}
		if date := now.Format(time.DateOnly); date > latestDate {
			dayStarts, latestDate = append(dayStarts, now.UnixMilli()), date
		}
	}
	return hourStarts, dayStarts
}

func TestHoursAndDaysFollowTheClock(t *testing.T) {
	for name, changes := range map[string][]string{
		"Europe/Berlin":       {"2024-03-31", "2024-10-27", "2040-12-31", "9000-10-26"},
		"Asia/Kathmandu":      {"1986-01-01"},               // From +05:30 to +05:45, at midnight.
		"Australia/Lord_Howe": {"2024-04-07", "2024-10-06"}, // By half an hour.
		"Pacific/Chatham":     {"2024-04-07", "2024-09-29"}, // At 02:45.
		"Pacific/Apia":        {"2011-12-30"},               // A day is skipped.
		"Pacific/Kwajalein":   {"1969-09-30"},               // 23 hours are repeated.
		"America/Sao_Paulo":   {"2018-02-18", "2018-11-04"}, // At midnight.
		"America/Havana":      {"2024-11-03"},               // Midnight comes twice.
		"America/St_Johns":    {"2006-04-02", "2006-10-29"}, // At 00:01, so back into the day before.
		"Antarctica/Troll":    {"2024-03-31", "2024-10-27"}, // By two hours.
	} {
		z, err := loadZone(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, date := range changes {
			t.Run(name+"/"+date, func(t *testing.T) {
				middle, err := time.Parse(time.DateOnly, date)
				if err != nil {
					t.Fatal(err)
				}
				hourStarts, dayStarts := watchClock(middle.AddDate(0, 0, -3).In(z.Location), middle.AddDate(0, 0, 4))
				wantEdges(t, hours{z}, hourStarts)
				wantEdges(t, dates{zone: z, days: 1}, dayStarts)
			})
		}
	}
}

func wantEdges(t *testing.T, r ruler, edges []int64) {
	t.Helper()
	for i, end := range edges[1:] {
		start := edges[i]
		inside := []int64{end - 1}
		for at := start; at < end; at += 10 * time.Minute.Milliseconds() {
			inside = append(inside, at)
		}
		if bad := slices.IndexFunc(inside, func(at int64) bool { return r.floor(at) != start || r.next(at) != end }); bad >= 0 {
			at := inside[bad]
			t.Fatalf("%T put %d in [%d, %d), want [%d, %d)", r, at, r.floor(at), r.next(at), start, end)
		}
	}
	if got, want := r.count(edges[0], edges[len(edges)-1]), int64(len(edges)); got < want-1 || got > want+1 {
		t.Errorf("%T counted %d intervals, want %d give or take one", r, got, want)
	}
}
