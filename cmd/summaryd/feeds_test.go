//go:build linux

package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	otelcodes "go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/certtest"
	"github.com/summaryd/summaryd/internal/servertest"
	"github.com/summaryd/summaryd/internal/transport"
)

var httpInLog = regexp.MustCompile(`msg=serving .*\bhttp=(\S+)`)

// httpAddr returns where the last run of a server took HTTP.
func httpAddr(server *servertest.Server) string {
	runs := httpInLog.FindAllStringSubmatch(server.Log(), -1)
	return runs[len(runs)-1][1]
}

func rewrite(t *testing.T, path, text string) string {
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// postTo takes headers as names and values in turn. Its status is 0 if there was no reply.
func postTo(client *http.Client, url, body string, headers ...string) int {
	request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	reply, err := client.Do(request)
	if err != nil {
		return 0
	}
	defer reply.Body.Close()
	_, _ = io.Copy(io.Discard, reply.Body)
	return reply.StatusCode
}

func resultsOf(t *testing.T, client summaryv1.SummaryServiceClient, name string, by ...string) []*summaryv1.Result {
	t.Helper()
	answer, err := client.Query(t.Context(), &summaryv1.QueryRequest{Name: name, Selection: &summaryv1.Selection{By: by}})
	check(t, err)
	return answer.GetResults()
}

const numberedFeed = `
feeds:
  numbers:
    source: http
    dedupe: none
    format: jsonl
    value: n
    labels: [sender]
    summaries:
      plain: {kind: stats}
      timed: {kind: stats, time: at, bucket: 1m, rollup: [1h]}
      binned: {kind: stats, bin: 1000}
`

// numberSender posts the rows 0, 1, 2 and so on. A count and a sum then show any that is lost or doubled.
type numberSender struct {
	name         string
	acknowledged uint64
}

// post sends the first body that is not acknowledged.
func (s *numberSender) post(addr string) (status int) {
	var body strings.Builder
	for n := s.acknowledged; n < s.acknowledged+batchRows; n++ {
		fmt.Fprintf(&body, `{"sender":%q,"n":%d,"at":%d}`+"\n", s.name, n, 1_700_000_000+n%600)
	}
	status = postTo(http.DefaultClient, "http://"+addr+"/ingest/numbers", body.String(), "Idempotency-Key", fmt.Sprint(s.name, "/", s.acknowledged))
	if status == http.StatusOK {
		s.acknowledged += batchRows
	}
	return status
}

func testKillsInAFeed(t *testing.T, summaryd servertest.Binary) {
	server := summaryd.Start(t, "--http", "127.0.0.1:0", "--feeds", rewrite(t, filepath.Join(t.TempDir(), "feeds.yaml"), numberedFeed))
	senders := []*numberSender{{name: "a"}, {name: "b"}, {name: "c"}}
	// verify returns how many bodies are stored and not acknowledged.
	verify := func() (unacknowledged int) {
		client, stored := dial(t, server), map[string]uint64{}
		for _, name := range []string{"plain", "timed", "binned"} {
			results := map[string]*summaryv1.Result{}
			for _, result := range resultsOf(t, client, name, "sender") {
				results[result.GetLabels()["sender"]] = result
			}
			for _, s := range senders {
				count, sum := results[s.name].GetCount(), results[s.name].GetStats().GetSum()
				if name == "plain" {
					stored[s.name] = count
					unacknowledged += int(count-s.acknowledged) / batchRows
				}
				if count != stored[s.name] || (count != s.acknowledged && count != s.acknowledged+batchRows) || sum != float64(count*(count-1)/2) {
					t.Fatalf("%s has %d rows of %s, with the sum %v; plain has %d, and %d are acknowledged", name, count, s.name, sum, stored[s.name], s.acknowledged)
				}
			}
		}
		return unacknowledged
	}
	random, retried := rand.New(rand.NewPCG(*killSeed, 22)), 0
	for range *kills {
		var sending sync.WaitGroup
		addr := httpAddr(server)
		for _, s := range senders {
			sending.Go(func() {
				for s.post(addr) == http.StatusOK {
					continue
				}
			})
		}
		time.Sleep(time.Duration(random.Int64N(int64(40 * time.Millisecond))))
		server.Kill()
		sending.Wait()
		server.Restart()
		retried += verify()
	}
	for _, s := range senders {
		if status := s.post(httpAddr(server)); status != http.StatusOK {
			t.Fatalf("got status %d", status)
		}
	}
	if verify() != 0 {
		t.Error("a retry was counted twice")
	}
	t.Logf("%d kills, %d rows, %d bodies sent again that were stored already", *kills, senders[0].acknowledged+senders[1].acknowledged+senders[2].acknowledged, retried)
}

// exportSpans ends 300 spans of a service, and returns once the exporter has succeeded or given up.
func exportSpans(exporter sdktrace.SpanExporter, service string) error {
	ctx, start := context.Background(), time.Now()
	provider := sdktrace.NewTracerProvider(
		sdktrace.WithBatcher(exporter, sdktrace.WithBatchTimeout(time.Hour), sdktrace.WithExportTimeout(time.Minute)),
		sdktrace.WithSampler(sdktrace.AlwaysSample()), sdktrace.WithResource(resource.NewSchemaless(attribute.String("service.name", service))))
	defer func() { _ = provider.Shutdown(ctx) }()
	for i := range 300 {
		_, span := provider.Tracer("test").Start(ctx, "GET", trace.WithTimestamp(start), trace.WithSpanKind([]trace.SpanKind{trace.SpanKindServer, trace.SpanKindClient}[i%2]),
			trace.WithAttributes(attribute.String("http.route", "/cart"), attribute.Int("user.id", i%7)))
		if i%10 == 0 {
			span.SetStatus(otelcodes.Error, "")
		}
		span.End(trace.WithTimestamp(start.Add(20 * time.Millisecond)))
	}
	return provider.ForceFlush(ctx)
}

// Each exporter's first request is stored, and its reply is lost as the server is killed. Its second finds no server.
func testExportersAcrossAKill(t *testing.T, summaryd servertest.Binary) {
	server := summaryd.Start(t, "--http", "127.0.0.1:0", "--feeds", "../../examples/feeds/spans.yaml")
	var tries atomic.Int64
	failures := make(chan struct{}, 2)
	across := func(exporter sdktrace.SpanExporter, service string) {
		tries.Store(0)
		for len(failures) > 0 {
			<-failures
		}
		exported := make(chan error, 1)
		go func() { exported <- exportSpans(exporter, service) }()
		for range 2 {
			select {
			case <-failures:
			case err := <-exported:
				t.Fatalf("%s ended before its retries: %v", service, err)
			}
		}
		server.Restart()
		check(t, <-exported)
	}
	noteFailure := func() {
		select {
		case failures <- struct{}{}:
		default:
		}
	}

	loseFirstReply := func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		err := invoke(ctx, method, request, reply, conn, options...)
		if err == nil && tries.Add(1) == 1 {
			server.Kill()
			err = invoke(ctx, method, request, reply, conn, options...) // This gives the error of a dead server.
		}
		if err != nil {
			noteFailure()
		}
		return err
	}
	const pause = 20 * time.Millisecond
	overGRPC, err := otlptracegrpc.New(t.Context(), otlptracegrpc.WithEndpoint(server.Addr), otlptracegrpc.WithInsecure(), otlptracegrpc.WithCompressor("gzip"),
		otlptracegrpc.WithTimeout(time.Minute), otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig{Enabled: true, InitialInterval: pause, MaxInterval: pause, MaxElapsedTime: time.Minute}),
		otlptracegrpc.WithDialOption(grpc.WithUnaryInterceptor(loseFirstReply),
			grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: pause, MaxDelay: pause}, MinConnectTimeout: time.Minute})))
	check(t, err)
	across(overGRPC, "grpc")

	// The proxy follows the server to its new port, and answers 502 while it is away.
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: httpAddr(server)}) },
		ModifyResponse: func(reply *http.Response) error {
			if reply.StatusCode == http.StatusOK && tries.Add(1) == 1 {
				server.Kill()
				return io.ErrUnexpectedEOF
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			noteFailure()
			w.WriteHeader(http.StatusBadGateway)
		},
	})
	defer proxy.Close()
	overHTTP, err := otlptracehttp.New(t.Context(), otlptracehttp.WithEndpointURL(proxy.URL+"/v1/traces"), otlptracehttp.WithCompression(otlptracehttp.GzipCompression),
		otlptracehttp.WithTimeout(time.Minute), otlptracehttp.WithRetry(otlptracehttp.RetryConfig{Enabled: true, InitialInterval: pause, MaxInterval: pause, MaxElapsedTime: time.Minute}))
	check(t, err)
	across(overHTTP, "http")

	client, got := dial(t, server), ""
	for _, result := range append(resultsOf(t, client, "span-latency", "service", "name"), resultsOf(t, client, "span-errors", "service", "route")...) {
		got += fmt.Sprintln(result.GetLabels(), result.GetCount(), result.GetStats().GetMax())
	}
	users := resultsOf(t, client, "span-users")[0]
	got += fmt.Sprintln(users.GetCount(), users.GetDistinct().GetEstimate())
	const want = "map[name:GET service:grpc] 150 20\nmap[name:GET service:http] 150 20\n" +
		"map[route:/cart service:grpc] 30 0\nmap[route:/cart service:http] 30 0\n600 7\n"
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func testReload(t *testing.T, summaryd servertest.Binary) {
	const oldToken, newToken = "old-0123456789abcdef", "new-0123456789abcdef"
	feedNamed := func(name, more string) string {
		return "feeds:\n  " + name + ":\n    source: http\n    dedupe: none\n    summaries:\n      " + name + ": {kind: stats" + more + "}\n"
	}
	dir, inUse, renewed := t.TempDir(), certtest.Issue(t, "127.0.0.1"), certtest.Issue(t, "127.0.0.1")
	feeds, tokens := rewrite(t, filepath.Join(dir, "feeds.yaml"), feedNamed("old", "")), rewrite(t, filepath.Join(dir, "tokens"), "write "+oldToken)
	server := summaryd.Start(t, "--http", "127.0.0.1:0", "--feeds", feeds, "--tokens", tokens, "--tls-cert", inUse.Cert, "--tls-key", inUse.Key)
	trusting := func(files transport.Files) *tls.Config {
		config, err := transport.Files{CA: files.CA}.Client()
		check(t, err)
		return config
	}
	oldTLS, newTLS := trusting(inUse), trusting(renewed)
	want := func(status int, config *tls.Config, token, feed string) {
		t.Helper()
		client := &http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
		if got := postTo(client, "https://"+httpAddr(server)+"/ingest/"+feed, "1\n", "Authorization", "Bearer "+token); got != status {
			t.Errorf("feed %s with %s: got status %d, want %d", feed, token, got, status)
		}
	}
	hangUp := func(phrase string) {
		t.Helper()
		server.Signal(syscall.SIGHUP)
		for deadline := time.Now().Add(time.Minute); !strings.Contains(server.Log(), phrase); time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the log lacks %q", phrase)
			}
		}
	}
	check(t, os.Rename(renewed.Cert, inUse.Cert))
	check(t, os.Rename(renewed.Key, inUse.Key))
	rewrite(t, tokens, "write "+newToken)
	rewrite(t, feeds, feedNamed("new", ", colour: red"))
	hangUp("feeds.yaml:6: unknown key")
	want(http.StatusOK, oldTLS, oldToken, "old")
	want(http.StatusUnauthorized, oldTLS, newToken, "old")

	rewrite(t, feeds, feedNamed("new", ""))
	hangUp("msg=reloaded")
	want(http.StatusOK, newTLS, newToken, "new")
	want(http.StatusNotFound, newTLS, newToken, "old")
	want(http.StatusUnauthorized, newTLS, oldToken, "new")
	want(0, oldTLS, newToken, "new")
}
