package rows

import (
	"bytes"
	"slices"
	"strings"
)

const lowerCaseBit = 'a' - 'A'

var (
	monthNames = []string{
		"january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december",
	}
	monthLengths = [...]int{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}
	weekdayNames = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
	// fillers say nothing of the date, as in "the 1st of May 2024 at 09:30".
	fillers = []string{"st", "nd", "rd", "th", "the", "of", "at"}
)

// stamp is a time as it was written.
type stamp struct {
	year, month, day         int
	hour, minute, second, ms int
	// offset is in seconds east of UTC.
	offset              int
	hasClock, hasOffset bool
}

func (s *stamp) valid() bool {
	return s.month >= 1 && s.month <= 12 && s.day >= 1 && s.day <= s.daysInMonth() && s.hour < 24 && s.minute < 60 && s.second <= 60
}

func (s *stamp) daysInMonth() int {
	if s.month == 2 && s.year%4 == 0 && (s.year%100 != 0 || s.year%400 == 0) {
		return 29
	}
	return monthLengths[s.month-1]
}

// timeScanner reads a stamp from text with no allocation. Once it has failed, the stamp means nothing.
type timeScanner struct {
	stamp
	rest   []byte
	failed bool
}

func (s *timeScanner) matched() bool { return !s.failed && len(s.rest) == 0 }

func (s *timeScanner) require(condition bool) { s.failed = s.failed || !condition }

