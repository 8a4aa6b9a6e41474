package rows

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-logfmt/logfmt"
)

// No format breaks the parser, and the quick scan of a line finds what the pattern does.
func FuzzLogFormat(f *testing.F) {
	for _, seed := range [][2]string{
		{"combined", combinedLine}, {"common", combinedLine}, {"haproxy", haproxyLine}, {"vhost_combined", "a:1 " + combinedLine},
		{nginxCombined + " $upstream_addr $upstream_response_time $request_time", combinedLine + " a:1, b:2 0.1, 0.2 0.3"},
		{nginxFormats["raw"], `1 [06/May/2025:07:08:09 +0200] "a"b" 1 2 "" via="" user="" rt=1 ut=""`},
		{`LogFormat "%{%F %T}t.%{msec_frac}t %U%q \"%!200{a}i\" %D" x`, `2025-05-06 07:08:09.250 /a?b "\\" 5`},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, source, text string) {
		format, err := ParseLogFormat(source)
		if err != nil {
			return
		}
		line, _ := firstLine([]byte(text))
		// The pattern reads characters, and the scan bytes.
		if scanned, ok := format.scan(nil, line); ok && utf8.Valid(line) {
			if groups := format.pattern.FindSubmatch(line); groups == nil || !slices.EqualFunc(scanned, groups[1:], bytes.Equal) {
				t.Fatalf("scanned %q, but %s gives %q", scanned, format.pattern, groups)
			}
		}
		checkAnyBlockSize(t, "f", text, mustPlan(t, hybridSpec(), Options{LogFormat: format, Item: format.columns()[0].name, SkipBad: true}))
	})
}

// However a line is cut into parts, it comes out whole.
func FuzzEnvelope(f *testing.F) {
	for _, seed := range []string{
		`{"log":"a","stream":"stdout"}` + "\n" + `{"log":"\\n\n","stream":"stderr"}`, "T stdout P a\nT stderr F b\nT stdout F:x c",
		"May  6 07:08:09 h app[1]: a", `<1>1 - - - - - [a b="\]"] c`,
	} {
		f.Add(seed, uint8(3))
	}
	f.Fuzz(func(t *testing.T, text string, cut uint8) {
		for envelope := range envelopes {
			checkAnyBlockSize(t, "f", text, mustPlan(t, hybridSpec(), Options{Unwrap: envelope, Comment: "#", SkipBad: true}))
		}
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\n") {
			return
		}
		characters := []rune(text)
		first, second := string(characters[:int(cut)%(len(characters)+1)]), string(characters[int(cut)%(len(characters)+1):])
		quote := func(text string) []byte { quoted, _ := json.Marshal(text); return quoted }
		for envelope, wrapped := range map[Envelope]string{
			"docker": fmt.Sprintf(`{"log":%s,"stream":"stdout"}`+"\n"+`{"log":%s,"stream":"stdout"}`+"\n", quote(first), quote(second+"\n")),
			"cri":    fmt.Sprintf("T stdout P %s\nT stdout F %s\n", first, second),
		} {
			options := Options{Unwrap: envelope}
			if got, err := options.bareLines([]byte(wrapped)); err != nil || string(got) != "\n"+text+"\n" {
				t.Fatalf("%s: got %q, %v", wrapped, got, err)
			}
		}
	})
}

func FuzzJSONArray(f *testing.F) {
	for _, seed := range []string{`[1, "a,\"]\\" ,{"b":[2,{}]},` + "\n[]]", `[]`, `[1 2,,}]`, `{"a":[`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkAnyBlockSize(t, "f", text, mustPlan(t, hybridSpec(), Options{Format: JSON, NoGuessing: true, SkipBad: true}))
		var want []json.RawMessage
		if json.Unmarshal([]byte(text), &want) != nil || want == nil {
			return
		}
		lines := make([]byte, len(text)+1)
		n, err := (&arraySource{source: ReadySource{Text: strings.NewReader(text)}}).Fill(t.Context(), lines)
		same := func(line []byte, element json.RawMessage) bool {
			var a, b bytes.Buffer
			return json.Compact(&a, line) == nil && json.Compact(&b, element) == nil && a.String() == b.String()
		}
		if err != io.EOF || !slices.EqualFunc(slices.Collect(bytes.Lines(lines[:n])), want, same) { //nolint:errorlint // A Source returns it bare.
			t.Fatalf("got %q, %v; want %q", lines[:n], err, want)
		}
	})
}

func FuzzLogfmt(f *testing.F) {
	f.Add("a=1 b=\"x \\\"y\"\na=\"open\nb a=2 c=/?d=\\")
	f.Fuzz(func(t *testing.T, text string) {
		checkAnyBlockSize(t, "f", "a=1 b=2\n"+text, mustPlan(t, hybridSpec("b"), Options{Format: Logfmt, Item: "a", SkipBad: true}))
		line, err := logfmt.MarshalKeyvals("a", "first", "b", text, "a", text+".", "c", text)
		if err != nil || !utf8.ValidString(text) {
			return
		}
		var r record
		if _, err := (&logfmtSyntax{keys: []string{"a"}}).split(line, &r); err != nil || string(r.fields[0]) != text+"." {
			t.Fatalf("%s: got %q, %v", line, r.fields, err)
		}
	})
}

