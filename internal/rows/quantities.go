package rows

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"
	"time"
	"unicode"
)

var (
	durationUnits = map[string]time.Duration{
		"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "μs": time.Microsecond, "ms": time.Millisecond,
		"s": time.Second, "sec": time.Second, "m": time.Minute, "min": time.Minute, "h": time.Hour,
	}
	unitNames = []string{"ns", "us", "ms", "s", "m", "h"}

	errNeedsUnit  = optionErrorf("is a duration or a list of them; to read it as a number, give {unit}, such as ms")
	errTwoNumbers = ambiguity{optionErrorf("may be one number or two; for columns give {format} columns, " +
		"and for a space between thousands {decimal-point} or {decimal-comma}")}
)

func parseUnit(name string) (time.Duration, error) {
	if durationUnits[name] == 0 {
		return 0, errors.New("the units are ns, us, ms, s, m and h")
	}
	return durationUnits[name], nil
}

// fieldUnit is the unit that a format gives a field's numbers, and the one that they are wanted in
// by default. Either may be 0.
type fieldUnit struct{ written, wanted time.Duration }

// setUnit does nothing for a column that is not read.
func (l *layout) setUnit(name string, unit fieldUnit) {
	for i, c := range l.columns {
		if l.names[c.field] == name {
			l.columns[i].unit = unit
		}
	}
}

// numberReader reads the numbers of one column.
type numberReader struct {
	decimal Decimal
	// currency is a sign that may stand before or after them.
	currency string
	// With a wanted unit, they may have units of their own. A bare one is in the written unit.
	fieldUnit
	// wholeLines is set if a space may well stand between columns.
	wholeLines bool
}

func newNumberReader(r *Reader, c column) numberReader {
	n := numberReader{decimal: r.decimal, currency: c.currency}
	if c.role != weightRole {
		n.wanted = cmp.Or(r.plan.each()[c.part].Unit, c.unit.wanted)
		n.written = cmp.Or(c.unit.written, n.wanted)
	}
	_, isLines := r.layout.syntax.(lineSyntax)
	n.wholeLines = isLines && r.decimal == 0
	return n
}

func (n *numberReader) parse(field []byte) (float64, error) {
	if n.wanted == n.written && n.decimal != DecimalComma && n.decimal != doubtedPoint {
		if number, ok := parseSimpleNumber(field); ok {
			return number, nil
		}
	}
	if n.wanted != 0 {
		return n.parseDurations(field)
	}
	if n.wholeLines && bytes.ContainsAny(field, " \t") && !slices.ContainsFunc(bytes.Fields(field), func(word []byte) bool { return !isNumber(string(word)) }) {
		return 0, errTwoNumbers
	}
	number, err := n.decimal.ParseNumber(cutCurrency(field, n.currency))
	if err != nil && !errors.Is(err, ErrMissingNumber) {
		return 0, n.explain(field, err)
	}
	return number, err
}

// explain names the option that would read a field, if one would.
func (n *numberReader) explain(field []byte, err error) error {
	if !errors.Is(err, errNumberAndText) {
		return err
	}
	if sign := currencySign.Find(field); sign != nil && isNumber(string(cutCurrency(field, string(sign)))) {
		return errCurrencies
	}
	withUnit := numberReader{decimal: n.decimal, fieldUnit: fieldUnit{time.Second, time.Second}}
	if _, err := withUnit.parseDurations(field); err == nil {
		return errNeedsUnit
	}
	return err
}

// parseDurations adds up a list, as nginx writes for a request that went to several upstreams.
func (n *numberReader) parseDurations(list []byte) (float64, error) {
	nanoseconds, found := 0.0, false
	for rest := list; rest != nil; {
		var duration []byte
		duration, rest = cutListItem(rest)
		duration = trim(duration)
		if isMissing(duration) {
			continue
		}
		term, err := n.parseDuration(duration)
		if err != nil {
			return 0, err
		}
		nanoseconds, found = nanoseconds+term, true
	}
	number := nanoseconds / float64(n.wanted)
	switch {
	case !found:
		return 0, ErrMissingNumber
	case math.Abs(number) > MaxNumber:
		return 0, errHugeNumber
	}
	return number, nil
}

func cutListItem(list []byte) (item, rest []byte) {
	for at := 0; at+1 < len(list); at++ {
		if list[at+1] == ' ' && (list[at] == ',' || list[at] == ':' && at > 0 && list[at-1] == ' ') {
			return list[:at], list[at+2:]
		}
	}
	return list, nil
}

// parseDuration returns nanoseconds. Whole ones are exact, so 0.118 s is 118 ms and not just under.
func (n *numberReader) parseDuration(text []byte) (float64, error) {
	digits := bytes.TrimRightFunc(text, unicode.IsLetter)
	unit := n.written
	if len(digits) < len(text) {
		unit = durationUnits[string(text[len(digits):])]
	}
	number, err := n.decimal.ParseNumber(trim(digits))
	if err != nil || unit == 0 {
		if compound, err := time.ParseDuration(string(text)); err == nil {
			return float64(compound), nil
		}
		if unit == 0 || errors.Is(err, ErrMissingNumber) || errors.Is(err, errNumberAndText) {
			return 0, errors.New("is not a number or a duration, such as 120ms, 1.5s or 1m30s")
		}
		return 0, err
	}
	nanoseconds := number * float64(unit)
	if whole := math.Round(nanoseconds); math.Abs(whole-nanoseconds) <= 1e-15*math.Abs(nanoseconds) {
		return whole, nil
	}
	return nanoseconds, nil
}
