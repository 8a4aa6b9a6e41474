package rows

import "strings"

// fixedWidth reads the forms that programs write, RFC 3339 with its space form and that of an access
// log, by position. That is several times faster than scanning them.
func (s *timeScanner) fixedWidth() bool {
	var century, year, clockAt int
	switch text := s.rest; {
	case len(text) >= len("2024-01-31T09:30:00") && text[4] == '-' && text[7] == '-' && (text[10] == 'T' || text[10] == ' '):
		century, year, s.month, s.day, clockAt = twoDigits(text[0:]), twoDigits(text[2:]), twoDigits(text[5:]), twoDigits(text[8:]), 11
	case len(text) >= len("31/Jan/2024:09:30:00") && text[2] == '/' && text[6] == '/' && text[11] == ':':
		century, year, s.month, s.day, clockAt = twoDigits(text[7:]), twoDigits(text[9:]), shortMonth(text[3:6]), twoDigits(text[0:]), 12
	default:
		return false
	}
	clock, tail := s.rest[clockAt:clockAt+8], s.rest[clockAt+8:]
	s.year, s.hour, s.minute, s.second, s.hasClock = 100*century+year, twoDigits(clock[0:]), twoDigits(clock[3:]), twoDigits(clock[6:]), true
	if clock[2] != ':' || clock[5] != ':' || century|year|s.month|s.day|s.hour|s.minute|s.second < 0 {
		return false
	}
	if s.rest = tail; len(tail) > 0 {
		s.afterSeconds()
	}
	return s.matched()
}

// twoDigits returns -1 for anything else.
func twoDigits(text []byte) int {
	if tens, ones := text[0]-'0', text[1]-'0'; tens <= 9 && ones <= 9 {
		return int(tens*10 + ones)
	}
	return -1
}

// shortMonth returns -1 for anything but Jan to Dec.
func shortMonth(name []byte) int {
	if at := strings.Index("JanFebMarAprMayJunJulAugSepOctNovDec", string(name)); at%3 == 0 {
		return at/3 + 1
	}
	return -1
}
