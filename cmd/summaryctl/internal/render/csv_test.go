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
		"'": {"=1+1", "+1+1", "-1+1", "@SUM(A1)", "\tx", "\rx", " =1", "\u200b=1", "＝1", "-5\n1", "-Inf", "-e"},
		"":  {"-5", "-0.5e-3", "-", "a=b", `say "hi", twice`, "a\nb\x1b", "bot/2.1; +http://example.com"},
	} {
		for _, text := range texts {
			want := [][]string{{prefix + text}, {prefix + text}}
			if diff := cmp.Diff(want, records(t, false, NewTable(text).Add(Text(text)))); diff != "" {
				t.Errorf("%q (-want +got):\n%s", text, diff)
			}
		}
	}
}

func TestNoSeparatorBaresAFormula(t *testing.T) {
	for _, text := range []string{"/a;=1+1", "a;=1;+2;-3+4;@A1;", "a\t=1", "a\n=1", "a\r\n+1", `a;"=1"`, "a; =1", "a;;\t=1"} {
		var written strings.Builder
		if err := WriteCSV(&written, false, NewTable("A", "B").Add(Text(text), Text(text))); err != nil {
			t.Fatal(err)
		}
		for piece := range strings.FieldsFuncSeq(written.String(), func(r rune) bool { return strings.ContainsRune(",;\t\r\n", r) }) {
			if strings.IndexAny(strings.TrimLeft(piece, `" `), "=+-@") == 0 {
				t.Errorf("%q is written as %q, which has the cell %q", text, &written, piece)
			}
		}
	}
}

func TestEverySeparatorIsQuoted(t *testing.T) {
	var written strings.Builder
	err := WriteCSV(&written, false, NewTable("a;b", "a\tb", "a,b", " a", "a b", "/a;=1+1"))
	if want := "\"a;b\",\"a\tb\",\"a,b\",\" a\",a b,\"/a;'=1+1\"\n"; err != nil || written.String() != want {
		t.Errorf("got %q, %v; want %q", &written, err, want)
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
