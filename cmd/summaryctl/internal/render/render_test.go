package render

import (
	"math"
	"strings"
	"testing"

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

func TestNumber(t *testing.T) {
	for x, want := range map[float64]string{
		0: "0", 98.60000000000002: "98.6", 49499.5: "49499.5", -2.0 / 3: "-0.6666666667", 123456789.5: "123456789.5",
		1e9 + 1: "1000000001", 123456789012345: "123456789012345", 1e100: "1e+100", 1e-9: "1e-09",
		1234567890.5: "1234567890.5", 1700000000.123: "1700000000.123", 1e10 / 3: "3333333333.333", 1e15 + 0.5: "1000000000000000.5",
	} {
		if got := Number(x).shown(); got != want {
			t.Errorf("Number(%v) = %s, want %s", x, got, want)
		}
	}
	if got := Count(math.MaxInt64).shown(); got != "9223372036854775807" {
		t.Errorf("the largest count is %s", got)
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
`, Answer(request, answer, Plain)...)
}

func TestJSONWritesDefaults(t *testing.T) {
	var got strings.Builder
	if err := WriteJSON(&got, &summaryv1.MergeResponse{}); err != nil {
		t.Fatal(err)
	}
	if want := "{\n  \"created\": false,\n  \"origins\": [],\n  \"count\": \"0\",\n  \"erased\": \"0\"\n}\n"; got.String() != want {
		t.Errorf("got %q, want %q", got.String(), want)
	}
}

func TestJSONEscapesControlCharacters(t *testing.T) {
	var got strings.Builder
	if err := WriteJSON(&got, &summaryv1.ItemCount{Item: "é\x1b\x7f\u009b\u202e"}); err != nil {
		t.Fatal(err)
	}
	if want := `"é\u001b\u007f\u009b\u202e"`; !strings.Contains(got.String(), want) {
		t.Errorf("got %q, want the item as %s", got.String(), want)
	}
}

func TestValuesFromRowsAreNotRounded(t *testing.T) {
	const x = 1700000000.123456
	checkTables(t, `
COUNT                P50  SUM                MIN  MAX    MEAN
    1  1700000000.123456    0  1700000000.123456    0  0.3333
`, Answer(nil, &summaryv1.QueryResponse{Results: []*summaryv1.Result{{
		Count: 1, Quantiles: []*summaryv1.Quantile{{Quantile: 0.5, Value: x, Low: x, High: x}}, Stats: &summaryv1.Stats{Min: x, Mean: 1.0 / 3},
	}}}, Plain)...)
}

func TestBarsShowTheBounds(t *testing.T) {
	for want, item := range map[string]*summaryv1.ItemCount{
		strings.Repeat("█", 24): {Low: 2399, High: 2400}, "██░░░": {Low: 200, High: 500}, "▏": {Low: 1, High: 1},
	} {
		if got := bar(item, 2400).shown(); got != want {
			t.Errorf("%v has the bar %s, want %s", item, got, want)
		}
	}
}
