package notation

import (
	"fmt"
	"strings"
	"testing"

	"github.com/summaryd/summaryd/internal/printable"
)

func TestMatchers(t *testing.T) {
	for text, want := range map[string]string{
		`route=~"/api/.*", status!="200"`: `route REGEXP /api/.*; status NOT_EQUAL 200`,
		`{ a = "x" , b !~ 'y|z', }`:       `a EQUAL x; b NOT_REGEXP y|z`,
		`status=~5..,path=/a?b=c`:         `status REGEXP 5..; path EQUAL /a?b=c`,
		`a=~\d+,b=~"\\d+",c=~` + "`\\d+`": `a REGEXP \d+; b REGEXP \d+; c REGEXP \d+`,
		`a="x, \"y\" {z}", b='it\'s'`:     `a EQUAL x, "y" {z}; b EQUAL it's`,
		`unit price!=0, "a!"="\u00e9"`:    `unit price NOT_EQUAL 0; a! EQUAL é`,
		`a="", b="("`:                     `a EQUAL ; b EQUAL (`,
	} {
		matchers, err := Matchers(text)
		var got []string
		for _, m := range matchers {
			got = append(got, fmt.Sprint(m.GetName(), " ", strings.TrimPrefix(m.GetType().String(), "MATCH_TYPE_"), " ", m.GetValue()))
		}
		if err != nil || strings.Join(got, "; ") != want {
			t.Errorf("%s: got %q, %v; want %s", text, got, err, want)
		}
	}
}

func TestMatchersNameThePlaceOfAMistake(t *testing.T) {
	for text, want := range map[string]string{
		``:               "1: give a label's name",
		`{}`:             "2: give a label's name",
		`a=b,,c=d`:       "5: give a label's name",
		`status`:         "7: put =, !=",
		`status~5..`:     "7: put =, !=",
		`status=404,500`: "15: put =, !=",
		`é=`:             "3: give a value",
		`a==b`:           "3: give a value",
		`a=b c=d`:        "5: put a comma",
		`a=~x{2}`:        "5: put a comma",
		`a="b`:           "3: the quote is not closed",
		`a=~"x\d"`:       "6: there is no such escape",
		`a=b, c!~"("`:    "9: error parsing regexp: missing closing )",
		`a="\xff"`:       "3: it is not valid UTF-8",
		`{a=b`:           "5: the closing } is missing",
		`{a=b} c=d`:      "7: nothing may follow",
	} {
		if _, err := Matchers(text); err == nil || !strings.HasPrefix(err.Error(), "at character "+want) {
			t.Errorf("%s: got %v, want character %s", text, err, want)
		}
	}
}

func TestRollup(t *testing.T) {
	for text, want := range map[string]string{"1h:90d": "1h:90d", "60m": "1h", "1w:forever": "7d"} {
		if got, err := Rollup(text); err != nil || printable.Rollup(got) != want {
			t.Errorf("%s: got %v, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "1h:", ":1d", "1h:0s", "1h:1d:2d", "forever"} {
		if got, err := Rollup(text); err == nil {
			t.Errorf("%q: got %v, want an error", text, got)
		}
	}
}
