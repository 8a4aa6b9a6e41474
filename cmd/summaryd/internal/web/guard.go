// Package web has what all of summaryd's HTTP handlers share: guards, tokens, statuses and the
// parameters of a URL.
package web

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
)

var headers = map[string]string{
	"Content-Security-Policy":      "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"X-Content-Type-Options":       "nosniff",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "same-origin",
	"Cache-Control":                "no-store",
}

// Guard keeps the pages of other sites from using a visitor's browser to reach a server that was
// told to listen at the given HOST:PORT.
func Guard(listen string, next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	ownName := hostName(listen)
	everywhere := ownName == "" || net.ParseIP(ownName).IsUnspecified()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		// A site can point its own name at 127.0.0.1, but it cannot make our certificate fit that name.
		if name := hostName(r.Host); !everywhere && r.TLS == nil && onLoopback(r) && name != ownName && !fixedName(name) {
			http.Error(w, fmt.Sprintf("a server on loopback does not answer to the name %.220q; "+
				"use localhost or its address, and have a proxy send that as Host", name), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func hostName(address string) string {
	if host, _, err := net.SplitHostPort(address); err == nil {
		address = host
	}
	return strings.ToLower(strings.TrimSuffix(strings.Trim(address, "[]"), "."))
}

// fixedName reports whether a host means the same whatever DNS says.
func fixedName(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil || name == "localhost" || strings.HasSuffix(name, ".localhost")
}

func onLoopback(r *http.Request) bool {
	local, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return isTCP && local.IP.IsLoopback()
}
