package deltajob_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/deltajob"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func file(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// run returns what a job writes for each alias.
func run(t *testing.T, configPath, input string) (map[string]string, error) {
	config, err := deltajob.ReadConfig(configPath)
	must(t, err)
	reports, err := deltajob.Run(t.Context(), config, input, filepath.Join(t.TempDir(), "out"))
	written := map[string]string{}
	for _, report := range reports {
		text, err := os.ReadFile(report.File)
		must(t, err)
		written[report.Alias] = string(text)
	}
	return written, err
}

// everyWindow is a job that reports each second's mean, since its ratio is so low.
func everyWindow(t *testing.T, delimiter string) string {
	keys := []string{
		"file.delimiter = " + delimiter, "time.column = 0", "compute.aliases = a", "a.category_column = 1", "a.metric_type = 2",
		"a.compute_type = AVG", "a.window_size = 1", "a.slide_size = 1", "a.alert_ratio = 0.5",
	}
	return file(t, "job", "\uFEFFtimeseries."+strings.Join(keys, " \r\ntimeseries."))
}

const firstSecond = "\t1970-01-01T00:00:00Z\t1970-01-01T00:00:01Z\t"

func TestDelimiters(t *testing.T) {
	for written, meant := range map[string]string{
		`\\t`: "\t", `\t`: "\t", `\\01`: "\x01", `\u0001`: "\x01", `,`: ",", `|`: "|", `\\|`: "|", `\ `: " ", `\\s+`: " \t ", `;;`: ";;",
	} {
		got, err := run(t, everyWindow(t, written), file(t, "rows", "\uFEFF0"+meant+"bob"+meant+"7\r\n"))
		if want := "bob" + firstSecond + "7\t7\n"; err != nil || got["a"] != want {
			t.Errorf("the delimiter %s gives %q and %v, want %q", written, got, err, want)
		}
	}
}

func TestSumsDoNotCancelAndACategoryStaysInItsColumn(t *testing.T) {
	got, err := run(t, everyWindow(t, ","), file(t, "rows", "0,a\tb,1e100\n0,a\tb,6\n0,a\tb,-1e100\n"))
	if want := `a\tb` + firstSecond + "2\t2\n"; err != nil || got["a"] != want {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestPackedInputIsReadWholeOrRefused(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, strings.Repeat("0,bob,7\n", 1000))
	must(t, w.Close())
	if got, err := run(t, everyWindow(t, ","), file(t, "rows.gz", packed.String())); err != nil || got["a"] != "bob"+firstSecond+"7\t7\n" {
		t.Errorf("got %q and %v", got, err)
	}
	for name, c := range map[string]struct{ text, want string }{
		"torn.gz": {packed.String()[:packed.Len()-12], "unexpected EOF"},
		"long":    {"0,bob,7\n" + strings.Repeat("x", 2<<20), "long:2: the line is over the limit"},
		"huge":    {"0,bob,1e101\n", "up to 1e+100"},
	} {
		if _, err := run(t, everyWindow(t, ","), file(t, name, c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gives %v, want %q", name, err, c.want)
		}
	}
}

func TestInputIsReadAsUpdateReadsIt(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, "0;bob;1,234.5\n0;bob;\\N\n0;bob;NULL\n")
	must(t, w.Close())
	got, err := run(t, everyWindow(t, ";"), file(t, "rows", packed.String()))
	if want := "bob" + firstSecond + "1234.5\t1234.5\n"; err != nil || got["a"] != want {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestAUsersJobRunsAsItIs(t *testing.T) {
	const config, day = "../../../../../shared/timeseries-delta.properties", 1735689600
	if _, err := os.Stat(config); err != nil {
		t.Skipf("the job is absent: %v", err)
	}
	var rows strings.Builder
	for minute := range 24 * 60 {
		bytes := 100
		if minute == 600 {
			bytes = 30_100
		}
		fmt.Fprintf(&rows, "%d\tsteady\t100\n%[1]d\tjumpy\t%d\n", day+60*minute, bytes)
	}
	rows.WriteString(strings.Repeat(fmt.Sprintf("%d\tburst\t100\n", day+12*3600), 48))
	got, err := run(t, config, file(t, "rows", rows.String()))
	must(t, err)
	busy, jump := got["busy_client"], got["size_jump"]
	if !strings.HasPrefix(busy, "burst\t2025-01-01T11:05:00Z\t2025-01-01T12:05:00Z\t48\t2\n") || strings.Count(busy, "\n") != 12 {
		t.Errorf("busy_client is\n%s", busy)
	}
	if jump != "jumpy\t2025-01-01T09:32:00Z\t2025-01-01T10:02:00Z\t1100\t100\n" {
		t.Errorf("size_jump is\n%s", jump)
	}
}

func TestContinuedLineWithCRLF(t *testing.T) {
	text := "timeseries.file.delimiter=,\ntimeseries.time.column=0\ntimeseries.compute.aliases=cpu,\\\n  disk\n"
	for _, alias := range []string{"cpu", "disk"} {
		for _, setting := range []string{"category_column=1", "metric_type=count", "compute_type=AVG", "time_based=true", "window_size=60", "slide_size=60", "alert_ratio=2"} {
			text += "timeseries." + alias + "." + setting + "\n"
		}
	}
	written, err := run(t, file(t, "job.properties", strings.ReplaceAll(text, "\n", "\r\n")), file(t, "rows.txt", "1700000000,web\n"))
	if _, ran := written["disk"]; err != nil || len(written) != 2 || !ran {
		t.Errorf("got %q, %v; want the reports of cpu and disk", written, err)
	}
}
