package render

import (
	"encoding/csv"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func records(t *testing.T, terminal bool, tables ...*Table) [][]string {
	t.Helper()
	var text strings.Builder
	if err := WriteCSV(&text, terminal, tables...); err != nil {
		t.Fatal(err)
	}
	all, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestNoCellBecomesAFormula(t *testing.T) {
	for prefix, texts := range map[string][]string{
		"'": {"=1+1", "+1+1", "-1+1", "@SUM(A1)", "\tx", "\r=1", " =1", "\u200b=1", "＝1", "-5\n=1", "-Inf", "-e"},
		"":  {"-5", "-0.5e-3", "-", "a=b", `say "hi", twice`, "a\nb\x1b"},
	} {
		for _, text := range texts {
			want := [][]string{{prefix + text}, {prefix + text}}
			if diff := cmp.Diff(want, records(t, false, NewTable(text).Add(Text(text)))); diff != "" {
				t.Errorf("%q (-want +got):\n%s", text, diff)
			}
		}
	}
}

func TestCSVEscapesOnATerminal(t *testing.T) {
	if got := records(t, true, NewTable("A").Add(Text("a\x1b[2J")))[1][0]; got != `a\x1b[2J` {
		t.Errorf("got %q", got)
	}
}

func TestCSVNumbersReadBackExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		x := random.NormFloat64() * math.Pow10(random.IntN(60)-30)
		field := records(t, false, NewTable("X").Add(Number(x)))[1][0]
		if got, err := strconv.ParseFloat(field, 64); err != nil || got != x {
			t.Fatalf("%v is written as %s", x, field)
		}
	}
}

func TestTablesBecomeOne(t *testing.T) {
	want := [][]string{{"A", "B", "B", "C"}, {"1", "x", "y", ""}, {"3", "", "", "2048"}}
	got := records(t, false,
		NewTable("A", "UNUSED", "B", "B").Add(Count(1), Cell{}, Text("x"), Text("y")), NewTable("C", "A").Add(bytesCell(2048), Count(3)))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("records (-want +got):\n%s", diff)
	}
}
