package daemon

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/summaryd/summaryd/service"
)

func TestOtherSitesMayLinkButNotLoad(t *testing.T) {
	s := startSite(t, service.Config{})
	s.update(oneValue)
	for _, path := range []string{"/", "/summaries/n", "/metrics", "/metrics/n"} {
		for _, site := range []string{"cross-site", "same-site"} {
			for _, destination := range []string{"image", "script", "iframe", "object", "empty", ""} {
				s.get(path, "Sec-Fetch-Site", site, "Sec-Fetch-Dest", destination).want(http.StatusForbidden)
			}
			s.send(http.MethodHead, path, "", "Sec-Fetch-Site", site, "Sec-Fetch-Dest", "empty").want(http.StatusForbidden)
			s.get(path, "Sec-Fetch-Site", site, "Sec-Fetch-Dest", "document").want(http.StatusOK)
		}
		s.get(path, "Sec-Fetch-Site", "none", "Sec-Fetch-Dest", "document", "Sec-Purpose", "prefetch").want(http.StatusForbidden)
		s.get(path, "Sec-Fetch-Site", "none", "Sec-Fetch-Dest", "document").want(http.StatusOK)
	}
	s.get("/assets/style.css", "Sec-Fetch-Site", "same-origin", "Sec-Fetch-Dest", "style").want(http.StatusOK)
	s.call("Update", oneValue, "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document").want(http.StatusForbidden)
}

// TestHostIsCheckedWithoutTLSAndTokens calls the handler, and listens nowhere.
func TestHostIsCheckedWithoutTLSAndTokens(t *testing.T) {
	summaries, err := service.Open(service.Config{InMemory: true})
	succeed(t, err)
	defer summaries.Close()
	own, err := os.Hostname()
	succeed(t, err)
	for _, test := range []struct{ flags, served, refused string }{
		{
			flags:   "--http :7471 --insecure",
			served:  "192.0.2.7:7471 [2001:db8::1] summaryd:7471 a.b.svc a.b.svc.cluster.local. host.docker.internal " + own,
			refused: "stats.example:7471 a.svc.example a.notlocal 192.0.2.7.example",
		},
		{flags: "--http node.example:7471 --insecure", served: "node.example", refused: "stats.example"},
		{flags: "--allow-host A.example,b.example:443 --allow-host c.example", served: "a.example:80 B.example. c.example", refused: "x.a.example"},
		{flags: "--tokens t", served: "stats.example"},
		{flags: "--tls-cert c --tls-key k", served: "stats.example"},
	} {
		o, err := parseFlags(strings.Fields(test.flags), io.Discard)
		succeed(t, err)
		handler, release, err := routes(summaries, o)
		succeed(t, err)
		for want, hosts := range map[int]string{http.StatusOK: test.served, http.StatusForbidden: test.refused} {
			for host := range strings.FieldsSeq(hosts) {
				recorded := httptest.NewRecorder()
				handler.ServeHTTP(recorded, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+host+"/", nil))
				if recorded.Code != want {
					t.Errorf("%s: %s got %d, want %d", test.flags, host, recorded.Code, want)
				}
			}
		}
		succeed(t, release())
	}
}
