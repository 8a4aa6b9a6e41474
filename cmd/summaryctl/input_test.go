package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/encoding/protojson"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func mustDo(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// answerOf runs a command that prints a query's answer and needs no server.
func answerOf(t *testing.T, args ...string) *summaryv1.Result {
	t.Helper()
	var answer summaryv1.QueryResponse
	mustDo(t, protojson.Unmarshal([]byte(output(t, exec.CommandContext(t.Context(), "summaryctl", append(args, "--json")...))), &answer))
	return answer.GetResults()[0]
}

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	fmt.Fprint(writer, text)
	mustDo(t, writer.Close())
	return packed.String()
}

// TestFileForms has the forms that a script's text cannot hold.
func TestFileForms(t *testing.T) {
	t.Parallel()
	const table, good = "Größe,city\n2,Zürich\n3,Zu\u0308rich\n", "Zürich 5 5 5"
	plain := strings.ReplaceAll(table, "u\u0308", "ü")
	encoded := func(to encoding.Encoding) string {
		text, err := to.NewEncoder().String(plain)
		mustDo(t, err)
		return text
	}
	packer, err := zstd.NewWriter(nil)
	mustDo(t, err)
	zstdPacked, windows := string(packer.EncodeAll([]byte(table), nil)), encoded(charmap.Windows1252)
	marked, unmarked := encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)), encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM))
	for name, c := range map[string]struct{ file, text, flags, want string }{
		"CRLF":                 {"f.csv", strings.ReplaceAll(table, "\n", "\r\n"), "", good},
		"CR":                   {"f.csv", strings.ReplaceAll(table, "\n", "\r"), "", good},
		"gzip":                 {"X.CSV.gz", gzipped(t, table), "", good},
		"gzip in two parts":    {"f.csv.2.GZ", gzipped(t, table[:20]) + gzipped(t, table[20:]), "", good},
		"gzip on stdin":        {"-", gzipped(t, marked), "--format csv", good},
		"gzip cut short":       {"f.csv.gz", gzipped(t, table)[:30], "", "f.csv.gz: its gzip data is cut short or damaged"},
		"zstd":                 {"f.csv-20240131.zst", zstdPacked, "", good},
		"zstd cut short":       {"f.csv.zst", zstdPacked[:20], "", "f.csv.zst: its zstd data is cut short or damaged"},
		"UTF-8 mark":           {"f.csv", "\ufeff" + table, "", good},
		"UTF-16 mark":          {"f.csv", marked, "", good},
		"mark over --encoding": {"f.csv", "\ufeff" + table, "--encoding latin1", good},
		"UTF-16 by flag":       {"f.csv", unmarked, "--encoding utf-16le", good},
		"UTF-16 with no flag":  {"f.csv", unmarked, "", "f.csv:1: it has zero bytes"},
		"Windows by flag":      {"f.csv", windows, "--encoding Windows-1252", good},
		"Windows header":       {"f.csv", windows, "", "the header is not valid UTF-8; give the file's --encoding"},
		"Windows row":          {"f.csv", table + "1,Z\xfcrich\n", "", `f.csv:4: column "city": "Z\xfcrich" is not valid UTF-8; give the file's --encoding`},
		"UTF-8 by flag":        {"f.csv", table + "1,Z\xfcrich\n", "--encoding utf8", "f.csv:4: "},
		"wrong encoding":       {"f.csv", "n,city\n1,Z\xffrich\n", "--weight n --encoding shift_jis", "not valid in that --encoding"},
		"unknown encoding":     {"f.csv", table, "--encoding klingon", `--encoding "klingon": give a name such as`},
	} {
		t.Run(name, func(t *testing.T) {
			command := exec.CommandContext(t.Context(), "summaryctl", strings.Fields("scan hybrid --item city --weight größe "+c.flags+" "+c.file)...)
			command.Dir, command.Stdin = t.TempDir(), strings.NewReader(c.text)
			mustDo(t, os.WriteFile(filepath.Join(command.Dir, c.file), []byte(c.text), 0o600))
			printed, err := command.CombinedOutput()
			if (err == nil) != (c.want == good) || !strings.Contains(strings.Join(strings.Fields(string(printed)), " "), c.want) {
				t.Errorf("got %v and\n%s\nwant %s", err, printed, c.want)
			}
		})
	}
}

