package input

import (
	"errors"
	"strings"
	"time"
)

// A summary takes times in the years 100 to 9899.
var (
	minTimeMs = time.Date(100, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	endTimeMs = time.Date(9900, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()

	errNotTime   = errors.New("is not a time; write it as in RFC 3339, such as 2024-01-31T09:30:00Z")
	errTimeRange = errors.New("is not in the years 100 to 9899")
)

// parseTime returns Unix milliseconds.
func parseTime(text []byte) (int64, error) {
	var buffer [len("2006-01-02T15:04:05.999999999-07:00")]byte
	if isAccessLogTime(text) {
		text = appendAccessLogTime(buffer[:0], text)
	} else if len(text) > len(time.DateTime) {
		text = appendStrictTime(buffer[:0], text)
	}
	var t time.Time
	if t.UnmarshalText(text) != nil {
		return 0, errNotTime
	}
	ms := t.UnixMilli()
	if ms < minTimeMs || ms >= endTimeMs {
		return 0, errTimeRange
	}
	return ms, nil
}

func isAccessLogTime(text []byte) bool {
	return len(text) == len("02/Jan/2006:15:04:05 -0700") && text[2] == '/' && text[6] == '/' && text[11] == ':' && text[20] == ' '
}

// appendAccessLogTime rearranges a time as RFC 3339, which package time reads several times faster
// than any other layout. An unknown month becomes 00.
func appendAccessLogTime(out, text []byte) []byte {
	var month byte
	if at := strings.Index("JanFebMarAprMayJunJulAugSepOctNovDec", string(text[3:6])); at%3 == 0 {
		month = byte(at/3 + 1)
	}
	out = append(out, text[7:11]...)
	out = append(out, '-', '0'+month/10, '0'+month%10, '-', text[0], text[1], 'T')
	out = append(out, text[12:20]...)
	return append(out, text[21], text[22], text[23], ':', text[24], text[25])
}

// appendStrictTime mends the usual liberties with RFC 3339: a space for the T, and an offset with
// no colon.
func appendStrictTime(out, text []byte) []byte {
	out = append(out, text...)
	if separator := len(time.DateOnly); out[separator] == ' ' {
		out[separator] = 'T'
	}
	if n := len(out); out[n-5] == '+' || out[n-5] == '-' {
		out = append(out[:n-2], ':', out[n-2], out[n-1])
	}
	return out
}
