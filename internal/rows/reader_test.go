package rows

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

var blockSizes = []int{1, 2, 7, 64, blockSize}

// looksLikeRows reports whether a row of three fields has several lines, and two tabs in each that has any.
func looksLikeRows(row string) bool {
	lines := strings.Split(row, "\n")
	return len(lines) > 1 && !slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, "\t") && strings.Count(line, "\t") != 2 })
}

func TestTablesMatchEncodingCSV(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "é", ",", ";", "\t", `"`, "\n", " "}
	field := func() string {
		text := ""
		for range random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for round := range 150 {
		var text strings.Builder
		writer := csv.NewWriter(&text)
		writer.Comma, writer.UseCRLF = rune(",;\t"[round%3]), round%2 == 0
		var items, labels []string
		var lines []int
		for row := []string{"other", "item", "label"}; len(items) < 30; {
			if err := writer.WriteAll([][]string{row}); err != nil {
				t.Fatal(err)
			}
			for row = nil; row == nil || writer.Comma == '\t' && looksLikeRows(strings.Join(row, "\t")); {
				row = []string{field(), field() + "x" + field(), field()}
			}
			items, labels = append(items, strings.TrimSpace(row[1])), append(labels, strings.TrimSpace(row[2]))
			lines = append(lines, strings.Count(text.String(), "\n")+1)
		}
		for _, size := range blockSizes {
			got := readText(t, "f.csv", text.String(), mustPlan(t, hybridSpec("label"), Options{Item: "item"}), size)
			if got.err != nil || !slices.Equal(got.GetItems(), items[:29]) || !slices.Equal(got.labels["label"], labels[:29]) ||
				!slices.Equal(got.lines, lines[:29]) {
				t.Fatalf("block size %d, file %q:\ngot %q on lines %v, error %v", size, text.String(), got.GetItems(), got.lines, got.err)
			}
		}
	}
}

func TestBlockSizeChangesNothingInBrokenText(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 1000 {
		delimiter := ",\t"[round%2]
		text := []byte{'a', delimiter, 'b', '\n'}
		for range 60 {
			text = append(text, []byte{'x', 'y', delimiter, delimiter, '"', '"', '\n', '\r', ' '}[random.IntN(9)])
		}
		plan := mustPlan(t, hybridSpec("b"), Options{Item: "a", SkipBad: true})
		var want string
		for _, size := range blockSizes {
			o := readText(t, "f.csv", string(text), plan, size)
			got := fmt.Sprintf("%q %q %v %v %v %v", o.GetItems(), o.labels["b"], o.lines, o.skipped, o.end, o.err)
			if want != "" && got != want {
				t.Fatalf("file %q, block size %d:\ngot  %s\nwant %s", text, size, got, want)
			}
			want = got
		}
	}
}

func TestFormsOfOneTable(t *testing.T) {
	for name, text := range map[string]string{
		"clean":              "who,the ms\na,1.5\nb,2\n",
		"no last line end":   "who,the ms\na,1.5\nb,2",
		"CRLF":               "who,the ms\r\na,1.5\r\nb,2\r\n",
		"CR":                 "who,the ms\ra,1.5\rb,2\r",
		"UTF-8 mark":         "\ufeffthe ms,who\n1.5,a\n2,b\n",
		"UTF-16 mark":        "\xff\xfe" + strings.Join(strings.Split("the ms\n1.5\n2\n", ""), "\x00") + "\x00",
		"semicolons":         "who;the ms\na,b;1.5\nb;2\n",
		"tabs":               "who\tthe ms\n\"a\" b\t1.5\nb\t2\n",
		"quotes and spaces":  "\"who\", \"the ms\"\n\"a\" , \" 1.5\" \n5\" disk, 2\u00a0\n",
		"empty rows":         "\n\nwho,the ms\n,\na,1.5\n\nb,2\n , \n",
		"extra empty fields": "who,the ms,,\na,1.5\nb,2,,,,\n",
		"header's spelling":  "Who, THE_MS \na,1.5\nb,2\n",
		"titles":             "Report, May\n\nsep=;\nwho;the ms\na;15e-1\nb;+2.\n",
	} {
		for _, path := range []string{"f.csv", "f.tsv"} {
			got := readText(t, path, text, mustPlan(t, quantileSpec(), Options{Value: "the ms"}), blockSize)
			if got.err != nil || !slices.Equal(got.GetValues(), []float64{1.5, 2}) || got.skipped != (Skipped{}) {
				t.Errorf("%s in %s: got %v, skipped %v, error %v", name, path, got.GetValues(), got.skipped, got.err)
			}
		}
	}
}

func TestBareRowsLeaveOutTitlesAndBlanks(t *testing.T) {
	for _, text := range []string{"who\na\n\nb\n", "Report,,\nwho,what,\na,1,\nb,2,\n"} {
		if got := readText(t, "f.csv", text, mustPlan(t, statsSpec(), Options{}), blockSize); got.err != nil || got.GetRows() != 2 {
			t.Errorf("%q: got %d rows, error %v", text, got.GetRows(), got.err)
		}
	}
}

