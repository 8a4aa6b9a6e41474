package printable

import "testing"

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
