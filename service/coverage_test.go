package service_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// covering is a reply that says how much of the cluster it covers.
type covering interface {
	GetNodesCovered() uint32
	GetNodesKnown() uint32
	GetUnreachable() []string
}

func coverageOf(reply covering, err error) string {
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(reply.GetNodesCovered(), " of ", reply.GetNodesKnown(), " ", reply.GetUnreachable())
}

// wantCoverage makes every sort of read of s, which is exact, and o, which is of kind outlier.
func (n *node) wantCoverage(wholeCluster bool, want string) {
	n.t.Helper()
	ctx, selection := n.t.Context(), &summaryv1.Selection{Cluster: wholeCluster, AllowPartial: true}
	for read, got := range map[string]string{
		"query":    coverageOf(n.Query(ctx, &summaryv1.QueryRequest{Name: "s", Selection: selection})),
		"series":   coverageOf(n.QuerySeries(ctx, &summaryv1.QuerySeriesRequest{Name: "o", Selection: selection})),
		"outliers": coverageOf(n.QueryOutliers(ctx, &summaryv1.QueryOutliersRequest{Name: "o", Selection: selection})),
		"describe": coverageOf(n.GetSummary(ctx, &summaryv1.GetSummaryRequest{Name: "s", Cluster: wholeCluster})),
		"list":     coverageOf(n.ListSummaries(ctx, &summaryv1.ListSummariesRequest{Cluster: wholeCluster})),
		"median":   coverageOf(n.cluster().DistributedMedian(ctx, &summaryv1.DistributedMedianRequest{Name: "s", Selection: selection, Local: !wholeCluster})),
	} {
		if got != want {
			n.t.Errorf("%s covers %s, want %s", read, got, want)
		}
	}
}

func (n *node) createForCoverage() {
	n.addExact("s", []float64{1})
	n.create("o", "outlier{window{seconds:60}}")
}

// listCluster returns NAME=COUNT for each summary, from pages of two.
func (n *node) listCluster() (entries []string) {
	n.t.Helper()
	for token := ""; ; {
		page, err := n.ListSummaries(n.t.Context(), &summaryv1.ListSummariesRequest{Cluster: true, PageSize: 2, PageToken: token})
		must(n.t, err)
		for _, summary := range page.GetSummaries() {
			entries = append(entries, fmt.Sprint(summary.GetName(), "=", summary.GetCount(), summary.GetConflict()))
		}
		token = page.GetNextPageToken()
		if token == "" {
			return entries
		}
	}
}

// serve puts a node on a loopback port, and returns its address.
func (n *node) serve() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(n.t, err)
	go func(running *service.Service) { _ = running.Serve(listener) }(n.service)
	return listener.Addr().String()
}

func TestEveryReadSaysWhatItCovers(t *testing.T) {
	alone := startWith(t, service.Config{InMemory: true})
	alone.createForCoverage()
	alone.wantCoverage(false, "1 of 1 []")
	alone.wantCoverage(true, "1 of 1 []")

	nodes := startCluster(t, 3)
	nodes[0].createForCoverage()
	nodes[0].wantCoverage(true, "3 of 3 []")
	nodes[0].wantCoverage(false, "1 of 3 []")
	nodes[2].stop()
	nodes[0].wantCoverage(true, "2 of 3 ["+nodes[0].config.Peers[2]+"]")
	nodes[0].wantCoverage(false, "1 of 3 []")
	_, err := nodes[0].tryQuery("s", "selection{cluster:true}")
	wantFault(t, err, fault.PeerUnreachable, "--local", "--allow-partial")
}

func TestClusterListCountsEachRowOnce(t *testing.T) {
	nodes := startCluster(t, 3)
	for i, names := range []string{"a c e", "b c d f g", "c"} {
		for name := range strings.FieldsSeq(names) {
			nodes[i].addExact(name, counting(0, 10))
		}
	}
	nodes[0].mergePeers("c")
	nodes[1].addExact("c", counting(0, 5)) // The merged copy goes stale.
	for _, n := range nodes {
		wantEqual(t, n.listCluster(), []string{"a=10", "b=10", "c=35", "d=10", "e=10", "f=10", "g=10"})
	}
	described, err := nodes[0].GetSummary(t.Context(), &summaryv1.GetSummaryRequest{Name: "c", Cluster: true})
	must(t, err)
	wantEqual(t, described.GetSummary().GetCount(), 35)
	wantEqual(t, len(described.GetSummary().GetOrigins()), 3)
	for _, origin := range described.GetSummary().GetOrigins() {
		wantEqual(t, origin.GetOwn(), origin.GetId() == nodes[0].ownOrigin("c"))
	}

	nodes[1].stop()
	nodes[2].create("e", "stats{}")
	entries := nodes[0].listCluster()
	wantEqual(t, entries[:2], []string{"a=10", "c=30"})
	if len(entries) != 3 || !strings.Contains(entries[2], "the specs differ") {
		t.Errorf("got %q, want e in conflict", entries)
	}
	_, err = nodes[0].GetSummary(t.Context(), &summaryv1.GetSummaryRequest{Name: "b", Cluster: true})
	wantFault(t, err, fault.SummaryNotFound, nodes[0].config.Peers[1])
}

func TestNodesOnCopiesOfOneDirectoryAreRefused(t *testing.T) {
	original := start(t)
	config := original.copyData()
	config.Peers = []string{original.serve()}
	clone := startWith(t, config)
	clone.addExact("s", []float64{1})

	_, err := clone.tryQuery("s", "selection{cluster:true allow_partial:true}")
	wantFault(t, err, fault.OriginDiverged, "two processes have one id", config.Peers[0])
	_, err = clone.cluster().MergePeers(t.Context(), &summaryv1.MergePeersRequest{Name: "s"})
	wantFault(t, err, fault.OriginDiverged, "two processes have one id")
	_, err = clone.ListSummaries(t.Context(), &summaryv1.ListSummariesRequest{Cluster: true})
	wantFault(t, err, fault.OriginDiverged, "two processes have one id")
	reply, err := clone.cluster().ListPeers(t.Context(), &summaryv1.ListPeersRequest{})
	must(t, err)
	if peer := reply.GetPeers()[1]; peer.GetReachable() || !strings.Contains(peer.GetError(), "two processes have one id") {
		t.Errorf("the original is listed as %v", peer)
	}
}

func TestPeerOfAPeerIsMissed(t *testing.T) {
	far := startWith(t, service.Config{InMemory: true})
	farAddress := far.serve()
	middle := startWith(t, service.Config{InMemory: true, Peers: []string{farAddress}})
	near := startWith(t, service.Config{InMemory: true, Peers: []string{middle.serve()}})
	for _, n := range []*node{far, middle, near} {
		n.createForCoverage()
	}
	middle.wantCoverage(true, "2 of 2 []")
	_, err := near.tryQuery("s", "selection{cluster:true}")
	wantFault(t, err, fault.PeerUnreachable, farAddress+" is a peer of "+near.config.Peers[0], "--peer")
	near.wantCoverage(true, "2 of 3 ["+farAddress+"]")
	wantEqual(t, near.mergePeers("s").GetCount(), 2)
}

func TestCallerOfAnotherProtocolIsRefused(t *testing.T) {
	n := startWith(t, service.Config{InMemory: true})
	stream, err := peerv1.NewPeerServiceClient(n.conn).Read(t.Context())
	must(t, err)
	_, err = stream.Recv()
	wantFault(t, err, fault.PeerUnreachable, "speaks version 2", "caller version 1")
}
