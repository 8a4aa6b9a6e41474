// Package web has what all of summaryd's HTTP handlers share: guards, tokens, statuses and the
// parameters of a URL.
package web

import "net/http"

var headers = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; img-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"X-Content-Type-Options":       "nosniff",
	"Cross-Origin-Resource-Policy": "same-origin",
	// A page that has opened one of ours cannot go on loading others in that window.
	"Cross-Origin-Opener-Policy": "same-origin",
	"Referrer-Policy":            "same-origin",
	"Cache-Control":              "no-store",
}

// Guard keeps the pages of other sites from using a visitor's browser to reach the server.
func Guard(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		if isUnseen(r) {
			http.Error(w, "another site may link to this server, but may not load anything from it", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// isUnseen reports whether a browser makes a request that no person has asked for: a prefetch, or
// another site's image, frame or fetch. That site could not read the reply, but could make the server
// work on any number of them.
func isUnseen(r *http.Request) bool {
	if r.Header.Get("Sec-Purpose") != "" {
		return true
	}
	site := r.Header.Get("Sec-Fetch-Site")
	// Another port of the same host is same-site.
	otherSite := site == "cross-site" || site == "same-site"
	return otherSite && r.Header.Get("Sec-Fetch-Dest") != "document"
}
