package rows

import (
	"strings"
	"testing"
)

func TestOptionsThatCannotWork(t *testing.T) {
	for want, pairs := range map[string][]string{
		"not both":           {"log-format", "common", "pattern", "(?P<a>.)"},
		"leave out --format": {"log-format", "common", "format", "csv"},
		"has no lines":       {"format", "json", "unwrap", "cri"},
		"needs its # lines":  {"format", "w3c", "comment", "#"},
		"or give --year":     {"time-format", "%d.%m."},
	} {
		if _, err := NewPlan(statsSpec(), given(t, pairs...)); !strings.Contains(withFlags(err), want) {
			t.Errorf("%q: got %v, want %s", pairs, err, want)
		}
	}
	for pattern, want := range map[string]string{`(\d+)`: "no named group", `(?P<a>x)(?=y)`: "at character 9 of the expression: invalid or unsupported Perl syntax: `(?=`"} {
		if _, err := parsePattern(pattern); !strings.Contains(withFlags(err), want) {
			t.Errorf("%s: got %v, want %s", pattern, err, want)
		}
	}
}
