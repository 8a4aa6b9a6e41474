package rows

import (
	"fmt"
	"testing"
)

func TestOnlyOptionsTakeThePrefix(t *testing.T) {
	got := readText(t, "{f}.csv", "{time},b\n", mustPlan(t, quantileSpec(), Options{Value: "{set}"}), blockSize)
	for _, prefix := range []string{"", "--"} {
		want := `load: {f}.csv: there is no column "{set}" for ` + prefix + `value COL; the header has "{time}", "b"`
		if message := Message(fmt.Errorf("load: %w", got.err), prefix); message != want {
			t.Errorf("got %s, want %s", message, want)
		}
	}
}
