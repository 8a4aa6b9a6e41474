package render

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func checkTables(t *testing.T, want string, tables ...*Table) {
	t.Helper()
	var got strings.Builder
	if err := WriteTables(&got, tables...); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.TrimPrefix(want, "\n"), got.String()); diff != "" {
		t.Errorf("tables (-want +got):\n%s", diff)
	}
}

func TestColumnsAlignByDisplayWidth(t *testing.T) {
	table := NewTable("ITEM", "UNUSED", "N", "NOTE").
		Add(Text("東京都"), Cell{}, Count(7), Cell{}).
		Add(Text("e\u0301"), Cell{}, Count(1234), Text("")).
		Add(Text("a\tb"), Cell{}, Cell{}, Text("x"))
	checkTables(t, `
ITEM       N  NOTE
東京都     7  -
e`+"\u0301"+`       1234  ""
a\tb       -  x

B
1
`, NewTable("EMPTY"), table, NewTable("B").Add(Count(1)))
}

func TestLongCellOverhangs(t *testing.T) {
	long := strings.Repeat("x", maxPadded+1)
	checkTables(t, "ITEM  N\n"+long+"  2\na     1\n", NewTable("ITEM", "N").Add(Text(long), Count(2)).Add(Text("a"), Count(1)))
}

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"plain \"é\" \\ 東京 \ufffd": "plain \"é\" \\ 東京 \ufffd",
		"\x1b[2Jgone":              `\x1b[2Jgone`,
		"a\r\nb\x00\x7f":           `a\r\nb\x00\x7f`,
		"\u009b31m":                `\u009b31m`,
		"abc\u202efed\u2028":       `abc\u202efed\u2028`,
		"\xff\x9b":                 `\xff\x9b`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestNumber(t *testing.T) {
	for x, want := range map[float64]string{
		0: "0", 98.60000000000002: "98.6", 49499.5: "49499.5", -2.0 / 3: "-0.6666666667", 123456789.5: "123456789.5",
		1e9 + 1: "1000000001", 123456789012345: "123456789012345", 1e100: "1e+100", 1e-9: "1e-09",
	} {
		if got := Number(x).shown(); got != want {
			t.Errorf("Number(%v) = %s, want %s", x, got, want)
		}
	}
	if got := Count(math.MaxInt64).shown(); got != "9223372036854775807" {
		t.Errorf("the largest count is %s", got)
	}
}

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{0: "0s", 90 * time.Minute: "1h30m", 168 * time.Hour: "7d", 1500 * time.Millisecond: "1s500ms"} {
		if got := Duration(d); got != want {
			t.Errorf("Duration(%v) = %s, want %s", d, got, want)
		}
	}
}

func TestBytes(t *testing.T) {
	for bytes, want := range map[uint64]string{0: "0 B", 1023: "1023 B", 1536: "1.5 KiB", 5 << 30: "5.0 GiB"} {
		if got := bytesCell(bytes).shown(); got != want {
			t.Errorf("%d bytes = %s, want %s", bytes, got, want)
		}
	}
}

func TestGroupWithoutValuesShowsNoZeros(t *testing.T) {
	request := &summaryv1.QueryRequest{Selection: &summaryv1.Selection{By: []string{"zone", "app", "zone"}}}
	answer := &summaryv1.QueryResponse{Results: []*summaryv1.Result{
		{Labels: map[string]string{"app": "a", "zone": "z"}, Count: 1, Median: &summaryv1.Median{Balance: 1}},
		{Labels: map[string]string{"app": "b", "zone": "z"}},
	}}
	checkTables(t, `
zone  app  COUNT  ESTIMATE  CURRENT  BALANCE
z     a        1         0        0        1
z     b        0         -        -        -
`, Answer(request, answer)...)
}

func TestJSONWritesDefaults(t *testing.T) {
	var got strings.Builder
	if err := WriteJSON(&got, &summaryv1.MergeResponse{}); err != nil {
		t.Fatal(err)
	}
	if want := "{\n  \"created\": false,\n  \"origins\": [],\n  \"count\": \"0\"\n}\n"; got.String() != want {
		t.Errorf("got %q, want %q", got.String(), want)
	}
}
