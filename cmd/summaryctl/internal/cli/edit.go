package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/load"
	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/transport"
)

const clusterEditUsage = "do so on the server's peers too, calling each with your own credentials"

// editReply says what an alter or an erase drops.
type editReply interface {
	proto.Message
	GetCells() uint64
	GetCount() uint64
}

// edit is an alter or an erase, of one node or of all.
type edit[Reply editReply] struct {
	*app
	// everyNode is --cluster. mayDrop allows the loss of rows.
	everyNode, mayDrop, dryRun bool

	// vet, if set, may refuse the edit before any node is changed.
	vet   func(ctx context.Context, server *connection) error
	call  func(ctx context.Context, client *connection, dryRun bool) (Reply, error)
	table func([]render.AtNode[Reply]) *render.Table
}

func (e edit[Reply]) run(ctx context.Context) error {
	if e.everyNode && e.dataDir != "" {
		return usagef("--cluster needs a server; a data directory has no peers")
	}
	server, err := e.connectExisting()
	if err != nil {
		return err
	}
	if e.vet != nil {
		if err := e.vet(ctx, server); err != nil {
			return err
		}
	}
	if !e.everyNode {
		return e.runAtServer(ctx, server)
	}
	nodes, err := e.editedNodes(ctx, server)
	if err != nil {
		return err
	}
	nodes, replies, err := e.check(ctx, nodes)
	if err == nil && !e.dryRun {
		replies, err = e.apply(ctx, nodes)
	}
	if err != nil {
		return err
	}
	return e.printNodes(replies)
}

func (e edit[Reply]) runAtServer(ctx context.Context, server *connection) error {
	reply, err := e.call(ctx, server, e.dryRun)
	if count, refused := unconfirmed(err); refused {
		return needsYes(count)
	}
	if err != nil {
		return err
	}
	e.noteScope(ctx, server)
	return e.print(reply, e.table([]render.AtNode[Reply]{{Reply: reply}}))
}

func needsYes(count uint64) error {
	return fmt.Errorf("this would drop %s for good, so nothing was changed; to allow it, give --yes", rowsText(count))
}

// noteScope says what a change of one node leaves undone, since reads cover the peers too.
func (e edit[Reply]) noteScope(ctx context.Context, server *connection) {
	// The change stands whatever the peers say.
	listed, _ := server.ListPeers(ctx, &summaryv1.ListPeersRequest{})
	peers := listed.GetPeers()
	isOther := func(peer *summaryv1.Peer) bool { return peer.GetNodeId() != peers[0].GetNodeId() }
	switch {
	case listed.GetPartitionCount() > 0 || !slices.ContainsFunc(peers, isOther):
	case e.dryRun:
		e.notef("That counts this node only, not its peers; --cluster covers them all.")
	default:
		e.notef("Warning: this changed this node only. Its peers keep what they have, and reads cover them; --cluster changes them all.")
	}
}

// editedNodes returns every node of the cluster. On JetStream that is the server, whose change reaches all.
func (a *app) editedNodes(ctx context.Context, server *connection) ([]node, error) {
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout)
	defer cancel()
	listed, err := server.ListPeers(ctx, &summaryv1.ListPeersRequest{})
	if err != nil {
		return nil, err
	}
	if listed.GetPartitionCount() > 0 {
		return []node{{addr: a.dialed, client: server}}, nil
	}
	nodes, err := a.dialNodes(ctx, listed.GetPeers(), "--cluster", "nothing was changed")
	if err != nil {
		return nil, err
	}
	return nodes, checkNoOtherPeers(ctx, nodes)
}

