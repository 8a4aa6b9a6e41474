package service_test

import (
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// startCluster starts nodes on loopback that all have the same list of peers, themselves included.
func startCluster(t tester, size int) []*node {
	t.Helper()
	listeners, addresses := make([]net.Listener, size), make([]string, size)
	for i := range size {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		listeners[i], addresses[i] = listener, listener.Addr().String()
	}
	nodes := make([]*node, size)
	for i := range size {
		nodes[i] = startWith(t, service.Config{InMemory: true, Peers: addresses})
		go func(running *service.Service) { _ = running.Serve(listeners[i]) }(nodes[i].service)
	}
	return nodes
}

func (n *node) cluster() summaryv1.ClusterServiceClient {
	return summaryv1.NewClusterServiceClient(n.conn)
}

func (n *node) tryMedian(request string) (*summaryv1.DistributedMedianResponse, error) {
	return n.cluster().DistributedMedian(n.t.Context(), parse[summaryv1.DistributedMedianRequest](n.t, request))
}

func (n *node) wantMedian(name string, count uint64, median float64) {
	n.t.Helper()
	response, err := n.tryMedian(fmt.Sprintf("name:%q", name))
	must(n.t, err)
	result := response.GetResults()[0]
	wantEqual(n.t, result.GetCount(), count)
	wantEqual(n.t, result.GetQuantiles()[0].GetValue(), median)
}

func (n *node) mergePeers(name string) *summaryv1.MergePeersResponse {
	n.t.Helper()
	response, err := n.cluster().MergePeers(n.t.Context(), &summaryv1.MergePeersRequest{Name: name})
	must(n.t, err)
	return response
}

func (n *node) addExact(name string, values []float64) {
	n.t.Helper()
	_, err := n.Update(n.t.Context(), &summaryv1.UpdateRequest{
		Name: name, Spec: parse[summaryv1.Spec](n.t, "exact{}"), Batch: &summaryv1.Batch{Values: values},
	})
	must(n.t, err)
}

func counting(from, to int) (values []float64) {
	for v := from; v < to; v++ {
		values = append(values, float64(v))
	}
	return values
}

func TestClusterQueryEqualsAQueryOfTheMergedSnapshots(t *testing.T) {
	forEachKind(t, func(t *rapid.T, whole trial) {
		nodes := startCluster(t, 3)
		for i, n := range nodes[:2] {
			shard := whole
			shard.node = n
			shard.newSummary("s")
			shard.send("s", shard.drawRows())
			if i == 0 {
				nodes[1].merge("s", n.serialize("s")) // A copy that goes stale.
				shard.send("s", shard.drawRows())
			}
			whole.merge("s", n.serialize("s"))
		}
		selections := []string{""}
		if whole.split {
			selections = append(selections, `by:"host"`, `where{name:"host" values:"a"} from{seconds:0}`)
		}
		for _, selection := range selections {
			want := whole.query("s", whole.ask+" selection{"+selection+"}")
			for _, n := range nodes {
				wantEqual(t, n.query("s", whole.ask+" selection{cluster:true "+selection+"}"), want)
			}
		}
		nodes[2].mergePeers("s")
		nodes[2].wantSnapshot("s", whole.serialize("s"))
	})
}

func TestDistributedMedian(t *testing.T) {
	nodes := startCluster(t, 3)
	for name, c := range map[string]struct {
		shards [3][]float64
		count  uint64
		median float64
	}{
		"duplicates": {[3][]float64{{5, 5, 5}, {5, 5}, {9}}, 6, 5},
		"empty-peer": {[3][]float64{{1}, {}, {2}}, 2, 1.5},
		"even-count": {[3][]float64{counting(0, 33000), counting(33000, 66000), counting(66000, 99000)}, 99000, 49499.5},
	} {
		for i, n := range nodes {
			n.addExact(name, c.shards[i])
		}
		for _, n := range nodes {
			n.wantMedian(name, c.count, c.median)
		}
	}
}

func TestGroupsAndQuantilesShareRounds(t *testing.T) {
	nodes := startCluster(t, 2)
	for i, n := range nodes {
		for _, host := range []string{"a", "b", "c"} {
			request := parse[summaryv1.UpdateRequest](t, `name:"s" spec{exact{} labels:"host"} batch{labels{name:"host" values:"`+host+`"}}`)
			request.Batch.Values = counting(i*20000, i*20000+20000+i)
			_, err := n.Update(t.Context(), request)
			must(t, err)
		}
	}
	response, err := nodes[0].tryMedian(`name:"s" selection{by:"host"} quantiles:[0.25, 0.5, 0.99]`)
	must(t, err)
	wantEqual(t, response.GetRounds(), 3)
	wantEqual(t, len(response.GetResults()), 3)
	for _, result := range response.GetResults() {
		for i, want := range []float64{10000, 20000, 39600} {
			wantEqual(t, result.GetQuantiles()[i].GetValue(), want)
		}
	}
}

// Each node counts up from 0, so the reported count and maximum tell how far each had come.
func TestMedianIsExactForItsCountWhileWritersRun(t *testing.T) {
	const batches, rows = 60, 1500
	nodes := startCluster(t, 2)
	var writers sync.WaitGroup
	for _, n := range nodes {
		n.addExact("s", counting(0, rows))
		writers.Go(func() {
			for i := 1; i < batches; i++ {
				n.addExact("s", counting(i*rows, (i+1)*rows))
			}
		})
	}
	defer writers.Wait()
	for count := 0; count < 2*batches*rows && !t.Failed(); {
		response, err := nodes[0].tryMedian(`name:"s"`)
		must(t, err)
		result := response.GetResults()[0]
		count = int(result.GetCount())
		shorter := count - int(result.GetStats().GetMax()) - 1
		valueAt := func(rank int) float64 { return float64(max(rank/2, rank-shorter)) }
		wantEqual(t, result.GetQuantiles()[0].GetValue(), (valueAt(count/2-1)+valueAt(count/2))/2)
	}
}

func TestMergeFromPeersMovesOnlyWhatChanged(t *testing.T) {
	nodes := startCluster(t, 3)
	nodes[0].addExact("s", counting(0, 50000))
	nodes[1].addExact("s", []float64{-1})
	if first := nodes[2].mergePeers("s"); !first.GetCreated() || first.GetBytesReceived() < 8*50000 {
		t.Fatalf("the first merge gave %v", first)
	}
	nodes[1].addExact("s", []float64{-2})
	second := nodes[2].mergePeers("s")
	if text := second.String(); second.GetBytesReceived() > 2000 || !strings.Contains(text, "IGNORED") || !strings.Contains(text, "REPLACED") {
		t.Fatalf("the second merge gave %v", second)
	}
	for _, n := range nodes {
		n.wantMedian("s", 50002, 24998.5)
	}
}

func TestClusterReadsNameWhatIsWrong(t *testing.T) {
	nodes := startCluster(t, 3)
	addresses := nodes[0].config.Peers
	_, err := nodes[0].tryMedian(`name:"s"`)
	wantFault(t, err, fault.SummaryNotFound, "no node")

	nodes[1].create("s", "quantile{}")
	_, err = nodes[0].tryMedian(`name:"s"`)
	wantFault(t, err, fault.InvalidQuery, "kind exact")
	_, err = nodes[0].tryQuery("s", `selection{cluster:true by:"host"}`)
	wantFault(t, err, fault.InvalidQuery, "unknown label")
	_, err = nodes[1].tryUpdate("s", `query{selection{cluster:true}}`)
	wantFault(t, err, fault.InvalidQuery, "this node only")

	nodes[2].create("s", "quantile{accuracy:0.1}")
	_, err = nodes[0].tryQuery("s", `selection{cluster:true}`)
	wantFault(t, err, fault.SpecMismatch, "accuracy", addresses[1], addresses[2])

	for _, n := range nodes[:2] {
		n.update("heavy", `spec{spacesaving{}} batch{items:"a" weights:9000000000000000000}`)
	}
	_, err = nodes[0].tryQuery("heavy", `selection{cluster:true}`)
	wantFault(t, err, fault.WeightOverflow)

	nodes[2].stop()
	_, err = nodes[0].tryQuery("s", `selection{cluster:true}`)
	wantFault(t, err, fault.PeerUnreachable, addresses[2])
	partial, err := nodes[0].tryQuery("s", `selection{cluster:true allow_partial:true}`)
	must(t, err)
	wantEqual(t, partial.GetUnreachable(), addresses[2:])
}
