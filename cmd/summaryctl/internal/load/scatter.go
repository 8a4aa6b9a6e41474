package load

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// Node is one of the servers that share a load.
type Node struct {
	ID, Addr string
	Client   summaryv1.SummaryServiceClient
}

// Servers returns those that a job's rows go to.
func (j *Job) Servers() []Node {
	if len(j.Nodes) == 0 {
		return []Node{{Client: j.Client}}
	}
	return j.Nodes
}

// orderNodes returns nodes in an order that two runs at once agree on, and the index there of the first.
func orderNodes(nodes []Node) (ordered []Node, first uint32) {
	ordered = slices.Clone(nodes)
	slices.SortStableFunc(ordered, func(a, b Node) int { return cmp.Compare(a.Addr, b.Addr) })
	return ordered, uint32(slices.Index(ordered, nodes[0]))
}

// blame names the node in an error, if it is one of several.
func (n Node) blame(err error) error {
	if n.Addr == "" {
		return err
	}
	return &NodeError{n.Addr, err}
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

// scatter sends each parcel to its node. Once one fails it passes on no more, and the others finish
// what they were given.
func scatter(ctx context.Context, job Job, parcels <-chan *parcel) (Result, error) {
	nodes, _ := orderNodes(job.Nodes)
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
	lanes := make([]*lane, len(nodes))
	for i, node := range nodes {
		lanes[i] = &lane{shares: make(chan *parcel)}
		sending.Go(func() {
			defer stopDealing()
			lanes[i].run(ctx, job, node)
		})
	}
	route(dealing, first, parcels, lanes)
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
	spec := job.Create
	for _, node := range job.Nodes {
		reply, err := node.Client.CreateSummary(ctx, &summaryv1.CreateSummaryRequest{Name: job.Name, Spec: spec})
		if err != nil {
			return created, &NodeError{node.Addr, err}
		}
		created = created || reply.GetCreated()
		// A median with no rate matches one that has a rate, which the other nodes must then get too.
		if spec.GetMedian() != nil {
			spec = reply.GetSummary().GetSpec()
		}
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

// route gives out the first parcel and the rest, until they or ctx end.
func route(ctx context.Context, p *parcel, rest <-chan *parcel, lanes []*lane) {
	for p != nil {
		select {
		case lanes[p.node].shares <- p:
		case <-ctx.Done():
			return
		}
		select {
		case p = <-rest:
		case <-ctx.Done():
			return
		}
	}
}
