package cli

import (
	"os"
	"strings"
	"testing"
)

func TestMonthlyChangeOfCO2(t *testing.T) {
	const file = "../../../../../shared/data/co2-concentration.csv"
	if _, err := os.Stat(file); err != nil {
		t.Skipf("the sample data is absent: %v", err)
	}
	data := t.TempDir()
	run := func(line string) string {
		var stdout, stderr strings.Builder
		if Run(t.Context(), append(strings.Fields(line), "--json", "--data", data), nil, &stdout, &stderr) != 0 {
			t.Fatalf("%s: %s", line, &stderr)
		}
		return stdout.String()
	}
	run("update co2 " + file + " --kind stats --bucket 1d --value CO2 --time Date")
	for _, c := range []struct {
		gaps, text string
		want       int
	}{
		{"skip", `"start"`, 746},
		{"skip", `"derivative"`, 737},
		{"interpolate", `"filled": true`, 5},
		{"interpolate", `"derivative"`, 745},
	} {
		reply := run("series co2 --interval month --metric mean --derivative 1 --gaps " + c.gaps)
		if got := strings.Count(reply, c.text); got != c.want {
			t.Errorf("with --gaps %s, %d points have %s, want %d", c.gaps, got, c.text, c.want)
		}
	}
}