// TestRotatedLog loads a log as cron would, while it grows, is cut mid-line, is rotated and is packed.
func TestRotatedLog(t *testing.T) {
	t.Parallel()
	random, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	files, lines := map[string]string{}, 0
	load := func() {
		t.Helper()
		args := []string{"--data", filepath.Join(dir, "db"), "update", "sizes", "--kind", "stats", "--value", "bytes", "--producer", "web"}
		whole := 0
		for name, text := range files {
			whole += strings.Count(text, "\n")
			if strings.HasSuffix(name, ".gz") {
				text = gzipped(t, text)
			}
			args = append(args, filepath.Join(dir, name))
			mustDo(t, os.WriteFile(args[len(args)-1], []byte(text), 0o600))
		}
		output(t, exec.CommandContext(t.Context(), "summaryctl", args...))
		// Line n has size n.
		if got := answerOf(t, args[0], args[1], "query", "sizes"); got.GetCount() != uint64(whole) || got.GetStats().GetSum() != float64(whole*(whole+1)/2) {
			t.Fatalf("got %v, want lines 1 to %d", got, whole)
		}
	}
	for generation := range 3 {
		var log strings.Builder
		for range 4000 {
			lines++
			fmt.Fprintf(&log, "192.0.2.1 - - [17/May/2015:10:05:03 +0000] \"GET /%d HTTP/1.1\" 200 %[1]d\n", lines)
		}
		text := log.String()
		// The last cut leaves a line that looks whole but lacks digits of its size.
		for _, cut := range []int{random.IntN(40), 100 + random.IntN(len(text)-200), len(text) - 3} {
			files["access.log"] = text[:cut]
			load()
		}
		if generation > 0 {
			files[fmt.Sprintf("access.log.%d.gz", generation+1)] = files["access.log.1"]
		}
		files["access.log.1"], files["access.log"] = text, ""
	}
	load()
}

func TestRealFiles(t *testing.T) {
	t.Parallel()
	const data = "../../../shared/data/"
	if _, err := os.Stat(data); err != nil {
		t.Skipf("the real files are absent: %v", err)
	}
	scan := func(kind, files, flags string) *summaryv1.Result {
		args := append([]string{"scan", kind}, strings.Fields(flags)...)
		for name := range strings.FieldsSeq(files) {
			args = append(args, data+name)
		}
		return answerOf(t, args...)
	}
	for _, c := range []struct {
		files, flags string
		count        uint64
		median       float64
	}{
		{"apache_combined.log", "--value bytes", 10000, 10568.5},
		{"azure_pg_latency_B8ms.csv", "--value value", 0, 19.201},
		{"azure_pg_latency_D8s_v5.csv", "--value value", 0, 8.267},
		{"azure_pg_latency_B8ms.csv azure_pg_latency_D8s_v5.csv", "--value value", 32147, 8.331},
		{"nab_Twitter_volume_AAPL.csv", "--value value --time timestamp", 0, 47},
		{"nab_ec2_cpu_utilization_ac20cd.csv", "--value value --time timestamp", 0, 34.662},
	} {
		got := scan("exact", c.files, c.flags+" --quantiles 0.5")
		if math.Abs(got.GetQuantiles()[0].GetValue()-c.median) > 1e-9 || c.count != 0 && got.GetCount() != c.count {
			t.Errorf("%s: got %v, want median %v", c.files, got, c.median)
		}
	}
	if got := scan("stats", "nab_Twitter_volume_AAPL.csv", "--value value").GetStats().GetMax(); got != 13479 {
		t.Errorf("the most mentions are %v, want 13479", got)
	}
	// From March 1958 to April 2020 there are 746 months, and five are missing.
	co2 := scan("stats", "co2-concentration.csv", "--value co2 --time date --bucket 1d")
	if span := co2.GetStart().AsTime().Format("2006-01 ") + co2.GetEnd().AsTime().Format("2006-01"); co2.GetCount() != 746-5 || span != "1958-03 2020-04" {
		t.Errorf("CO2: got %v", co2)
	}
	for column, want := range map[string]int{"target": 1498, "client": 1753} {
		got := scan("spacesaving", "apache_combined.log", "--counters 2000 --top 2000 --item "+column)
		if len(got.GetTop()) != want || got.GetCount() != 10_000 {
			t.Errorf("got %d distinct of %d in %s, want %d of 10000", len(got.GetTop()), got.GetCount(), column, want)
		}
	}
}