func (s *timeScanner) take(c byte) bool {
	if len(s.rest) == 0 || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// skipSpaces also skips the narrow space that some systems put before AM and PM.
func (s *timeScanner) skipSpaces() {
	if s.take(' '); len(s.rest) > 0 && int8(s.rest[0]) <= ' ' {
		s.rest = bytes.TrimLeft(s.rest, " \u00a0\u202f")
	}
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func countDigits(text []byte) (n int) {
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

func (s *timeScanner) number(fewestDigits, mostDigits int) (value int) {
	n := 0
	for ; n < mostDigits && n < len(s.rest) && isDigit(s.rest[n]); n++ {
		value = value*10 + int(s.rest[n]-'0')
	}
	s.rest = s.rest[n:]
	s.require(n >= fewestDigits)
	return value
}

// nextWord returns the ASCII letters that come next, and leaves them there.
func (s *timeScanner) nextWord() []byte {
	n := 0
	for n < len(s.rest) && (s.rest[n]|lowerCaseBit)-'a' < 26 {
		n++
	}
	return s.rest[:n]
}

// takeWord reports whether the next word is the given one, in any case.
func (s *timeScanner) takeWord(word string) bool {
	if next := s.nextWord(); len(next) != len(word) || !abbreviates(next, word) {
		return false
	}
	s.rest = s.rest[len(word):]
	return true
}

func abbreviates(letters []byte, name string) bool {
	for i, c := range letters {
		if i == len(name) || c|lowerCaseBit != name[i] {
			return false
		}
	}
	return true
}

// name takes three or more letters of one of the names, and returns its place from 1, or else 0.
func (s *timeScanner) name(names []string) int {
	if word := s.nextWord(); len(word) >= 3 {
		for i, name := range names {
			if abbreviates(word, name) {
				s.rest = s.rest[len(word):]
				return i + 1
			}
		}
	}
	return 0
}

// yearFirst reads RFC 3339 and its kin, down to a month: 2024-01-31 9:30, 2024/1/31, 2024-01.
func (s *timeScanner) yearFirst() {
	if len(s.rest) < len("2024-01") || strings.IndexByte("-/.", s.rest[4]) < 0 {
		s.failed = true
		return
	}
	separator := s.rest[4]
	s.year = s.number(4, 4)
	s.require(s.take(separator))
	if s.month, s.day = s.number(1, 2), 1; len(s.rest) == 0 {
		// 2024.10 may be a year with a fraction.
		s.require(separator != '.')
		return
	}
	s.require(s.take(separator))
	if s.day = s.number(1, 2); len(s.rest) > 0 {
		s.require(s.take('T') || s.take(' ') || s.take('t'))
		s.skipSpaces()
		s.clock()
	}
}

// withMonthName reads a date in any order, since the name and a four-digit year leave no doubt:
// 31/Jan/2024:09:30:00 +0100, January 31st 2024, Wed Jan 31 09:30:00 UTC 2024, Jan 2024.
func (s *timeScanner) withMonthName() {
	var years, months, days int
	for s.day = 1; len(s.rest) > 0 && !s.failed; {
		switch digits := countDigits(s.rest); {
		case digits == 4:
			s.year, years = s.number(4, 4), years+1
			s.take(':')
		case digits > 0 && digits < len(s.rest) && s.rest[digits] == ':':
			s.require(!s.hasClock)
			s.clock()
		case digits > 0:
			s.day, days = s.number(1, 2), days+1
		case s.take('/') || s.take(' ') || s.take(',') || s.take('.'):
		case s.take('-'):
			// After the clock it may be the sign of an offset that is out of place.
			s.require(!s.hasClock)
		default:
			if month := s.name(monthNames); month > 0 {
				s.month, months = month, months+1
			} else {
				s.require(s.name(weekdayNames) > 0 || slices.ContainsFunc(fillers, s.takeWord))
			}
		}
	}
	s.require(years == 1 && months == 1 && (days == 1 || days == 0 && !s.hasClock))
}

// clock reads a time of day and its offset, if any: 9:30, 09:30:00.123+01:00, 9:30:00 PM GMT.
func (s *timeScanner) clock() {
	s.hour, s.hasClock = s.number(1, 2), true
	s.require(s.take(':'))
	if s.minute = s.number(2, 2); s.take(':') {
		s.second = s.number(2, 2)
		s.afterSeconds()
	} else {
		s.afterClock()
	}
}

func (s *timeScanner) afterSeconds() {
	if len(s.rest) > 1 && isDigit(s.rest[1]) && (s.take('.') || s.take(',')) {
		s.fraction()
	}
	s.afterClock()
}

func (s *timeScanner) afterClock() {
	s.require(countDigits(s.rest) == 0)
	if s.skipSpaces(); len(s.rest) > 0 && !s.zone() && s.halfOfDay() {
		s.skipSpaces()
		s.zone()
	}
}

// fraction reads the decimals of a second, and keeps three.
func (s *timeScanner) fraction() {
	digits := countDigits(s.rest)
	s.ms = s.number(1, 3) * [...]int{0, 100, 10, 1}[min(digits, 3)]
	s.rest = s.rest[max(digits-3, 0):]
}

// halfOfDay reads AM or PM, if it is next, and applies it to the hour.
func (s *timeScanner) halfOfDay() bool {
	pm := s.takeWord("pm")
	if !pm && !s.takeWord("am") {
		return false
	}
	s.require(s.hour <= 12)
	if s.hour %= 12; pm {
		s.hour += 12
	}
	return true
}

// zone reads Z, UTC, GMT or an offset, if one is next. Other abbreviations can mean several zones.
func (s *timeScanner) zone() bool {
	s.hasOffset = s.take('Z') || s.take('z') || len(s.nextWord()) > 0 && (s.takeWord("utc") || s.takeWord("gmt"))
	sign := 1
	if s.take('-') {
		sign = -1
	} else if !s.take('+') {
		return s.hasOffset
	}
	hours, minutes := s.number(2, 2), 0
	if s.take(':') || countDigits(s.rest) > 0 {
		minutes = s.number(2, 2)
	}
	s.require(hours < 24 && minutes < 60 && countDigits(s.rest) == 0)
	s.offset, s.hasOffset = sign*(hours*60+minutes)*60, true
	// Go writes an abbreviation after the offset.
	if s.skipSpaces(); isAbbreviation(s.rest) {
		s.rest = nil
	}
	return true
}

func isAbbreviation(text []byte) bool {
	return len(text) >= 3 && len(text) <= 5 && !slices.ContainsFunc(text, func(c byte) bool { return c < 'A' || c > 'Z' })
}
