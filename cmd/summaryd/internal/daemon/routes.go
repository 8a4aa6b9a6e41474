package daemon

import (
	"fmt"
	"net/http"

	"github.com/summaryd/summaryd/service"
)

// routes returns what the HTTP listener serves, and a function that releases it.
func routes(*service.Service, options) (http.Handler, func() error, error) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	return mux, func() error { return nil }, nil
}
