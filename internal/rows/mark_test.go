package rows

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestFileCutAnywhereCountsEachRowOnce(t *testing.T) {
	plan := mustPlan(t, hybridSpec(), Options{Item: "item", HoldBack: true})
	for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
		text := strings.ReplaceAll("n,item\n1,a\n\n2,\"b\nb\"\n3,c\n4,d\n\n", "\n", lineEnd)
		for cut := range len(text) {
			for _, size := range blockSizes {
				first := readText(t, "f.csv", text[:cut], plan, size)
				file, err := openText(t, "f.csv", text, plan, size)
				if err == nil && len(first.lines) > 0 {
					_, err = file.Resume(t.Context(), first.end)
				}
				if err := errors.Join(first.err, err); err != nil {
					t.Fatalf("%q, block size %d: %v", text[:cut], size, err)
				}
				second := readRest(t, file)
				items, lines := append(first.GetItems(), second.GetItems()...), append(first.lines, second.lines...)
				if !slices.Equal(items, []string{"a", "b\nb", "c", "d"}) || !slices.Equal(lines, []int{2, 4, 6, 7}) ||
					second.end != readText(t, "f.csv", text, plan, size).end {
					t.Fatalf("%q, block size %d: got %q on lines %v, up to %v", text[:cut], size, items, lines, second.end)
				}
			}
		}
	}
}

func TestCompareTellsHowAFileGoesOn(t *testing.T) {
	plan := mustPlan(t, hybridSpec(), Options{Item: "k"})
	const counted = "k,n\na,1\nb,2"
	mark := readText(t, "f.csv", counted, plan, blockSize).end
	for text, want := range map[string]Match{
		counted:                 Ends,
		counted + "\n\n \n":     Ends,
		counted + "\nTotal,3\n": Ends,
		counted + "\r\n\r\nc,3": Continues,
		counted + "0\n":         RowGrew,
		"k,n\na,1\nx,2\nc,3\n":  Differs,
		"k,n\na,1\n":            Differs,
		"K,renamed\na,1\nb,2\n": Ends,
	} {
		for _, size := range blockSizes {
			file, err := openText(t, "f.csv", text, plan, size)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := file.Compare(t.Context(), mark); got != want || err != nil {
				t.Errorf("%q, block size %d: got %v, %v, want %v", text, size, got, err, want)
			}
		}
	}
}

func TestSelectionFollowsOnlyTheOptionsThatPickRows(t *testing.T) {
	base := Options{Value: "ms", Set: map[string]string{"host": "a"}}
	// Summaries have stored it: were it to change, they would count their files again.
	const stored = 0x9cee084bb7bfad06
	same := Options{
		Value: "MS", Time: TimeOfArrival, Set: base.Set, LabelFrom: map[string]string{"path": "Path"},
		SkipBad: true, KeepTotals: true, Decimal: DecimalComma, Format: CSV,
	}
	if base.Selection() != stored || same.Selection() != stored {
		t.Errorf("got %#x and %#x, want %#x", base.Selection(), same.Selection(), uint64(stored))
	}
	for i, change := range []func(*Options){
		func(o *Options) { o.Value = "bytes" },
		func(o *Options) { o.Value, o.Item = "", "ms" },
		func(o *Options) { o.Weight = "w" },
		func(o *Options) { o.Time = "t" },
		func(o *Options) { o.BinBy = "b" },
		func(o *Options) { o.LabelFrom = map[string]string{"path": "target"} },
		func(o *Options) { o.Set = map[string]string{"host": "A"} },
	} {
		other := base
		change(&other)
		if other.Selection() == stored {
			t.Errorf("change %d leaves the selection as it was", i)
		}
	}
}