// checkNoOtherPeers refuses nodes of which one has a peer that the change would miss.
func checkNoOtherPeers(ctx context.Context, nodes []node) error {
	lists, errs := atEach(nodes, func(client *connection) (*summaryv1.ListPeersResponse, error) {
		return client.ListPeers(ctx, &summaryv1.ListPeersRequest{})
	})
	for i, list := range lists {
		if errs[i] != nil {
			return errs[i]
		}
		for _, peer := range list.GetPeers() {
			if peer.GetReachable() && !slices.ContainsFunc(nodes, func(n node) bool { return n.id == peer.GetNodeId() }) {
				return fmt.Errorf("node %s has the peer %s, which the server lacks, so nothing was changed; give every node all the others",
					nodes[i].addr, peer.GetAddress())
			}
		}
	}
	return nil
}

// check makes a dry run at each node, so that a refusal changes none. It returns those that have the summary.
func (e edit[Reply]) check(ctx context.Context, nodes []node) (holders []node, counted []render.AtNode[Reply], _ error) {
	replies, errs := atEach(nodes, func(client *connection) (Reply, error) { return e.call(ctx, client, true) })
	var lacking []string
	for i, n := range nodes {
		switch {
		case errs[i] == nil:
			holders = append(holders, n)
			counted = append(counted, render.AtNode[Reply]{Addr: n.addr, Reply: replies[i]})
		case transport.ErrorInfo(errors.Unwrap(errs[i])).GetReason() == "SUMMARY_NOT_FOUND":
			lacking = append(lacking, n.addr)
		default:
			return nil, nil, fmt.Errorf("%w\nNo node was changed", errs[i])
		}
	}
	if len(holders) == 0 {
		return nil, nil, errors.Unwrap(errs[0])
	}
	if _, count := dropped(counted); count > 0 && !e.mayDrop && !e.dryRun {
		return nil, nil, needsYes(count)
	}
	if len(lacking) > 0 {
		e.notef("There is no such summary on %s.", strings.Join(lacking, ", "))
	}
	return holders, counted, nil
}

func (e edit[Reply]) apply(ctx context.Context, nodes []node) (done []render.AtNode[Reply], _ error) {
	replies, errs := atEach(nodes, func(client *connection) (Reply, error) { return e.call(ctx, client, false) })
	var failed []string
	for i, n := range nodes {
		if errs[i] == nil {
			done = append(done, render.AtNode[Reply]{Addr: n.addr, Reply: replies[i]})
		} else {
			failed = append(failed, n.addr)
			e.notef("Failed at %s.", e.explain(errs[i]))
		}
	}
	if len(failed) == 0 {
		return done, nil
	}
	for _, at := range done {
		e.notef("Done at node %s, which dropped %s.", at.Addr, rowsText(at.Reply.GetCount()))
	}
	return nil, fmt.Errorf("it is not done on %s; run it again", strings.Join(failed, ", "))
}

func (e edit[Reply]) printNodes(replies []render.AtNode[Reply]) error {
	type nodeReply struct {
		Address string         `json:"address"`
		Reply   render.Message `json:"reply"`
	}
	var nodes []nodeReply
	for _, at := range replies {
		nodes = append(nodes, nodeReply{at.Addr, render.Message{Message: at.Reply}})
	}
	cells, count := dropped(replies)
	fields := map[string]any{"cells": strconv.FormatUint(cells, 10), "count": strconv.FormatUint(count, 10), "nodes": nodes}
	return e.printFields(fields, e.table(replies))
}

func dropped[Reply editReply](replies []render.AtNode[Reply]) (cells, count uint64) {
	for _, at := range replies {
		cells += at.Reply.GetCells()
		count += at.Reply.GetCount()
	}
	return cells, count
}

// atEach calls all nodes at once. Each error is a *load.NodeError.
func atEach[Reply any](nodes []node, call func(*connection) (Reply, error)) ([]Reply, []error) {
	replies, errs := make([]Reply, len(nodes)), make([]error, len(nodes))
	var calls sync.WaitGroup
	for i, n := range nodes {
		calls.Go(func() {
			reply, err := call(n.client)
			replies[i] = reply
			if err != nil {
				errs[i] = &load.NodeError{Addr: n.addr, Err: err}
			}
		})
	}
	calls.Wait()
	return replies, errs
}
