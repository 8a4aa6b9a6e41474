package cli

import (
	"io"
	"strings"
	"testing"
)

func TestOfferedWordsAreAccepted(t *testing.T) {
	dir := t.TempDir()
	run := func(args ...string) (int, string) {
		var stderr strings.Builder
		return Run(t.Context(), append(args, "--data", dir), strings.NewReader(""), io.Discard, &stderr), stderr.String()
	}
	for flag, words := range flagWords {
		var command string
		for _, name := range []string{"update", "outliers", "series"} {
			if found, _, _ := new(app).newRoot().Find([]string{name}); found.Flags().Lookup(flag) != nil {
				command = name
			}
		}
		if status, _ := run(command, "missing", "--"+flag, "nonsense"); status != exitUsage {
			t.Errorf("%s --%s takes any word", command, flag)
		}
		for _, word := range words {
			if status, message := run(command, "missing", "--"+flag, word); status == exitUsage && strings.Contains(message, `"`+word+`"`) {
				t.Errorf("--%s %s: %s", flag, word, message)
			}
		}
	}
}
