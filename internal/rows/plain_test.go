package rows

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func TestEndsAreFoundAmongAllBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for round := range 2000 {
		delimiter, text := byte(round%128), make([]byte, random.IntN(200))
		var want []uint32
		for i := range text {
			text[i] = []byte{delimiter, '\n', delimiter | 0x80, '\n' | 0x80, byte(random.Uint32())}[random.IntN(5)]
			if text[i] == delimiter || text[i] == '\n' {
				want = append(want, uint32(i))
			}
		}
		if got := appendEnds(nil, text, delimiter); !slices.Equal(got, want) {
			t.Fatalf("%q in %q: got %v, want %v", delimiter, text, got, want)
		}
	}
}

// unindexed hides a syntax from plainRows, so that every row is split by itself.
type unindexed struct{ syntax }

func TestIndexChangesNothing(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	cells := [][]string{
		{"x", "x", "a", "ab", " a", "a ", "a\ufeff", "\ufeffa", "", "Total", " sum", "Subtotal", "é", "\xff", strings.Repeat("y", 128)},
		{"2024-01-31", "2024-10-27 02:30", "1706693400", "t", ""},
		{"1", "2.5", " 3 ", "n", "-", "", "4\r", "5,", "5,6", "7\n"},
	}
	spec := &summaryv1.Spec{Kind: &summaryv1.Spec_Stats{}, Labels: []string{"a"}}
	random := rand.New(rand.NewPCG(7, 8))
	for round := range 600 {
		text := []string{"a,t,n\n", "a,t,n,\n"}[round%2]
		for range 12 {
			for i, choices := range cells {
				text += choices[random.IntN(len(choices))] + ",,\n"[i:i+1]
			}
		}
		name, plan := "f.csv", mustPlan(t, spec, Options{Value: "n", Time: "t", Zone: berlin, SkipBad: round%5 > 0})
		if round%3 == 0 {
			name, plan = "f.txt", mustPlan(t, hybridSpec(), Options{SkipBad: true})
		}
		var outcomes [2]string
		for i := range outcomes {
			file, err := openText(t, name, text, plan, []int{40, blockSize}[round/2%2])
			if err != nil {
				outcomes[i] = err.Error()
				continue
			}
			if i == 1 {
				file.blocks.syntax = unindexed{file.blocks.syntax}
			}
			o := readRest(t, file)
			outcomes[i] = fmt.Sprint(o.Batch, o.lines, o.skipped, o.doubts, o.end, o.err)
		}
		if outcomes[0] != outcomes[1] {
			t.Fatalf("%s %q:\ngot  %s\nwant %s", name, text, outcomes[0], outcomes[1])
		}
	}
}

func TestShortRowsMakeNoHugeBatch(t *testing.T) {
	const rows, limit = 200_000, 690 << 10
	text := strings.Repeat("1\n", rows)
	for _, name := range []string{"f.txt", "f.jsonl"} {
		file, err := openText(t, name, text, mustPlan(t, quantileSpec(), Options{}), blockSize)
		if err != nil {
			t.Fatal(err)
		}
		read := 0
		err = file.Batches(t.Context(), func(batch *Batch) {
			size, line := len(batch.Encoded), batch.Line(0)
			if size > limit || line != read+1 || batch.End.Length != uint64(2*(read+batch.Rows)-1) {
				t.Errorf("%s: after %d rows, %d bytes from line %d to %+v", name, read, size, line, batch.End)
			}
			read += batch.Rows
		})
		if err != nil || read != rows {
			t.Errorf("%s: read %d rows, error %v", name, read, err)
		}
	}
}