func TestBadRows(t *testing.T) {
	spec := hybridSpec("l")
	spec.Buckets = &summaryv1.Spec_Bin{Bin: 1}
	options := Options{Item: "i", Weight: "w", BinBy: "b", Time: "t"}
	const now, good = "2024-01-31T09:30:00Z", "x,1,1,2024-01-31T09:30:00Z,y\n"
	for row, want := range map[string]string{
		"x,1.5,1," + now + ",y":                          `column "w": "1.5" is not a weight`,
		"x,1,abc," + now + ",y":                          `column "b": "abc" is not a number`,
		"x,1,1e15," + now + ",y":                         `column "b": "1e15" has no bin`,
		"x,1,1,yesterday,y":                              `column "t": "yesterday" is not a time`,
		"x,1,1,0001-01-01T00:00:00Z,y":                   "is not in the years 100 to 9899",
		"x,1,1," + now + ",caf\xe9":                      `column "l": "caf\xe9" is not valid UTF-8`,
		strings.Repeat("x", 4097) + ",1,1," + now + ",y": "4097 bytes; the limit is 4096",
		"x,1":                   "only 2 of the 5 fields",
		"x,1,1," + now + ",y,z": "has 6 fields, but the header has 5",
		`"x,1,1,` + now + ",y":  "opens with a quote",
	} {
		text := "i,w,b,t,l\n" + good + row + "\n" + good
		options.SkipBad = false
		got := readText(t, "f.csv", text, mustPlan(t, spec, options), blockSize)
		if message := fmt.Sprint(got.err); !strings.HasPrefix(message, "f.csv:3: ") || !strings.Contains(message, want) || len(got.lines) != 1 {
			t.Errorf("%.40q: got %d rows and %v, want 1 and %s", row, len(got.lines), got.err, want)
		}
		options.SkipBad = true
		got = readText(t, "f.csv", text, mustPlan(t, spec, options), blockSize)
		lengths := []int{len(got.GetItems()), len(got.GetWeights()), len(got.GetBins()), len(got.GetTimesUnixMs()), len(got.labels["l"])}
		if got.err != nil || got.skipped.Bad != 1 || !slices.Equal(got.lines, []int{2, 4}) || !slices.Equal(lengths, []int{2, 2, 2, 2, 2}) {
			t.Errorf("%.40q skipped: columns of %v on lines %v, error %v", row, lengths, got.lines, got.err)
		}
	}
}

func TestItemsAreComposed(t *testing.T) {
	got := readText(t, "f", "cafe\u0301\ncaf\u00e9\n", mustPlan(t, hybridSpec(), Options{}), blockSize)
	if want := []string{"caf\u00e9", "caf\u00e9"}; !slices.Equal(got.GetItems(), want) {
		t.Errorf("got %+q, want %+q", got.GetItems(), want)
	}
}

func TestEndlessRowIsRefused(t *testing.T) {
	got := readText(t, "f", "a\n"+strings.Repeat("x", 2*maxRecord), mustPlan(t, hybridSpec(), Options{}), blockSize)
	if want := "f:2: the row is over the limit of 1 MiB"; !strings.HasPrefix(fmt.Sprint(got.err), want) || len(got.lines) != 1 {
		t.Errorf("got %d rows and %v, want 1 and %s", len(got.lines), got.err, want)
	}
}

func TestAccessLog(t *testing.T) {
	const start = `10.0.0.1 - Ann Lee [17/May/2015:10:05:03 +0530] `
	plan := mustPlan(t, hybridSpec(accessLogColumns[1:]...), Options{Item: "client", Time: "time"})
	for rest, want := range map[string]string{
		`"GET /a?b=c HTTP/1.1" 200 12 "http://r/" "An \"agent\" \\" 0.3`: `GET|/a|/a?b=c|200|12|http://r/|An \"agent\" \\`,
		`"GET /a b HTTP/1.0" 304 -`:                                      "GET|/a b|/a b|304|0||",
		`"GET /" 200 1 "-" "Mozilla/5.0 (cut`:                            "GET|/|/|200|1|-|Mozilla/5.0 (cut",
		`"-" 408 0 "-" "-"`:                                              "|||408|0|-|-",
		`"\x16\x03 \x01" 400 0`:                                          "|||400|0||",
		`"GET /a HTTP/1.1" 200`:                                          "",
		`"GET /a HT`:                                                     "",
	} {
		got := readText(t, "access.log", start+rest+"\r\n", plan, blockSize)
		var fields []string
		for _, name := range accessLogColumns[2:] {
			fields = append(fields, got.labels[name]...)
		}
		if strings.Join(fields, "|") != want || (got.err != nil) != (want == "") {
			t.Errorf("%s: got %q, error %v", rest, fields, got.err)
		}
		if ms := time.Date(2015, 5, 17, 4, 35, 3, 0, time.UTC).UnixMilli(); want != "" && got.GetTimesUnixMs()[0] != ms {
			t.Errorf("%s: got time %v, want %d", rest, got.GetTimesUnixMs(), ms)
		}
	}
	if got := readText(t, "a.log", "example.com:80 "+start+`"GET /" 200 1`, plan, blockSize); got.err == nil {
		t.Errorf("a virtual host was taken for the client: %q", got.GetItems())
	}
}

