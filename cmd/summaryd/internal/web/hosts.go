package web

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
)

// privateSuffixes end the names that nobody can register in public DNS.
var privateSuffixes = []string{".localhost", ".local", ".internal", ".svc"}

// CheckHost refuses a request for a name that a stranger may control, since a site can point its own
// name at this server and so read it through a visitor's browser. Each allowed name may have a port.
func CheckHost(allowed []string, next http.Handler) http.Handler {
	var known []string
	if own, err := os.Hostname(); err == nil {
		known = append(known, hostName(own))
	}
	for _, address := range allowed {
		known = append(known, hostName(address))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name := hostName(r.Host); !isPrivateName(name) && !slices.Contains(known, name) {
			http.Error(w, fmt.Sprintf("a server with neither TLS nor tokens does not answer to the name %.220q; "+
				"use localhost or its address, or start it with --allow-host and that name", name), http.StatusForbidden)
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

// isPrivateName reports whether public DNS has no say in where a host leads.
func isPrivateName(name string) bool {
	if _, err := netip.ParseAddr(name); err == nil || !strings.Contains(name, ".") {
		return true
	}
	return slices.ContainsFunc(privateSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}
