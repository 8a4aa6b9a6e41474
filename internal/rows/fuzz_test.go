package rows

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// A number is what strconv makes of it without its marks, and no text has two values unless it is refused as doubtful.
func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"12.5", "-1,234.5", "1.234,5e-3", "1,234", "1\u00a0234", "−1", "n/a", "9223372036854775807"} {
		f.Add(seed)
	}
	unmarked := strings.NewReplacer(",", "", " ", "", "'", "", "\u00a0", "", "\u202f", "", "\u2009", "", "’", "", "−", "-")
	swapped := strings.NewReplacer(",", ".", ".", ",")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := DecimalPoint.ParseNumber([]byte(text))
		if want, wantErr := strconv.ParseFloat(unmarked.Replace(text), 64); err == nil && (got != want || wantErr != nil || math.Abs(got) > MaxNumber) {
			t.Fatalf("got %v, want %v, %v", got, want, wantErr)
		}
		if mirrored, mirroredErr := DecimalComma.ParseNumber([]byte(swapped.Replace(text))); mirrored != got || (err == nil) != (mirroredErr == nil) {
			t.Fatalf("got %v, %v, but %v, %v with the marks swapped", got, err, mirrored, mirroredErr)
		}
		if weight, err := DecimalPoint.parseWeight([]byte(text)); err == nil && (float64(weight) != got || weight > math.MaxInt64) {
			t.Fatalf("the number %v is the weight %d", got, weight)
		}
		sure, err := doubtedPoint.ParseNumber([]byte(text))
		if other, otherErr := DecimalComma.ParseNumber([]byte(text)); err == nil && (sure != got || otherErr == nil && other != sure) {
			t.Fatalf("guessed %v; it may be %v or %v", sure, got, other)
		}
	})
}

func FuzzTime(f *testing.F) {
	for _, seed := range [][2]string{
		{"2024-01-31T09:30:00.5+01:00"}, {"2024-10-27 02:30"}, {"31/Jan/2024:09:30:00 +0100"}, {"May 1st, 2024 9:30 PM"}, {"1706693400.25"},
		{"03/04/2024 9:30"}, {"3/4/24 9:30 pm", "%D %I:%M %p"}, {"2024060 1.5Z", "%Y%j %H.%f%z"}, {"45322.5", "excel"}, {"-1e3", "unix"},
	} {
		f.Add(seed[0], seed[1])
	}
	zone := timeReaderFor(f, "", "Europe/Berlin").zone
	f.Fuzz(func(t *testing.T, text, pattern string) {
		format, _ := ParseTimeFormat(pattern)
		ms, err := (&timeReader{format: format, zone: zone}).parse([]byte(text))
		if err == nil && (ms < minTimeMs || ms >= endTimeMs) {
			t.Fatalf("%d is out of range", ms)
		}
		// Package time allows offsets of 24 hours and 60 minutes.
		oddOffset := regexp.MustCompile(`(24:?\d*|60)$`).MatchString(text)
		// The common layouts read only what rewriting does, and read it alike.
		var fields timeFields
		parts, ok := fields.addKnownForm(text)
		rewritten, rewrittenErr := fields.parse()
		for _, common := range commonLayouts {
			direct, err := time.Parse(common.layout, text)
			if err == nil && !oddOffset && (!ok || rewrittenErr != nil || parts != common.parts || !rewritten.Equal(direct)) {
				t.Fatalf("got %v by %s, but %v, %v from %+v", direct, common.layout, rewritten, rewrittenErr, fields)
			}
		}
		if want, wantErr := time.Parse(time.RFC3339, text); format == "" && wantErr == nil && !errors.Is(err, errTimeRange) &&
			!strings.HasSuffix(text, ":60") && !strings.Contains(text[len(text)-5:], "24:") && (err != nil || ms != want.UnixMilli()) {
			t.Fatalf("got %d, %v; want %d", ms, err, want.UnixMilli())
		}
	})
}

// checkAnyBlockSize reads a file in blocks of several sizes. All must give the same well-formed rows.
func checkAnyBlockSize(t *testing.T, name, text string, plan *Plan) {
	var want string
	for _, size := range []int{1, 13, 4096} {
		o := readText(t, name, text, plan, size)
		if o.err != nil {
			return
		}
		if len(o.GetItems()) != len(o.lines) || slices.Contains(o.GetItems(), "") {
			t.Fatalf("got %q on lines %v", o.GetItems(), o.lines)
		}
		got := fmt.Sprintf("%q %q %v %v %v %v %v", o.GetItems(), o.labels, o.GetTimesUnixMs(), o.lines, o.skipped, o.doubts, o.end)
		if want != "" && got != want {
			t.Fatalf("block size %d:\ngot  %s\nwant %s", size, got, want)
		}
		want = got
	}
}

