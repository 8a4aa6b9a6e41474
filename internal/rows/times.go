package rows

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"time"
)

const (
	secondsPerDay = 24 * 60 * 60
	yearMs        = 366 * secondsPerDay * 1000
)

var (
	// A summary takes times in the years 100 to 9899.
	minTimeMs, endTimeMs = yearStartMs(100), yearStartMs(9900)
	// In the years 1990 to 2100 the size of a Unix time tells its unit.
	minUnixMs, endUnixMs = yearStartMs(1990), yearStartMs(2101)

	// startMs spares most rows a look at the clock.
	startMs = time.Now().UnixMilli()

	errFarAhead     = ambiguity{optionErrorf("is over a year ahead as a Unix time; give {time-format} unix, unix-ms or a pattern such as '%%Y%%m%%d%%H'")}
	errNotTime      = optionErrorf("is not a time in a known form, such as 2024-01-31T09:30:00Z; give its form with {time-format}")
	errNoSuchTime   = errors.New("is not on the calendar or the clock")
	errTimeRange    = errors.New("is not in the years 100 to 9899")
	errNotUnixTime  = optionErrorf("is not a Unix time of 1990 to 2100; give {time-format} unix, unix-ms, excel or a pattern such as '%%Y%%m%%d'")
	errSkippedClock = optionErrorf("does not exist in that {zone}, whose clocks went forward past it; check {zone}")
	errNotExcelTime = errors.New("is not an Excel time, which is a number of days from 61")
)

func yearStartMs(year int) int64 { return time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli() }

// timeReader turns fields into Unix milliseconds. It is for one goroutine.
type timeReader struct {
	format  TimeFormat
	decimal Decimal
	// zone is that of a time with no offset. Nil is UTC.
	zone *time.Location
	// year is that of a time with none, or 0. dateOrder is that of a date with its year last.
	year      int
	dateOrder dateOrder

	// These are about the last time: how much later the zone's clocks showed it again, if they did,
	// and whether it had no year.
	repeatMs   int64
	lackedYear bool
	// zoneName is the abbreviation in the time that is being read. hadZoneName is set if the last had one.
	zoneName    string
	hadZoneName bool

	// Neighbouring rows often have the same time.
	lastText []byte
	lastMs   int64
	// layout is the index of the common layout that fitted last.
	layout int
	// The zone has one offset all through this span of wall-clock seconds.
	steadyFrom, steadyTo, steadyOffset int64
}

func newTimeReader(r *Reader, c column) timeReader {
	plan := r.plan.each()[c.part]
	return timeReader{format: plan.TimeFormat, decimal: r.decimal, zone: plan.Zone, year: plan.Year, dateOrder: c.dateOrder}
}

func (r *timeReader) setYear(year int) {
	if year != r.year {
		r.year = year
		r.lastText = r.lastText[:0]
	}
}

// parseAt reads the time at a line, with what the rows around it show. The order may be nil.
func (r *timeReader) parseAt(text []byte, line int, order *timeOrder) (int64, error) {
	if r.year != 0 {
		r.setYear(order.years.at(line))
	}
	ms, err := r.parse(text)
	if err != nil || r.repeatMs == 0 {
		return ms, err
	}
	switch order.passes.at(line) {
	case firstPass:
		return ms, nil
	case secondPass:
		return ms + r.repeatMs, nil
	default:
		return 0, errRepeatedClock
	}
}

// parse takes the earlier moment for a time that the clocks showed twice.
func (r *timeReader) parse(text []byte) (int64, error) {
	if len(text) > 0 && string(text) == string(r.lastText) {
		return r.lastMs, nil
	}
	r.repeatMs = 0
	r.lastText = r.lastText[:0]
	ms, err := r.parseAnew(text)
	if err == nil {
		r.lastText = append(r.lastText, text...)
		r.lastMs = ms
	}
	return ms, err
}

func (r *timeReader) parseAnew(text []byte) (ms int64, err error) {
	switch r.format {
	case "":
		ms, err = r.parseKnownForm(text)
	case unixSeconds:
		ms, err = r.parseUnix(text, 1000)
	case unixMillis:
		ms, err = r.parseUnix(text, 1)
	case excelDays:
		ms, err = r.parseExcel(text)
	default:
		ms, err = r.parsePattern(string(text))
	}
	if err == nil && (ms < minTimeMs || ms >= endTimeMs) {
		return 0, errTimeRange
	}
	return ms, err
}

