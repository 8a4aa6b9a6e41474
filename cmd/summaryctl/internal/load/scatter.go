package load

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// Node is one of the servers that share a load.
type Node struct {
	Addr   string
	Client summaryv1.SummaryServiceClient
}

// NodeError is a failure at one node.
type NodeError struct {
	Addr string
	Err  error
}

func (e *NodeError) Error() string { return fmt.Sprintf("node %s: %v", e.Addr, e.Err) }

func (e *NodeError) Unwrap() error { return e.Err }

// lane carries one node's shares. A share never changes lane: only the node that may have counted
// it can tell a retry from new rows.
type lane struct {
	shares chan *parcel
	result Result
	err    error
}

// scatter divides each parcel among the job's nodes. Once one fails it deals no more, and the others
// finish what they were dealt.
func scatter(ctx context.Context, job Job, parcels <-chan *parcel) (Result, error) {
	result := Result{Totals: new(summaryv1.UpdateResponse)}
	// Waiting for a parcel keeps a mistyped file or column from leaving a summary on every node.
	first, more := <-parcels
	if !more {
		return result, nil
	}
	var err error
	if result.Totals.Created, err = createEverywhere(ctx, job); err != nil {
		return result, err
	}
	dealing, stopDealing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopDealing()
	var sending sync.WaitGroup
	lanes := make([]*lane, len(job.Nodes))
	for i, node := range job.Nodes {
		lanes[i] = &lane{shares: make(chan *parcel)}
		sending.Go(func() {
			defer stopDealing()
			lanes[i].run(ctx, job, node)
		})
	}
	err = deal(dealing, first, parcels, lanes)
	for _, l := range lanes {
		close(l.shares)
	}
	sending.Wait()
	for _, l := range lanes {
		result.Totals.Accepted += l.result.Totals.GetAccepted()
		result.Totals.Expired += l.result.Totals.GetExpired()
		result.InDoubt += l.result.InDoubt
		result.Gaps = result.Gaps || l.err != nil && len(lanes) > 1
		err = cmp.Or(err, l.err)
	}
	return result, err
}

// createEverywhere finds a node with another spec before any row is counted.
func createEverywhere(ctx context.Context, job Job) (created bool, _ error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), job.Patience)
	defer cancel()
	for _, node := range job.Nodes {
		reply, err := node.Client.CreateSummary(ctx, &summaryv1.CreateSummaryRequest{Name: job.Name, Spec: job.Create})
		if err != nil {
			return created, &NodeError{node.Addr, err}
		}
		created = created || reply.GetCreated()
	}
	return created, nil
}

func (l *lane) run(ctx context.Context, job Job, node Node) {
	notef := job.Notef
	job.Client = node.Client
	job.Notef = func(format string, args ...any) { notef("Node %s: %s", node.Addr, fmt.Sprintf(format, args...)) }
	if l.result, l.err = send(ctx, job, l.shares); l.err != nil {
		l.err = &NodeError{node.Addr, l.err}
	}
}

// deal gives out the first parcel and the rest, until they or ctx end. Rows that do not divide
// evenly go to the lanes in turn, so no lane is ever more than one row ahead.
func deal(ctx context.Context, p *parcel, rest <-chan *parcel, lanes []*lane) error {
	for turn := 0; p != nil; {
		shares, err := p.divide(len(lanes))
		if err != nil {
			return err
		}
		for i, share := range shares {
			select {
			case lanes[(turn+i)%len(lanes)].shares <- share:
			case <-ctx.Done():
				return nil
			}
		}
		turn = (turn + p.rows) % len(lanes)
		select {
		case p = <-rest:
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}
