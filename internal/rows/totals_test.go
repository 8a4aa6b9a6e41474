package rows

import (
	"fmt"
	"strings"
	"testing"
)

func TestRowsThatAreNotData(t *testing.T) {
	for _, c := range []struct {
		text, items              string
		totals, doubted, headers uint64
	}{
		{"who,n\na,1\nTotal,1\n", "a", 1, 0, 0},
		{"who,n\r\na,1234.5\r\n\"TOTAL:\",\"$1,234.50\"\r\n,\r\n\r\n", "a", 1, 0, 0},
		{"who,n\na,1\nSubtotal,1\nb,2\nsubtotal,2\nGrand total,3", "a b", 3, 0, 0},
		{"day,who,n\n1,a,1\n,Total,1\n2,b,2\nSum,,3\n", "a b", 2, 0, 0},
		{"who,what,n\na,x,1\nTotal,1\nb,x,1\n", "a b", 1, 0, 0},
		{"who,n\ntotal,5\na,1\n", "total a", 0, 1, 0},
		{"who,day,n\nTotal,2024-01-31,61.5\n", "Total", 0, 0, 0},
		{"who,n\nsummer,1\nTotal Recall,1990\n", "summer Total Recall", 0, 0, 0},
		{"who\na\n\ufeffwho\ntotal\n", "a total", 0, 0, 1},
		{"who,n\na,4\nb,3\nWest Total,7\nc,9\nEast total,9\nTotal (all),16\n", "a b c", 3, 0, 0},
		{"area,who,n\nW,a,4\nW,b,3\nW,Total,7\nE,c,9\nE,Total,9\n", "a b c", 2, 0, 0},
		{"who;n\na;0,33\nb;0,33\nc;(1.000,33)\nSumme;-999,66 €\n", "a b c", 1, 0, 0},
		{"who,n\nup,2\nhits_total,2\ntotal_hits,4\n/cart/total,8\n", "up hits_total total_hits /cart/total", 0, 0, 0},
		{"who,n\na,0\nNet total,0\n", "a Net total", 0, 0, 0},
		{"who,n\na,1\nWHO,N\nb,2\nTotal,2\n", "a b", 1, 0, 1},
		{"who,n\n\"a\nTotal\",1\n", "a\nTotal", 0, 0, 0},
		{"who,n\nwho,now\n\ufeff\"who\",\"n\"\r\nb,2\nwho,n\n", "who b", 0, 0, 2},
	} {
		for _, size := range blockSizes {
			got := readText(t, "f.csv", c.text, mustPlan(t, hybridSpec(), Options{Item: "who"}), size)
			if got.err != nil || strings.Join(got.GetItems(), " ") != c.items ||
				got.skipped.Totals.Rows != c.totals || got.doubts.Totals.Rows != c.doubted || got.skipped.Header != c.headers {
				t.Errorf("%q, block size %d: got %q, skipped %+v, doubted %+v, error %v", c.text, size, got.GetItems(), got.skipped, got.doubts, got.err)
			}
		}
	}
}

func TestTotalsFarDownAPipe(t *testing.T) {
	row := strings.Repeat("x", 1000) + ",2\n"
	for rows, want := range map[int]string{1000: "", longestRecording/len(row) + 1000: "only in its first 16 MiB"} {
		text := "who,n\n" + strings.Repeat(row, rows) + fmt.Sprintf("Total,%d\n", 2*rows)
		file, err := NewReader(t.Context(), "stdin", ReadySource{Text: strings.NewReader(text)}, CSV, mustPlan(t, statsSpec(), Options{Value: "n"}))
		if err != nil {
			t.Fatal(err)
		}
		got := readRest(t, file)
		if len(got.GetValues()) != rows || (got.err == nil) != (want == "") || !strings.Contains(withFlags(got.err), want) {
			t.Errorf("%d rows: got %d, error %v", rows, len(got.GetValues()), got.err)
		}
	}
}