func FuzzW3C(f *testing.F) {
	f.Add("2025-05-06 07:08:09 x\n#Fields: a time\n\"y z\" 1\r\n#Fields:\nq\n#Fields: time a date\n07:08\tz\t2025-05-06")
	f.Fuzz(func(t *testing.T, text string) {
		checkAnyBlockSize(t, "f", "#Fields: date time a\n"+text, mustPlan(t, hybridSpec("time"), Options{Format: W3C, Item: "a", SkipBad: true}))
	})
}

// A row keeps all its words, in order, whichever way it is split.
func FuzzColumns(f *testing.F) {
	f.Add("town      n  more text\n------\nSan José  5\nBonn     12  a b c\n")
	f.Add("A title\n\nn who\n1 a b\n2 total\n")
	f.Fuzz(func(t *testing.T, text string) {
		// Finding the header under titles must survive any text.
		readText(t, "f", text, mustPlan(t, statsSpec(), Options{Format: Columns, Value: "n"}), 4096)

		file, err := openText(t, "f", text, mustPlan(t, statsSpec(), Options{Format: Columns, NoHeader: len(text)%2 == 0, SkipBad: true}), 4096)
		if err != nil || file.layout == nil {
			return
		}
		words := func(line []byte) [][]byte {
			return bytes.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' })
		}
		for r, err := range records(file.blocks.syntax, file.blocks.pending) {
			line, _ := firstLine(r.text)
			if err == nil && (len(r.fields) != file.layout.least || !slices.EqualFunc(words(bytes.Join(r.fields, []byte{' '})), words(withoutMarks(line)), bytes.Equal)) {
				t.Fatalf("got %q from %q", r.fields, line)
			}
		}
		readRest(t, file)
	})
}

func FuzzQuantity(f *testing.F) {
	for _, seed := range []string{"0.118", "1.5 s", "1m30s", "0.1, 0.2 : -", "-$1,250.50", "(7 €)"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		field := trim([]byte(text))
		if got, ok := parseSimpleNumber(field); ok {
			if want, err := strconv.ParseFloat(string(field), 64); err != nil || got != want {
				t.Fatalf("got %v, want %v, %v", got, want, err)
			}
		}
		got, err := (&numberReader{fieldUnit: fieldUnit{time.Nanosecond, time.Nanosecond}}).parse(field)
		if want, wantErr := time.ParseDuration(string(field)); wantErr == nil && (err != nil || math.Abs(got-float64(want)) > 1+1e-15*math.Abs(got)) {
			t.Fatalf("got %v, %v; want %d", got, err, want)
		}
		price, priceErr := (&numberReader{currency: findCurrency([][]byte{field})}).parse(field)
		amount, _, _ := parseAmount(field, DecimalPoint)
		if err == nil && !(math.Abs(got) <= MaxNumber) || priceErr == nil && !(math.Abs(price) <= MaxNumber) || !(math.Abs(amount) <= MaxNumber) {
			t.Fatalf("got %v, %v and %v", got, price, amount)
		}
	})
}

// Times that depend on their neighbours do not depend on where blocks end.
func FuzzTimeOrder(f *testing.F) {
	f.Add("Oct 27 02:30\nOct 27 02:59\nOct 27 02:00 CET\nOct 27 02:10\n2024-10-27 03:00\nDec 31\nJan 1\n")
	options := given(f, "item", "line", "time", "line", "zone", "Europe/Berlin", "year", "2024", "skip-bad", "true")
	options.NoGuessing = true
	f.Fuzz(func(t *testing.T, text string) { checkAnyBlockSize(t, "f", text, mustPlan(t, hybridSpec(), options)) })
}

// A rewrite is ReplaceAll, and no pattern or filter breaks its reader.
func FuzzPatterns(f *testing.F) {
	f.Add(`line:(?P<a>\d*)=<${a}$$>`, `a=~"x.*", a!=y`, "x12y\n3")
	f.Fuzz(func(t *testing.T, rule, matchers, text string) {
		rewrite, err := parseRewrite(rule)
		if err != nil {
			return
		}
		if got, err := rewrite.apply(trim([]byte(text))); err == nil && !bytes.Equal(trim(got), trim(rewrite.pattern.ReplaceAll(trim([]byte(text)), rewrite.template))) {
			t.Fatalf("got %q", got)
		}
		if names := groupNames(rewrite.pattern); names != nil {
			filters, _ := parseFilters(matchers)
			checkAnyBlockSize(t, "f", text, mustPlan(t, hybridSpec(), Options{Pattern: rewrite.pattern, Item: names[0], Keep: filters, SkipBad: true}))
		}
	})
}
