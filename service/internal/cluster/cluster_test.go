package cluster

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// afterPin makes a node run a function in place of reading any request after a stream's first.
func afterPin(instead func(context.Context) error) grpc.ServerOption {
	return grpc.StreamInterceptor(func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		return handler(server, &brokenStream{ServerStream: stream, instead: instead})
	})
}

type brokenStream struct {
	grpc.ServerStream
	instead func(context.Context) error
	pinned  bool
}

func (s *brokenStream) RecvMsg(message any) error {
	if s.pinned {
		return s.instead(s.Context())
	}
	s.pinned = true
	return s.ServerStream.RecvMsg(message)
}

func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func awaitNoPins(t *testing.T, nodes ...*testNode) {
	for deadline := time.Now().Add(30 * time.Second); slices.ContainsFunc(nodes, func(n *testNode) bool { return n.pins.Load() > 0 }); {
		if time.Now().After(deadline) {
			t.Fatal("a pin was not freed")
		}
		time.Sleep(time.Millisecond)
	}
}

func wantUnreachable(t *testing.T, err error, peer string) {
	t.Helper()
	if fault.ReasonOf(err) != fault.PeerUnreachable || !strings.Contains(err.Error(), peer) {
		t.Fatalf("got %v, want an error that names %s", err, peer)
	}
}

func TestPeerLostAfterItsPinIsNamedOrLeftOutWhole(t *testing.T) {
	for name, instead := range map[string]func(context.Context) error{
		"hung":      hang,
		"restarted": func(context.Context) error { return errors.New("connection reset") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			self, broken := startNode(t), startNode(t, afterPin(instead))
			self.add(t, 1, 2, 3)
			broken.add(t, 4, 5, 6, 7)
			c := self.coordinate(t, Config{Peers: []string{broken.address}})
			ask := func(allowPartial bool) (float64, Cost, error) {
				ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
				defer cancel()
				return median(ctx, c, allowPartial)
			}
			_, _, err := ask(false)
			wantUnreachable(t, err, broken.address)
			got, cost, err := ask(true)
			if err != nil || got != 2 || !slices.Equal(cost.Unreachable, []string{broken.address}) {
				t.Fatalf("got %v, %+v, %v; want 2 without %s", got, cost, err, broken.address)
			}
			awaitNoPins(t, self, broken)
		})
	}
}

func TestAbandonedCallFreesItsPins(t *testing.T) {
	ctx, abandon := context.WithCancel(t.Context())
	self, peer := startNode(t), startNode(t, afterPin(func(stream context.Context) error {
		abandon()
		return hang(stream)
	}))
	peer.add(t, 1, 2, 3)
	if _, _, err := median(ctx, self.coordinate(t, Config{Peers: []string{peer.address}}), false); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the cancellation", err)
	}
	awaitNoPins(t, self, peer)
}

func TestUnusedPinExpires(t *testing.T) {
	n := startNode(t)
	n.idleFor = 50 * time.Millisecond
	stream, err := peerv1.NewPeerServiceClient(n.dial(t)).Read(t.Context())
	must(t, err)
	_ = stream.Send(&peerv1.ReadRequest{Step: &peerv1.ReadRequest_Pin{Pin: &peerv1.Pin{Name: "s"}}})
	for err == nil {
		_, err = stream.Recv()
	}
	if !strings.Contains(err.Error(), "expired") {
		t.Fatalf("got %v, want an expired pin", err)
	}
	awaitNoPins(t, n)
}

func TestPeerThatVanishesFromDNSIsMissed(t *testing.T) {
	self, peer := startNode(t), startNode(t)
	self.add(t, 1)
	peer.add(t, 2)
	host, port, _ := net.SplitHostPort(peer.address)
	name, hosts := "peers.test:"+port, []string{host, host}
	var lookupErr error
	c := self.coordinate(t, Config{DNS: name, Size: 2, Lookup: func(context.Context, string) ([]string, error) { return hosts, lookupErr }})
	if got, _, err := median(t.Context(), c, false); err != nil || got != 1.5 {
		t.Fatalf("got %v, %v; want 1.5", got, err)
	}
	hosts = nil
	for _, lookupErr = range []error{nil, errors.New("no such host")} {
		_, _, err := median(t.Context(), c, false)
		wantUnreachable(t, err, name)
		if got, cost, err := median(t.Context(), c, true); err != nil || got != 1 || !slices.Equal(cost.Unreachable, []string{name}) {
			t.Fatalf("got %v, %+v, %v; want 1 without %s", got, cost, err, name)
		}
	}
}
