package rows

import (
	"bytes"
	"testing"
)

// given returns the options that pairs of names and texts stand for.
func given(t testing.TB, pairs ...string) Options {
	t.Helper()
	var options Options
	for ; len(pairs) > 0; pairs = pairs[2:] {
		known := false
		for _, option := range OptionTable() {
			if option.Name != pairs[0] {
				continue
			}
			known = true
			if err := option.Set(&options, pairs[1]); err != nil {
				t.Fatal(err)
			}
		}
		if !known {
			t.Fatalf("there is no option %s", pairs[0])
		}
	}
	return options
}

func TestPlansTogetherGetWhatEachGetsAlone(t *testing.T) {
	plans := []*Plan{
		mustPlan(t, quantileSpec(), given(t, "value", "ms", "skip-bad", "true")),
		mustPlan(t, hybridSpec(), given(t, "item", "path", "rewrite", `path:\d+=N`, "skip-bad", "true")),
		mustPlan(t, hybridSpec(), given(t, "item", "path", "keep", "ms!=2", "skip-bad", "true")),
	}
	for name, text := range map[string]string{
		"f.csv":   "path,ms\n/a/1,1\n/a/2,2\n/b,slow\n\"\n",
		"f.jsonl": `{"path":"/a/1","ms":1}` + "\n" + `{"path":"/a/2","ms":2}` + "\n" + `{"path":"/b","ms":"slow"}` + "\n{]\n",
	} {
		only := func(plan *Plan) (batch *Batch) {
			file, err := openText(t, name, text, plan, blockSize)
			if err == nil {
				err = file.Batches(t.Context(), func(b *Batch) { batch = b })
			}
			if err != nil {
				t.Fatal(err)
			}
			return batch
		}
		together := only(Together(plans...))
		if together.Records != 4 || together.SkippedRecords != 2 {
			t.Errorf("%s: %d records, %d skipped; want 4 and 2", name, together.Records, together.SkippedRecords)
		}
		for i, plan := range plans {
			got, want := together.Parts[i], only(plan)
			if !bytes.Equal(got.Encoded, want.Encoded) || got.Rows < 2 || got.Skipped.Rows() != want.Skipped.Rows() {
				t.Errorf("%s, plan %d: got %+v, want %+v", name, i, got, want)
			}
		}
	}
}