// parseUnixBySize reads seconds, milliseconds, microseconds or nanoseconds. They have 9 or 10
// digits, 12 or 13, and so on, so the milliseconds are the first 12 or 13 digits.
func parseUnixBySize(whole, fraction []byte) (int64, error) {
	const fewestDigits, mostDigits = 9, 19
	if len(whole) < fewestDigits || len(whole) > mostDigits {
		return 0, errNotUnixTime
	}
	digits := [mostDigits]byte([]byte("0000000000000000000"))
	copy(digits[copy(digits[:], whole):], fraction)
	ms, _ := strconv.ParseInt(string(digits[:12+len(whole)%3]), 10, 64)
	if ms < minUnixMs || ms >= endUnixMs {
		return 0, errNotUnixTime
	}
	// 2025030309 is an hour in 2025, and a Unix time in 2034.
	if ms > startMs+yearMs && ms > time.Now().UnixMilli()+yearMs {
		return 0, errFarAhead
	}
	return ms, nil
}

// parseNumber has no missing number, since a row without its time is bad.
func (r *timeReader) parseNumber(text []byte) (float64, error) {
	if isMissing(text) {
		return 0, errNotNumber
	}
	return r.decimal.ParseNumber(text)
}

func (r *timeReader) parseUnix(text []byte, unitMs float64) (int64, error) {
	number, err := r.parseNumber(text)
	if err != nil {
		return 0, err
	}
	// Rounding to microseconds first keeps 1.001 s from becoming 1000 ms.
	ms := math.Floor(math.Round(number*unitMs*1000) / 1000)
	return int64(max(float64(minTimeMs-1), min(ms, float64(endTimeMs)))), nil
}

// parseExcel rounds to the second, as the five decimals that Excel shows are good for no more.
// Days before 61 are off by its 29 February 1900.
func (r *timeReader) parseExcel(text []byte) (int64, error) {
	const firstDay, unixEpochDay, endDay = 61, 25569, 3e6
	days, err := r.parseNumber(text)
	if err != nil {
		return 0, err
	}
	if days < firstDay || days > endDay {
		return 0, errNotExcelTime
	}
	seconds, err := r.inZone(int64(math.Round((days-unixEpochDay)*secondsPerDay)), days != math.Trunc(days))
	return seconds * 1000, err
}

// timeParts says how much of a time was written.
type timeParts int

const (
	dateOnly timeParts = iota
	withClock
	withOffset
)

// place returns the moment that t stands for. One with no offset was read as if in UTC.
func (r *timeReader) place(t time.Time, parts timeParts) (int64, error) {
	if parts == withOffset {
		return t.UnixMilli(), nil
	}
	seconds, err := r.inZone(t.Unix(), parts == withClock)
	return seconds*1000 + int64(t.Nanosecond()/1e6), err
}

// inZone returns the first moment at which the zone's clocks showed wall, which counts seconds as
// if in UTC. A date with no clock stands for the start of its day, even if that has no midnight.
func (r *timeReader) inZone(wall int64, hasClock bool) (int64, error) {
	if r.zoneName != "" {
		return r.inNamedZone(wall)
	}
	if r.zone == nil || wall >= r.steadyFrom && wall < r.steadyTo {
		return wall - r.steadyOffset, nil
	}
	before := r.offsetAt(wall - 2*secondsPerDay)
	after := r.offsetAt(wall + 2*secondsPerDay)
	if before == after {
		r.steadyFrom = wall - secondsPerDay
		r.steadyTo = wall + secondsPerDay
		r.steadyOffset = before
		return wall - before, nil
	}
	switch shownBefore, shownAfter := r.offsetAt(wall-before) == before, r.offsetAt(wall-after) == after; {
	case shownBefore && shownAfter && hasClock:
		r.repeatMs = (before - after) * 1000
	case shownBefore:
	case shownAfter:
		return wall - after, nil
	case hasClock:
		return 0, errSkippedClock
	}
	return wall - before, nil
}

// inNamedZone takes the offset that the zone has under an abbreviation, then or in the other season.
func (r *timeReader) inNamedZone(wall int64) (int64, error) {
	for _, days := range []int64{-2, 2, -183, 183} {
		if name, offset := time.Unix(wall+days*secondsPerDay, 0).In(cmp.Or(r.zone, time.UTC)).Zone(); name == r.zoneName {
			return wall - int64(offset), nil
		}
	}
	return 0, ambiguity{optionErrorf("names its zone %s, which can mean several; give a {zone} that has it, such as America/Chicago for CST", r.zoneName)}
}

func (r *timeReader) offsetAt(unix int64) int64 {
	_, offset := time.Unix(unix, 0).In(r.zone).Zone()
	return int64(offset)
}
