package service

import (
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func TestReloadOfThePeerToken(t *testing.T) {
	peer, _ := openAndDial(t, Config{InMemory: true, TokenFile: tokenFile(t)})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	go func() { _ = peer.Serve(listener) }()
	file := filepath.Join(t.TempDir(), "token")
	check(t, os.WriteFile(file, []byte(tokenFor("unknown")), 0o600))
	node, conn := openAndDial(t, Config{InMemory: true, Peers: []string{listener.Addr().String()}, PeerTokenFile: file})
	unreachable := func() int {
		page, err := summaryv1.NewSummaryServiceClient(conn).ListSummaries(t.Context(), &summaryv1.ListSummariesRequest{Cluster: true})
		check(t, err)
		return len(page.GetUnreachable())
	}
	if unreachable() != 1 {
		t.Error("the peer took a token that it does not know")
	}
	check(t, os.WriteFile(file, []byte(tokenFor("read")), 0o600))
	check(t, node.Reload(t.Context(), nil))
	for deadline := time.Now().Add(time.Minute); unreachable() > 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the peer still refuses the node")
		}
	}
}
