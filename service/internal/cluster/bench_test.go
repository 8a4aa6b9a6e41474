package cluster

import (
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// BenchmarkMedianOf16Peers finds the median of 10^8 values over loopback, and compares that with
// streaming the values to one node as packed doubles and running quickselect there.
func BenchmarkMedianOf16Peers(b *testing.B) {
	const peers, perPeer, rows = 16, 100_000_000 / 16, 10_000
	random, batch := rand.New(rand.NewPCG(1, 2)), make([]float64, rows)
	nodes, addresses := make([]*testNode, peers), make([]string, peers)
	for i := range nodes {
		nodes[i] = startNode(b, grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error { return sendValues(nodes[i], stream) }))
		addresses[i] = nodes[i].address
		for range perPeer / rows {
			for row := range batch {
				batch[row] = random.ExpFloat64()
			}
			nodes[i].add(b, batch...)
		}
	}
	c := nodes[0].coordinate(b, Config{Peers: addresses[1:]})

	start := time.Now()
	values := make([]float64, peers*perPeer)
	var fetching errgroup.Group
	for i, n := range nodes {
		conn := n.dial(b)
		fetching.Go(func() error { return fetchValues(b, conn, values[i*perPeer:][:perPeer]) })
	}
	must(b, fetching.Wait())
	quickselect(values, len(values)/2)
	below, above := slices.Max(values[:len(values)/2]), values[len(values)/2]
	fetchAndSelect := time.Since(start)

	for b.Loop() {
		got, cost, err := median(b.Context(), c, false)
		if err != nil || got <= below || got >= above {
			b.Fatalf("got %v, %v; the middle values are %v and %v", got, err, below, above)
		}
		b.ReportMetric(float64(cost.Rounds), "rounds")
		b.ReportMetric(float64(cost.BytesReceived)/peers/1024, "KiB/peer")
	}
	b.ReportMetric(fetchAndSelect.Seconds(), "s-fetching")
	b.ReportMetric(float64(fetchAndSelect)*float64(b.N)/float64(b.Elapsed()), "times-faster")
}

func sendValues(n *testNode, stream grpc.ServerStream) error {
	summary, err := n.catalog.Find("s")
	if err != nil {
		return err
	}
	held, err := summary.Capture(model.Everything, 0).Holding()
	if err != nil {
		return err
	}
	cells, err := held.Parts[0].Cells.Gather(stream.Context())
	if err != nil {
		return err
	}
	for _, run := range model.SortedRuns(cells[0].Sketch) {
		for values := range slices.Chunk(run, 1<<16) {
			if err := stream.SendMsg(&storev1.Page{Values: values}); err != nil {
				return err
			}
		}
	}
	return nil
}

func fetchValues(b *testing.B, conn *grpc.ClientConn, into []float64) error {
	stream, err := conn.NewStream(b.Context(), &grpc.StreamDesc{ServerStreams: true}, "/baseline/Values")
	for err == nil {
		var page storev1.Page
		err = stream.RecvMsg(&page)
		into = into[copy(into, page.GetValues()):]
	}
	if errors.Is(err, io.EOF) && len(into) == 0 {
		return nil
	}
	return err
}

// quickselect puts the value of a rank in its place, with none larger before it.
func quickselect(values []float64, rank int) {
	for low, high := 0, len(values)-1; low < high; {
		pivot, i, j := values[low+rand.IntN(high-low)], low, high
		for i <= j {
			for values[i] < pivot {
				i++
			}
			for values[j] > pivot {
				j--
			}
			if i <= j {
				values[i], values[j] = values[j], values[i]
				i, j = i+1, j-1
			}
		}
		if rank <= j {
			high = j
		} else if low = i; rank < i {
			return
		}
	}
}
