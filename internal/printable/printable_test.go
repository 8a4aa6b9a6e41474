package printable

import (
	"testing"
	"time"
)

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"plain \"é\" \\ 東京 \ufffd": "plain \"é\" \\ 東京 \ufffd",
		"\x1b[2Jgone":              `\x1b[2Jgone`,
		"a\r\nb\x00\x7f":           `a\r\nb\x00\x7f`,
		"\u009b31m":                `\u009b31m`,
		"abc\u202efed\u2028":       `abc\u202efed\u2028`,
		"\xff\x9b\uffff":           `\xff\x9b\uffff`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{0: "0s", 90 * time.Minute: "1h30m", 168 * time.Hour: "7d", 1500 * time.Millisecond: "1s500ms"} {
		if got := Duration(d); got != want {
			t.Errorf("Duration(%v) = %s, want %s", d, got, want)
		}
	}
}

func TestCommas(t *testing.T) {
	for number, want := range map[string]string{"0": "0", "-123": "-123", "-1234.5678": "-1,234.5678", "1000000": "1,000,000"} {
		if got := Commas(number); got != want {
			t.Errorf("Commas(%s) = %s, want %s", number, got, want)
		}
	}
}
