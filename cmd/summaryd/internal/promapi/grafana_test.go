package promapi

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/summaryd/summaryd/service"
)

// TestGrafanasCalls sends what Grafana's source does: pkg/promlib for "Save & test", and
// packages/grafana-prometheus for the query builder and the variables.
func TestGrafanasCalls(t *testing.T) {
	n := smallShop(t, service.Config{})
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		n.send(t, method, "query", "query", "1+1", "time", "4", "timeout", "60s").is(`{"resultType":"scalar","result":[4,"2"]}`)
		// Grafana takes a server that has features for Mimir.
		var build map[string]string
		succeed(t, json.Unmarshal(n.send(t, method, "status/buildinfo").Data, &build))
		if _, isMimir := build["features"]; isMimir || build["version"] != engineVersion {
			t.Errorf("got the build %v", build)
		}
		n.send(t, method, "rules").is(`{"groups":[]}`)
		n.send(t, method, "query_exemplars", "query", "test", "start", "1700000040000", "end", "1700001840000").is(`[]`)

		list := func(path string, params ...string) answer {
			return n.send(t, method, path, append(params, "start", opening, "end", closing, "limit", "40000")...)
		}
		list("label/__name__/values").
			is(`["clients_count","web_lat","web_lat_count","web_lat_last","web_lat_max","web_lat_mean","web_lat_min","web_lat_sum"]`)
		list("label/__name__/values", "match[]", `{__name__=~".*count.*", http_status="500"}`).is(`["web_lat_count"]`)
		list("label/__name__/values", "limit", "1").is(`["clients_count"]`, "truncated")
		list("labels").is(`["__name__","http_status","label_item","route"]`)
		list("labels", "match[]", `{__name__="web_lat"}`).is(`["__name__","http_status","route"]`)
		list("labels", "match[]", `web_lat{route="none"}`).is(`[]`)
		list("label/route/values", "limit", "0").is(`["/","/cart"]`)
		list("label/route/values", "match[]", `web_lat_count{http_status="500"}`).is(`["/cart"]`)
		list("label/http_status/values", "start", "1700000170").is(`["200"]`)
		list("label/route/values", "start", "1700000100", "end", "1700000159").is(`[]`)
		list("label/absent/values").is(`[]`)
		list("series", "match[]", "clients_count", "match[]", `{label_item="/"}`).
			is(`[{"__name__":"clients_count","label_item":"/"},{"__name__":"clients_count","label_item":"/cart"}]`)
		list("series", "match[]", `{__name__!=""}`, "limit", "1").is(`[{"__name__":"clients_count","label_item":"/"}]`, "truncated")
		n.send(t, method, "metadata", "metric", "web_lat").is(`{"web_lat":[{"type":"histogram","help":"The values, in the quantile summary web.lat.","unit":""}]}`)
	}

	metadata, err := n.Metadata(t.Context(), "", "")
	succeed(t, err)
	if len(metadata) != 8 || metadata["clients_count"][0].Type != promv1.MetricTypeCounter || metadata["web_lat_max"][0].Type != promv1.MetricTypeGauge {
		t.Errorf("got the metadata %v", metadata)
	}
	all, _, _, err := n.Series(t.Context(), []string{`{__name__!=""}`}, time.Time{}, time.Time{})
	if succeed(t, err); len(all) != 2+3*7 {
		t.Errorf("got the series %v", all)
	}
}

func TestTheEnginesVersionIsThatOfItsModule(t *testing.T) {
	modules, err := os.ReadFile("../../../../go.mod")
	succeed(t, err)
	// Prometheus 3.16.0 is the module v0.316.0.
	parts := strings.Split(engineVersion, ".")
	if want := fmt.Sprintf("prometheus/prometheus v0.%s%02s.%s", parts[0], parts[1], parts[2]); !strings.Contains(string(modules), want) {
		t.Errorf("go.mod does not have %s", want)
	}
}

// dashboard is the parts of Grafana's format that ask a data source.
type dashboard struct {
	Time       struct{ From, To time.Time }
	Templating struct {
		List []struct{ Type, Query string }
	}
	Panels []struct {
		Title   string
		Targets []struct {
			Expr    string
			Instant bool
		}
	}
}

// loadExample loads the summaries that docs/grafana.md does.
func loadExample(t *testing.T, n *node) {
	file, err := os.Open("../../../../examples/requests.csv")
	succeed(t, err)
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	succeed(t, err)
	var byClient, byPath []row
	for _, record := range records[1:] {
		r := row{route: record[1], client: record[2], status: record[4]}
		r.at, err = time.Parse(time.RFC3339, record[0])
		succeed(t, err)
		r.value, err = strconv.ParseFloat(record[5], 64)
		succeed(t, err)
		byClient = append(byClient, r)
		r.client = record[3]
		byPath = append(byPath, r)
	}
	n.load(t, "latency", `{"quantile": {}, "labels": ["region", "status"], `+minutes+`}`, byClient)
	n.load(t, "clients", `{"distinct": {}, "labels": ["region"], `+minutes+`}`, byClient)
	n.load(t, "paths", `{"hybrid": {}, "labels": ["region"], `+minutes+`}`, byPath)
}

func TestEveryQueryOfTheExampleDashboardHasAnAnswer(t *testing.T) {
	n := startNode(t, service.Config{})
	loadExample(t, n)
	text, err := os.ReadFile("../../../../examples/grafana/dashboard.json")
	succeed(t, err)
	var d dashboard
	succeed(t, json.Unmarshal(text, &d))

	for _, variable := range d.Templating.List {
		if variable.Type == "query" {
			args := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(variable.Query)
			n.post(t, "label/"+args[2]+"/values", "match[]", args[1], "start", d.Time.From.Format(time.RFC3339), "end", d.Time.To.Format(time.RFC3339)).
				is(`["asia","eu","us"]`)
		}
	}
	queries := 0
	for _, regions := range []string{".*", "(eu|us)"} {
		// These are Grafana's values for three hours, with the timeInterval of datasource.yaml.
		variables := strings.NewReplacer("$region", regions, "$__rate_interval", "4m0s", "$__interval", "1m", "$__range", "10800s")
		for _, panel := range d.Panels {
			for _, target := range panel.Targets {
				query := variables.Replace(target.Expr)
				value, warnings, _, err := n.QueryRange(t.Context(), query, promv1.Range{Start: d.Time.From, End: d.Time.To, Step: time.Minute})
				if target.Instant {
					value, warnings, _, err = n.Query(t.Context(), query, d.Time.To)
				}
				if err != nil || len(warnings) > 0 || !hasFigures(value) {
					t.Errorf("%s: %s: got %.300v, the warnings %q and the error %v", panel.Title, query, value, warnings, err)
				}
				queries++
			}
		}
	}
	if want := 2 * strings.Count(string(text), `"expr"`); queries != want || want == 0 {
		t.Errorf("%d queries ran, want %d", queries, want)
	}
}

// hasFigures reports whether there are series, and each has something above 0 to draw.
func hasFigures(value model.Value) bool {
	var peaks []float64
	vector, _ := value.(model.Vector)
	for _, s := range vector {
		peaks = append(peaks, float64(s.Value))
	}
	matrix, _ := value.(model.Matrix)
	for _, s := range matrix {
		peak := 0.0
		for _, p := range s.Values {
			if !math.IsNaN(float64(p.Value)) {
				peak = max(peak, float64(p.Value))
			}
		}
		for _, p := range s.Histograms {
			peak = max(peak, float64(len(p.Histogram.Buckets)))
		}
		peaks = append(peaks, peak)
	}
	return len(peaks) > 0 && slices.Min(peaks) > 0
}
