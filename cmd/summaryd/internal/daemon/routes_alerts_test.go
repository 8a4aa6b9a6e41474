package daemon

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/summaryd/summaryd/service"
)

// plant sends the summary lat ten rows of a path in each of some minutes before now.
func (s site) plant(path string, oldest, newest int, ms float64) {
	s.t.Helper()
	var times, values []string
	for row := range 10 * (oldest - newest + 1) {
		times = append(times, fmt.Sprint(time.Now().Add(-time.Duration(newest+row/10)*time.Minute).UnixMilli()))
		values = append(values, fmt.Sprint(ms))
	}
	s.update(fmt.Sprintf(`{"name": "lat", "spec": {"quantile": {}, "labels": ["path"], "bucket": "60s"},
		"batch": {"timesUnixMs": [%s], "values": [%s], "labels": [{"name": "path", "values": [%q]}]}}`,
		strings.Join(times, ","), strings.Join(values, ","), path))
}

// plantIncidents has one path that is well, one that has been slow for four minutes, and one silent for twenty.
// Rows that are still to come are sent now, so that this stays true for as long as a test may take.
func (s site) plantIncidents() {
	const ahead = -15
	s.plant("/well", 120, ahead, 50)
	s.plant("/slow", 120, 4, 50)
	s.plant("/slow", 3, ahead, 5000)
	s.plant("/silent", 120, 20, 50)
}

func TestMetricsOfQuestions(t *testing.T) {
	t.Parallel()
	s := startSite(t, service.Config{})
	s.plantIncidents()
	series := s.wantSeries("/metrics/lat?by=path&last=30m&versus=1h&below=300&sort=change:max&limit=1&others=true", map[string]float64{
		"answer_sort_value path=/slow summary=lat": 4950, "answer_earlier_max path=/slow summary=lat": 50,
		"answer_below_low le=300 path=(other) summary=lat": 1, "answer_earlier_below le=300 path=/slow summary=lat": 1,
	})
	if _, listed := series["answer_count path=/well summary=lat"]; listed {
		t.Error("a group past the limit is listed")
	}
	s.wantSeries("/metrics/lat?outliers=5m&window=1m&baseline=ago:1h", map[string]float64{
		"answer_outlier path=/slow summary=lat": 100, "answer_outliers summary=lat": 1, "answer_judged summary=lat": 1,
	})
	s.wantSeries("/metrics/lat?outliers=5m&window=1m&baseline=ago:1d", map[string]float64{"answer_outliers summary=lat": 0, "answer_judged summary=lat": 0})
	s.get("/metrics/lat?outliers=5m").want(http.StatusBadRequest, "at least a window")
	s.get("/metrics/lat?outliers=5m&window=1m&last=1h").want(http.StatusBadRequest, "takes no last")
}

// TestPrometheusAlerts runs the scrape jobs and the rules of docs/http.md.
func TestPrometheusAlerts(t *testing.T) {
	if _, err := exec.LookPath("prometheus"); testing.Short() || (err != nil && os.Getenv("CI") == "") {
		t.Skip("this test runs prometheus")
	}
	t.Parallel()
	s := startSite(t, service.Config{})
	s.plantIncidents()
	page, err := os.ReadFile("../../../../docs/http.md")
	succeed(t, err)
	_, section, _ := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), "### Alerts")
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(section, 2)
	jobs := strings.ReplaceAll(blocks[0][1], "127.0.0.1:7471", strings.TrimPrefix(s.url, "http://"))
	prometheus := startPrometheus(t, jobs, blocks[1][1])

	want := []string{"Silent /silent", "Slow /slow"}
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		got := prometheus.firing()
		if slices.Equal(got, want) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("the alerts that fire are %q, want %q; the targets are %s", got, want, prometheus.get("/api/v1/targets").body)
		}
	}
}

func startPrometheus(t *testing.T, jobs, rules string) site {
	dir := t.TempDir()
	config := "global: {scrape_interval: 1s, evaluation_interval: 200ms}\nrule_files: [rules.yml]\n" + jobs
	succeed(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))
	succeed(t, os.WriteFile(filepath.Join(dir, "rules.yml"), []byte(rules), 0o600))
	command := exec.CommandContext(t.Context(), "prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0")
	command.Dir = dir
	log, err := command.StderrPipe()
	succeed(t, err)
	succeed(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // The test's context has killed it.

	listening := regexp.MustCompile(`msg="Listening on".* address=(\S+)`)
	var said strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(log, &said)); lines.Scan(); {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return site{t: t, url: "http://" + match[1]}
		}
	}
	t.Fatalf("prometheus ended before it listened:\n%s", &said)
	return site{}
}

// firing returns the name and path of each of a Prometheus's alerts. There are none until it is ready.
func (s site) firing() (alerts []string) {
	answer := s.get("/api/v1/alerts")
	if answer.status != http.StatusOK {
		return nil
	}
	var reply struct {
		Data struct {
			Alerts []struct {
				State  string
				Labels map[string]string
			}
		}
	}
	succeed(s.t, json.Unmarshal([]byte(answer.body), &reply))
	for _, alert := range reply.Data.Alerts {
		if alert.State == "firing" {
			alerts = append(alerts, alert.Labels["alertname"]+" "+alert.Labels["path"])
		}
	}
	slices.Sort(alerts)
	return alerts
}
