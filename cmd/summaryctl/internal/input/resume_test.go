package input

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
					err = file.Resume(t.Context(), first.end)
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

func TestResumeRefusesChangedRows(t *testing.T) {
	plan := mustPlan(t, hybridSpec(), Options{})
	mark := readText(t, "f", "a\nb\nc", plan, blockSize).end
	for text, want := range map[string]error{
		"a\nb\nc": nil, "a\nb\nc\r\nd\n": nil, "a\nx\nc\n": ErrChanged, "a\nb\n": ErrChanged, "a\nb\ncd\n": ErrChanged,
	} {
		for _, size := range blockSizes {
			file, err := openText(t, "f", text, plan, size)
			if err == nil {
				err = file.Resume(t.Context(), mark)
			}
			if !errors.Is(err, want) {
				t.Errorf("%q, block size %d: got %v, want %v", text, size, err, want)
			}
		}
	}
}