func FuzzDelimited(f *testing.F) {
	for _, seed := range []string{"1,2\n", "\"x\"\"\ny\", z\r\n", "\"open,1\n2,3", "x,1\na,b\nTotal,1\n,\n", "Subtotal,1\rx,\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rows string) {
		checkAnyBlockSize(t, "f.csv", "a,b\n"+rows, mustPlan(t, hybridSpec("b"), Options{Item: "a", SkipBad: true}))
		checkAnyBlockSize(t, "f.tsv", "a\tb\n"+strings.ReplaceAll(rows, ",", "\t"), mustPlan(t, hybridSpec("b"), Options{Item: "a", SkipBad: true}))
		// Finding the header and the delimiter must survive any text.
		readText(t, "f.csv", rows, mustPlan(t, statsSpec(), Options{Value: "1", NoHeader: len(rows)%2 == 0}), 4096)

		want, err := csv.NewReader(strings.NewReader(rows)).Read()
		if err != nil || strings.Contains(rows, "\r") || rows[0] == '\n' {
			return
		}
		var r record
		_, err = delimited{delimiter: ','}.split([]byte(rows), &r)
		same := func(got []byte, want string) bool { return string(trim(got)) == strings.TrimSpace(want) }
		if err != nil || !slices.EqualFunc(r.fields, want, same) {
			t.Fatalf("got %q, %v; want %q", r.fields, err, want)
		}
	})
}

func FuzzAccessLog(f *testing.F) {
	const start = `10.0.0.1 - ann [17/May/2015:10:05:03 +0530] `
	for _, seed := range []string{`"GET /a?b HTTP/1.1" 200 12 "-" "x \"y\" \\"` + "\n", `"-" 408 -`, `"GET /a`} {
		f.Add(start + seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkAnyBlockSize(t, "f.log", text, mustPlan(t, hybridSpec("target", "agent"), Options{Item: "client", Time: "time", SkipBad: true}))
		var r record
		length, err := accessLogSyntax{}.split([]byte(text), &r)
		if err != nil || len(r.fields) == 0 {
			return
		}
		path, target, status := r.fields[3], r.fields[4], r.fields[5]
		if len(r.fields) != len(accessLogColumns) || !bytes.HasPrefix(target, path) || !isCount(status) || strings.Contains(text[:length-1], "\n") {
			t.Fatalf("got %q from %d bytes", r.fields, length)
		}
	})
}

func FuzzJSONLines(f *testing.F) {
	for _, seed := range []string{`{"a":{"b":"x\u00e9\n"},"c":[1,null]}`, `{"c":NaN,"a.b":1e3}` + "\n{}", `{"a":{"b":[]}}`, `[{"a":`, `"a"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		plan := mustPlan(t, hybridSpec("c"), Options{Item: "a.b", LabelFrom: map[string]string{"c": "c.0"}, SkipBad: true})
		checkAnyBlockSize(t, "f.jsonl", `{"a":{"b":1},"c":[1]}`+"\n"+text, plan)
		readText(t, "f.jsonl", text, mustPlan(t, quantileSpec(), Options{}), 4096)

		line, err := json.Marshal(map[string]any{"0": text, "a": map[string]string{"a": text + "}", "b": text}})
		if err != nil || !utf8.ValidString(text) {
			return
		}
		var r record
		if _, err := (&jsonSyntax{parse: parseJSONLine, paths: []jsonPath{{dotted: "a.b"}}}).split(line, &r); err != nil || string(r.fields[0]) != text {
			t.Fatalf("%s: got %q, %v", line, r.fields, err)
		}
	})
}

// Wherever a growing file is cut, a resumed load has the rows of a single one.
func FuzzResume(f *testing.F) {
	f.Add("x,1\r\n\"y\n", "\",2\r\nz,3\n")
	f.Add("x,1\nTotal,1\n", "y,2\r")
	f.Fuzz(func(t *testing.T, early, late string) {
		plan := mustPlan(t, hybridSpec(), Options{Item: "a", SkipBad: true, HoldBack: true})
		early = "a,b\nfirst,0\n" + early
		first, whole := readText(t, "f.csv", early, plan, 13), readText(t, "f.csv", early+late, plan, 4096)
		file, err := openText(t, "f.csv", early+late, plan, 13)
		if errors.Join(first.err, whole.err, err) != nil {
			return
		}
		if match, err := file.Resume(t.Context(), first.end); err != nil || match != Ends && match != Continues {
			t.Fatal(match, err)
		}
		if got := append(first.GetItems(), readRest(t, file).GetItems()...); !slices.Equal(got, whole.GetItems()) {
			t.Fatalf("got %q, want %q", got, whole.GetItems())
		}
	})
}
