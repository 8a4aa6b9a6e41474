package daemon

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/summaryd/summaryd/service"
)

func TestThePrometheusAPIIsGuarded(t *testing.T) {
	const token = "reader-0123456789abcdef"
	file := filepath.Join(t.TempDir(), "tokens")
	succeed(t, os.WriteFile(file, []byte("read "+token+"\n"), 0o600))
	s := startSite(t, service.Config{TokenFile: file})
	for _, path := range []string{"query?query=1", "query_range?query=1&start=0&end=1&step=1", "labels", "label/x/values", "series?match[]=x", "metadata", "status/buildinfo", "rules", "query_exemplars"} {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			s.send(method, "/api/v1/"+path, "").want(http.StatusUnauthorized, `"errorType":"unauthorized"`)
			s.send(method, "/api/v1/"+path, "", "Authorization", "Bearer wrong").want(http.StatusUnauthorized)
			s.send(method, "/api/v1/"+path, "", "Authorization", "Bearer "+token).want(http.StatusOK, `"status":"success"`)
			s.send(method, "/api/v1/"+path, "", "Authorization", "Bearer "+token, "Sec-Fetch-Site", "cross-site").want(http.StatusForbidden)
		}
	}
}
