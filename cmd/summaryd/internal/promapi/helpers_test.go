package promapi

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"google.golang.org/protobuf/encoding/protojson"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
)

const day = 24 * time.Hour

// node is a service and its Prometheus API, on loopback.
type node struct {
	promv1.API
	client    summaryv1.SummaryServiceClient
	url, grpc string
	stop      func()
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startNode(t *testing.T, config service.Config) *node {
	t.Helper()
	config.InMemory = config.DataDir == ""
	summaries, err := service.Open(config)
	succeed(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	succeed(t, err)
	go func() { _ = summaries.Serve(listener) }()
	conn, err := summaries.Dial()
	succeed(t, err)
	mux := http.NewServeMux()
	Register(mux, conn, summaries)
	server := httptest.NewServer(mux)
	client, err := api.NewClient(api.Config{Address: server.URL})
	succeed(t, err)
	n := &node{API: promv1.NewAPI(client), client: summaryv1.NewSummaryServiceClient(conn), url: server.URL, grpc: listener.Addr().String()}
	n.stop = func() {
		n.stop = func() {}
		server.Close()
		succeed(t, conn.Close())
		succeed(t, summaries.Close())
	}
	t.Cleanup(func() { n.stop() })
	return n
}

// row is a request to a web shop.
type row struct {
	at                    time.Time
	route, status, client string
	value                 float64
}

// load adds rows to a summary, whose spec is in JSON. Its first label takes the route, and its second the status.
func (n *node) load(t *testing.T, name, specJSON string, rows []row) {
	t.Helper()
	spec, batch := &summaryv1.Spec{}, &summaryv1.Batch{}
	succeed(t, protojson.Unmarshal([]byte(specJSON), spec))
	for _, label := range spec.GetLabels() {
		batch.Labels = append(batch.Labels, &summaryv1.LabelColumn{Name: label})
	}
	for _, r := range rows {
		if spec.GetBucket() != nil {
			batch.TimesUnixMs = append(batch.TimesUnixMs, r.at.UnixMilli())
		}
		if spec.GetHybrid() != nil || spec.GetDistinct() != nil {
			batch.Items = append(batch.Items, r.client)
		} else {
			batch.Values = append(batch.Values, r.value)
		}
		for i, column := range batch.GetLabels() {
			column.Values = append(column.Values, []string{r.route, r.status}[i])
		}
	}
	_, err := n.client.Update(t.Context(), &summaryv1.UpdateRequest{Name: name, Spec: spec, Batch: batch})
	succeed(t, err)
}

// answer is a reply as it was sent.
type answer struct {
	t       *testing.T
	request string
	code    int
	body    string

	Status, ErrorType, Error string
	Data                     json.RawMessage
	Warnings, Infos          []string
}

// send takes parameters as names and values in turn.
func (n *node) send(t *testing.T, method, path string, params ...string) answer {
	t.Helper()
	values := url.Values{}
	for i := 0; i < len(params); i += 2 {
		values.Add(params[i], params[i+1])
	}
	address, form := n.url+"/api/v1/"+path, values.Encode()
	if method == http.MethodGet {
		address, form = address+"?"+form, ""
	}
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(form))
	succeed(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultClient.Do(request)
	succeed(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	succeed(t, err)
	a := answer{t: t, request: path + " " + strings.Join(params, " "), code: response.StatusCode, body: string(body)}
	if err := json.Unmarshal(body, &a); err != nil || response.Header.Get("Content-Type") != "application/json" {
		t.Fatalf("%.300s: the reply is not JSON: %v: %.300s", a.request, err, body)
	}
	return a
}

func (n *node) post(t *testing.T, path string, params ...string) answer {
	t.Helper()
	return n.send(t, http.MethodPost, path, params...)
}

// is checks that a request succeeded with just this data, and with a warning for each phrase.
func (a answer) is(data string, warnings ...string) {
	a.t.Helper()
	if a.code != http.StatusOK || a.Status != "success" || string(a.Data) != data {
		a.t.Errorf("%.300s:\n got %d %.1000s\nwant %s", a.request, a.code, a.body, data)
	}
	a.warns(warnings...)
}

func (a answer) warns(phrases ...string) {
	a.t.Helper()
	matches := len(a.Warnings) == len(phrases)
	for i := 0; matches && i < len(phrases); i++ {
		matches = strings.Contains(a.Warnings[i], phrases[i])
	}
	if !matches {
		a.t.Errorf("%.300s: got the warnings %q and the error %q, want %q", a.request, a.Warnings, a.Error, phrases)
	}
}

func (a answer) fails(code int, errorType string, phrases ...string) {
	a.t.Helper()
	if a.code != code || a.Status != "error" || a.ErrorType != errorType {
		a.t.Errorf("%.300s: got %d %.1000s, want %d %s", a.request, a.code, a.body, code, errorType)
	}
	for _, phrase := range phrases {
		if !strings.Contains(a.Error, phrase) {
			a.t.Errorf("%.300s: %q is not in %.1000q", a.request, phrase, a.Error)
		}
	}
}
