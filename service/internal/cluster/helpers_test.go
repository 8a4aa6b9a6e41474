package cluster

import (
	"context"
	"log/slog"
	"net"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/catalog"
	"github.com/summaryd/summaryd/service/internal/clock"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/query"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/service/internal/upstream"
)

var plaintext = grpc.WithTransportCredentials(insecure.NewCredentials())

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// testNode is a catalog with a summary named s, and its PeerService on loopback.
type testNode struct {
	*Server
	catalog *catalog.Catalog
	address string
	grpc    *grpc.Server
}

func startNode(t testing.TB, options ...grpc.ServerOption) *testNode {
	summaries, err := catalog.Open(catalog.Config{MaxCells: 1000, Logger: slog.New(slog.DiscardHandler), Clock: clock.System})
	must(t, err)
	t.Cleanup(func() { must(t, summaries.Close()) })
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	n := &testNode{catalog: summaries, address: listener.Addr().String(), grpc: grpc.NewServer(options...)}
	n.Server = n.coordinate(t, Config{}).Server()
	peerv1.RegisterPeerServiceServer(n.grpc, n.Server)
	go func() { _ = n.grpc.Serve(listener) }()
	t.Cleanup(n.grpc.Stop)
	return n
}

func (n *testNode) add(t testing.TB, values ...float64) {
	batch, err := proto.Marshal(&summaryv1.Batch{Values: values})
	must(t, err)
	spec := &summaryv1.Spec{Kind: &summaryv1.Spec_Exact{Exact: &summaryv1.ExactOptions{}}}
	wait, err := n.catalog.Submit(t.Context(), state.Update{Name: "s", Spec: spec, Batch: batch})
	must(t, err)
	_, err = wait(t.Context())
	must(t, err)
}

func (n *testNode) dial(t testing.TB) *grpc.ClientConn {
	conn, err := grpc.NewClient(n.address, plaintext)
	must(t, err)
	t.Cleanup(func() { must(t, conn.Close()) })
	return conn
}

func (n *testNode) coordinate(t testing.TB, config Config) *Cluster {
	config.NodeID, config.Clock, config.Accept = n.catalog.NodeID(), n.catalog.Clock, n.catalog.CheckSnapshot
	config.DialOptions = []grpc.DialOption{plaintext}
	local, err := NewLocal(config, n.catalog, &upstream.Source{})
	must(t, err)
	t.Cleanup(local.Close)
	return local.Cluster()
}

func median(ctx context.Context, c *Cluster, allowPartial bool) (float64, Cost, error) {
	request := &summaryv1.QueryRequest{Quantiles: []float64{0.5}}
	var response *summaryv1.QueryResponse
	cost, err := c.Answer(ctx, Question{
		Pin:       &peerv1.Pin{Name: "s", Question: &peerv1.Pin_Query{Query: request}},
		Selection: &summaryv1.Selection{Cluster: true, AllowPartial: allowPartial},
		Plan: func(spec *model.Spec, nowMs int64) (Plan, error) {
			q, err := query.New(spec, request, nowMs)
			return Plan{Answer: func(ctx context.Context, view *model.View) (err error) {
				response, err = q.Answer(ctx, view)
				return err
			}}, err
		},
	})
	if err != nil {
		return 0, cost, err
	}
	return response.GetResults()[0].GetQuantiles()[0].GetValue(), cost, nil
}
