package servertest

import (
	"slices"
	"testing"
)

// FreeAddrs returns n different loopback addresses at which nothing listens. They are for servers
// that must know each other before they start.
func FreeAddrs(t testing.TB, n int) []string {
	t.Helper()
	addrs := make([]string, n)
	for i := range addrs {
		addrs[i] = ReserveAddr(t)
	}
	return addrs
}

// StartCluster starts a server at each address, with the others as its peers, and with any args.
func (b Binary) StartCluster(t testing.TB, addrs []string, args ...string) []*Server {
	t.Helper()
	servers := make([]*Server, len(addrs))
	for i, addr := range addrs {
		flags := []string{"--listen", addr}
		for _, peer := range slices.Concat(addrs[:i], addrs[i+1:]) {
			flags = append(flags, "--peer", peer)
		}
		servers[i] = b.Start(t, append(flags, args...)...)
	}
	return servers
}
