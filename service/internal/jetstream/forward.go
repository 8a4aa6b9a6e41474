package jetstream

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/cluster"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// forwardLimit outlasts a reader's own limits, so that its reason arrives if it has one.
const forwardLimit = callLimit + applyLimit + 2*time.Second

// atReader makes one call on a reader of a partition: here directly, or elsewhere over gRPC. It never
// repeats a call, since one that failed may have been applied.
func atReader[R any](caller context.Context, n *Node, partition uint32,
	here func(context.Context, *PartitionServer) (R, error), there func(context.Context, peerv1.PartitionServiceClient) (R, error),
) (response R, err error) {
	ctx, cancel := context.WithTimeout(caller, forwardLimit)
	defer cancel()
	for failed := (cluster.Failed{}); ; {
		readers, unread, err := n.assign(ctx, []uint32{partition}, failed)
		if err != nil {
			return response, err
		}
		if len(unread) > 0 {
			return response, fault.New(fault.PeerUnreachable, "no live node reads partition %d; start a reader, and try again", partition)
		}
		for reader := range readers {
			if reader == cluster.ThisNode {
				response, err = here(ctx, n.PartitionServer())
				return response, n.blame(caller, reader, partition, err)
			}
			if conn, ready := n.peers.Reach(ctx, reader); ready {
				response, err = there(ctx, peerv1.NewPartitionServiceClient(conn))
				return response, n.blame(caller, reader, partition, err)
			}
			if caller.Err() != nil {
				return response, caller.Err()
			}
			failed[reader] = nil
		}
	}
}

// blame passes on a reader's own error, and names the reader in any other. Unless the request was at
// fault, a retry will go to another reader.
func (n *Node) blame(caller context.Context, reader string, partition uint32, err error) error {
	if err == nil {
		return nil
	}
	if caller.Err() != nil {
		if reader != cluster.ThisNode {
			n.roster.shun(reader) // It may hang for longer than callers wait.
		}
		return caller.Err()
	}
	reason, s := fault.ReasonOf(err), status.Convert(err)
	if reason != fault.InvalidRequest && s.Code() != codes.InvalidArgument {
		n.roster.shun(reader)
	}
	if reason != "" || len(s.Details()) > 0 {
		return err
	}
	return fault.New(fault.PeerUnreachable, "%s, which reads partition %d, did not answer (%s); try again, with the same request id or offset",
		reader, partition, s.Message())
}

// forward gives a record to a reader of its partition.
func (n *Node) forward(ctx context.Context, request *peerv1.AppendRequest) (*peerv1.AppendResponse, error) {
	request.Incarnation = n.settings.GetIncarnation()
	if err := n.checkPayload(proto.Size(request.GetRecord()) + stampBytes); err != nil {
		return nil, err
	}
	return atReader(ctx, n, request.GetPartition(),
		func(ctx context.Context, s *PartitionServer) (*peerv1.AppendResponse, error) {
			return s.Append(ctx, request)
		},
		func(ctx context.Context, c peerv1.PartitionServiceClient) (*peerv1.AppendResponse, error) {
			return c.Append(ctx, request)
		})
}

// PartitionServer is summary.peer.v1.PartitionService.
type PartitionServer struct {
	peerv1.UnimplementedPartitionServiceServer
	node *Node
}

// PartitionServer serves the node's partitions to the others.
func (n *Node) PartitionServer() *PartitionServer { return &PartitionServer{node: n} }

// Append publishes a record, and replies once it is applied.
func (s *PartitionServer) Append(ctx context.Context, request *peerv1.AppendRequest) (*peerv1.AppendResponse, error) {
	p, err := s.node.partition(request.GetPartition())
	if err = cmp.Or(s.node.checkCaller(request.GetIncarnation()), err); err != nil {
		return nil, err
	}
	if request.GetRecord() == nil {
		return nil, fault.New(fault.InvalidRequest, "there is no record to append")
	}
	// Readers may differ in memory, so this cannot be part of admission.
	if len(request.GetRecord().GetUpdates()) > 0 {
		if err := s.node.checkMemory(ctx); err != nil {
			return nil, err
		}
	}
	if request.GetDryRun() {
		return p.dryRun(request.GetRecord()), nil
	}
	return p.append(ctx, request.GetRecord())
}
