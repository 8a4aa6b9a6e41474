package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/delivery"
)

// scatterJob returns a load over new servers, one for each afterAck.
func scatterJob(t *testing.T, stdin io.Reader, afterAcks ...func(context.Context) error) (job Job) {
	var servers []*server
	for range afterAcks {
		servers = append(servers, startServer(t))
	}
	slices.SortFunc(servers, func(a, b *server) int { return strings.Compare(a.addr, b.addr) })
	var nodes []Node
	for i, s := range servers {
		job = s.job(stdin, afterAcks[i])
		nodes = append(nodes, Node{ID: fmt.Sprint(i), Addr: s.addr, Client: job.Client})
	}
	job.Nodes = nodes
	return job
}

// held returns each node's count, and the sum of all their values.
func held(t *testing.T, job Job) (counts []uint64, sum float64) {
	t.Helper()
	for _, node := range job.Nodes {
		answer, err := node.Client.Query(t.Context(), &summaryv1.QueryRequest{Name: job.Name})
		check(t, err)
		counts, sum = append(counts, answer.GetResults()[0].GetCount()), sum+answer.GetResults()[0].GetStats().GetSum()
	}
	return counts, sum
}

func TestScatterIsEvenAndCountsNothingTwice(t *testing.T) {
	t.Parallel()
	for _, rows := range []uint64{0, 1, 2, 3, 4, 200_000} {
		var acks atomic.Int32
		loseSome := func(context.Context) error {
			if acks.Add(1)%3 == 1 {
				return status.Error(codes.Unavailable, "lost")
			}
			return nil
		}
		job := scatterJob(t, strings.NewReader(numbers(1, int(rows))), loseSome, nil, loseSome)
		result, err := Run(t.Context(), job)
		check(t, err)
		counts, sum := held(t, job)
		if want := []uint64{(rows + 2) / 3, (rows + 1) / 3, rows / 3}; !slices.Equal(counts, want) || sum != float64(rows*(rows+1)/2) {
			t.Errorf("%d rows: the nodes hold %v with sum %v, want %v", rows, counts, sum, want)
		}
		if result.Totals.GetAccepted() != rows || !result.Totals.GetCreated() || result.Gaps {
			t.Errorf("%d rows: got %v", rows, result)
		}
	}
}

func TestScatterGivesASilentNodesShareToNoOther(t *testing.T) {
	t.Parallel()
	// The pipe stays open, so only the failure can end the load.
	reader, writer := io.Pipe()
	defer writer.Close()
	go fmt.Fprint(writer, numbers(1, 4))
	job := scatterJob(t, reader, nil, func(ctx context.Context) error {
		<-ctx.Done()
		return status.FromContextError(ctx.Err()).Err()
	})
	job.Patience = 2 * time.Second
	result, err := Run(t.Context(), job)
	if node, ok := errors.AsType[*NodeError](err); !ok || node.Addr != job.Nodes[1].Addr || !errors.Is(err, delivery.ErrSilent) {
		t.Errorf("got %v, want the silence of %s", err, job.Nodes[1].Addr)
	}
	if counts, sum := held(t, job); result.Totals.GetAccepted() != 2 || result.InDoubt != 2 || !result.Gaps || counts[0] != 2 || sum != 10 {
		t.Errorf("got %v; the nodes hold %v with sum %v", result, counts, sum)
	}
}

func TestScatterCountsTheRowsBeforeABadOne(t *testing.T) {
	job := scatterJob(t, strings.NewReader("1\n2\n3\nx\n5\n"), nil, nil)
	result, err := Run(t.Context(), job)
	if _, sum := held(t, job); !strings.HasPrefix(fmt.Sprint(err), "stdin:4: ") || result.Totals.GetAccepted() != 3 || result.Gaps || sum != 6 {
		t.Errorf("got %v, %v, and the sum %v", result, err, sum)
	}
}

// failAfter refuses a node's acknowledgements from the nth on, as long as on is set.
func failAfter(n int32, on *atomic.Bool) func(context.Context) error {
	var acks atomic.Int32
	return func(context.Context) error {
		if on.Load() && acks.Add(1) >= n {
			return status.Error(codes.Internal, "broken")
		}
		return nil
	}
}

func TestScatterResumesEachShare(t *testing.T) {
	t.Parallel()
	const rows = 900_001
	var broken atomic.Bool
	broken.Store(true)
	job := scatterJob(t, nil, nil, failAfter(2, &broken), nil)
	d := newDisk(t, job)
	d.write("f", numbers(1, rows))
	d.refused("broken", "f")
	if counts, _ := held(t, job); counts[0]+counts[1]+counts[2] >= rows {
		t.Fatalf("the load was not cut short: %v", counts)
	}
	broken.Store(false)
	// Whichever node is emptiest, each goes on with its own rows.
	d.job.Nodes = []Node{job.Nodes[2], job.Nodes[0], job.Nodes[1]}
	d.load("f")
	d.load("f")
	d.add("f", numbers(rows+1, rows+1))
	d.load("f")
	if counts, sum := held(t, job); !slices.Equal(counts, []uint64{300_001, 300_001, 300_000}) || sum != (rows+1)*(rows+2)/2 {
		t.Errorf("the nodes hold %v with sum %v", counts, sum)
	}
}

func TestScatterOverOtherNodesIsRefused(t *testing.T) {
	t.Parallel()
	job := scatterJob(t, nil, nil, nil, nil)
	a, b, c := job.Nodes[0], job.Nodes[1], job.Nodes[2]
	d := newDisk(t, job)
	d.job.Nodes = []Node{a, b}
	d.write("f", numbers(1, 5))
	d.load("f")
	d.add("f", numbers(6, 8))

	d.job.Nodes = []Node{a, b, c}
	d.refused("onto 2 nodes with --scatter, and this load goes to 3", "f")
	d.job.Nodes, d.job.Client = nil, a.Client
	d.refused("this load goes to one node", "f")
	d.job.Nodes = []Node{a, c}
	d.refused("scattered over other nodes", "f")

	// A restore gives a node another id, and perhaps another address.
	a.ID, a.Addr = "restored", "restored:1"
	d.job.Nodes = []Node{a, b}
	d.load("f")
	// b is lost, and c takes its share.
	d.job.Nodes, d.job.Resume = []Node{a, c}, true
	d.load("f")
	if counts, sum := held(t, d.job); !slices.Equal(counts, []uint64{4, 4}) || sum != 36 {
		t.Errorf("the nodes hold %v with sum %v", counts, sum)
	}
}

func TestUnevenScatterResumesOnlyWithItsFlags(t *testing.T) {
	t.Parallel()
	job := scatterJob(t, nil, nil, nil)
	d := newDisk(t, job)
	d.write("f", numbers(1, 4))
	d.load("f")
	_, err := job.Nodes[1].Client.DeleteSummary(t.Context(), &summaryv1.DeleteSummaryRequest{Name: job.Name})
	check(t, err)
	d.job.Reading = "other"
	d.refused("with the flags that it had", "f")
	d.job.Reading = ""
	d.load("f")
	if counts, sum := held(t, job); !slices.Equal(counts, []uint64{2, 2}) || sum != 10 {
		t.Errorf("the nodes hold %v with sum %v", counts, sum)
	}
}
