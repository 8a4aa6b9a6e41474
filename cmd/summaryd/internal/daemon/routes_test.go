package daemon

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/summaryd/summaryd/service"
)

// awkward is text that would break out of markup, a quoted string or a line.
const awkward = "</text><b id=\"x\">'&amp;\\\n} 1"

// site is a service with its HTTP routes, on loopback.
type site struct {
	t         *testing.T
	url, grpc string
	handler   http.Handler
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startSite(t *testing.T, config service.Config) site {
	t.Helper()
	config.InMemory = config.DataDir == ""
	summaries, err := service.Open(config)
	succeed(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	succeed(t, err)
	go func() { _ = summaries.Serve(listener) }()
	handler, release, err := routes(summaries, options{http: "127.0.0.1:0", listen: listener.Addr().String()})
	succeed(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.Close()
		succeed(t, release())
		succeed(t, summaries.Close())
	})
	return site{t: t, url: server.URL, grpc: listener.Addr().String(), handler: handler}
}

// silentPeer takes connections and never answers.
func silentPeer(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	succeed(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String()
}

type reply struct {
	t      *testing.T
	what   string
	status int
	header http.Header
	body   string
}

// send takes headers as names and values in turn.
func (s site) send(method, path, body string, headers ...string) reply {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	succeed(s.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	response, err := http.DefaultClient.Do(request)
	succeed(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	succeed(s.t, err)
	return reply{s.t, path + " " + strings.Join(headers, " "), response.StatusCode, response.Header, string(text)}
}

func (s site) get(path string, headers ...string) reply {
	s.t.Helper()
	return s.send(http.MethodGet, path, "", headers...)
}

func (s site) call(method, body string, headers ...string) reply {
	s.t.Helper()
	return s.send(http.MethodPost, "/summary.v1.SummaryService/"+method, body, headers...)
}

func (s site) update(body string) {
	s.t.Helper()
	s.call("Update", body).want(http.StatusOK)
}

func (r reply) want(status int, phrases ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Errorf("%s: got status %d, want %d: %.2000s", r.what, r.status, status, r.body)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.body, phrase) {
			r.t.Errorf("%s: %q is not in %.4000s", r.what, phrase, r.body)
		}
	}
	return r
}

const oneValue = `{"name": "n", "spec": {"stats": {}}, "batch": {"values": [1]}}`

func TestOtherSitesAreKeptOut(t *testing.T) {
	s := startSite(t, service.Config{})
	s.call("Update", oneValue, "Origin", "https://example.com").want(http.StatusForbidden)
	s.call("Update", oneValue, "Sec-Fetch-Site", "cross-site").want(http.StatusForbidden)
	s.call("Update", oneValue, "Sec-Fetch-Site", "same-site").want(http.StatusForbidden)
	for _, host := range []string{"example.com:7471", "localhost.example.com", "127.0.0.1.example.com"} {
		s.call("Update", oneValue, "Host", host, "Origin", "http://"+host, "Sec-Fetch-Site", "same-origin").want(http.StatusForbidden, "localhost")
		s.get("/", "Host", host).want(http.StatusForbidden)
		s.get("/metrics", "Host", host).want(http.StatusForbidden)
	}
	s.get("/summary.v1.SummaryService/Update").want(http.StatusMethodNotAllowed)
	s.call("GetSummary", `{"name": "n"}`).want(http.StatusNotFound)

	s.call("Update", oneValue, "Origin", s.url).want(http.StatusOK)
	for _, host := range []string{"localhost:7471", "LOCALHOST.", "[::1]:7471", "[::1]", "app.localhost"} {
		s.get("/", "Host", host).want(http.StatusOK)
	}
	const policy = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; img-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	for _, path := range []string{"/", "/metrics", "/openapi.json", "/assets/style.css", "/summaries/missing"} {
		header := s.get(path, "Origin", "https://example.com").header
		if header.Get("Access-Control-Allow-Origin") != "" || header.Get("X-Content-Type-Options") != "nosniff" ||
			header.Get("Content-Security-Policy") != policy {
			t.Errorf("%s has the header %v", path, header)
		}
	}
}

func TestTokensHoldOverHTTP(t *testing.T) {
	const reader, writer = "reader-0123456789abcdef", "writer-0123456789abcdef"
	file := filepath.Join(t.TempDir(), "tokens")
	succeed(t, os.WriteFile(file, []byte("read "+reader+"\nwrite "+writer+"\n"), 0o600))
	s := startSite(t, service.Config{TokenFile: file})
	basic := func(password string) string {
		request := http.Request{Header: http.Header{}}
		request.SetBasicAuth("anyone", password)
		return request.Header.Get("Authorization")
	}

	s.get("/healthz").want(http.StatusOK)
	s.call("Update", oneValue).want(http.StatusUnauthorized, "TOKEN_MISSING")
	s.call("Update", oneValue, "Authorization", "Bearer "+reader).want(http.StatusForbidden, "ROLE_TOO_LOW")
	s.call("Update", oneValue, "Authorization", "Bearer "+writer).want(http.StatusOK)
	s.call("Update", oneValue, "Authorization", basic(writer)).want(http.StatusOK)
	for _, path := range []string{"/", "/peers", "/feeds", "/summaries/n", "/metrics", "/metrics/n"} {
		for _, wrong := range []string{"", "Bearer wrong", basic("wrong"), basic("é\n")} {
			if challenge := s.get(path, "Authorization", wrong).want(http.StatusUnauthorized).header.Get("WWW-Authenticate"); !strings.HasPrefix(challenge, "Basic ") {
				t.Errorf("%s: the challenge is %q", path, challenge)
			}
		}
		s.get(path, "Authorization", "Bearer "+reader).want(http.StatusOK)
		s.get(path, "Authorization", basic(reader)).want(http.StatusOK)
	}
	s.get("/metrics", "Authorization", basic(reader)).want(http.StatusOK, `summaryd_refusals_total{reason="ROLE_TOO_LOW"} 1`+"\n")
}