func sampleFiles(rows int) map[string]string {
	var table, log strings.Builder
	table.WriteString("time,target,bytes\n")
	for i := range rows {
		fmt.Fprintf(&table, "2024-01-31T09:30:%02dZ,/item/%06d,%d.25\n", i%60, i, i)
		fmt.Fprintf(&log, `10.0.0.1 - - [31/Jan/2024:09:30:%02d +0100] "GET /item/%06d HTTP/1.1" 200 %d "-" "curl/8.5.0"`+"\n", i%60, i, i)
	}
	return map[string]string{"f.csv": table.String(), "f.log": log.String()}
}

const jsonRow = `{"time":"2024-01-31T09:30:00Z","target":"/item/123456","bytes":123456.25}` + "\n"

func TestRowsCostNoAllocation(t *testing.T) {
	files := sampleFiles(2000)
	files["f.jsonl"] = strings.Repeat(jsonRow, 2000)
	for name, text := range files {
		plan := mustPlan(t, &summaryv1.Spec{Kind: &summaryv1.Spec_Stats{}, Labels: []string{"target"}}, Options{Value: "bytes", Time: "time"})
		file, err := openText(t, name, text, plan, blockSize)
		if err != nil {
			t.Fatal(err)
		}
		e := newEncoder(file)
		if allocations := testing.AllocsPerRun(3, func() { e.encode(file.blocks.pending) }); allocations > 10 || len(e.used) < len(text)-20 {
			t.Errorf("%s: %v allocations for %d bytes, error %v", name, allocations, len(e.used), e.stopped)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	const rows = 500_000
	files := sampleFiles(rows)
	files["f.txt"] = strings.Repeat("/item/123456\n", rows)
	files["f.jsonl"] = strings.Repeat(jsonRow, rows)
	items, timed := mustPlan(b, hybridSpec(), Options{Item: "target"}), mustPlan(b, statsSpec(), Options{Value: "bytes", Time: "time"})
	for _, c := range []struct {
		name, file string
		plan       *Plan
	}{
		{"lines", "f.txt", mustPlan(b, hybridSpec(), Options{})},
		{"csv", "f.csv", items}, {"log", "f.log", items}, {"jsonl", "f.jsonl", items},
		{"log-format", "f.log", mustPlan(b, hybridSpec(), given(b, "item", "target", "log-format", nginxCombined))},
		{"zoned-csv", "f.csv", mustPlan(b, statsSpec(), given(b, "value", "bytes", "time", "time", "zone", "Europe/Berlin"))},
		{"timed-csv", "f.csv", timed}, {"timed-log", "f.log", timed},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(files[c.file])))
			for b.Loop() {
				file, err := openText(b, c.file, files[c.file], c.plan, blockSize)
				if err == nil {
					err = file.Batches(b.Context(), func(*Batch) {})
				}
				if err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}

// BenchmarkSplit shows why tables are split by hand. Each way encodes one column of one block.
func BenchmarkSplit(b *testing.B) {
	text := sampleFiles(5000)["f.csv"]
	open := func(b *testing.B) (*Reader, *encoder) {
		r, err := openText(b, "f.csv", text, mustPlan(b, hybridSpec(), Options{Item: "target"}), blockSize)
		if err != nil {
			b.Fatal(err)
		}
		b.SetBytes(int64(len(r.blocks.pending.text)))
		return r, newEncoder(r)
	}
	b.Run("indexed", func(b *testing.B) {
		r, e := open(b)
		for b.Loop() {
			e.encode(r.blocks.pending)
		}
	})
	b.Run("by-row", func(b *testing.B) {
		r, e := open(b)
		r.blocks.syntax = unindexed{r.blocks.syntax}
		for b.Loop() {
			e.encode(r.blocks.pending)
		}
	})
	b.Run("encoding-csv", func(b *testing.B) {
		r, _ := open(b)
		var encoded []byte
		for b.Loop() {
			table := csv.NewReader(bytes.NewReader(r.blocks.pending.text))
			table.ReuseRecord = true
			encoded = encoded[:0]
			for {
				fields, err := table.Read()
				if err != nil {
					break
				}
				encoded = protowire.AppendString(encoded, fields[1])
			}
		}
	})
}
