package dashboard

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/grpc"

	"github.com/summaryd/summaryd/internal/transport"
)

// coverage is the least that any of a page's calls has covered. The zero coverage is unknown.
type coverage struct {
	Unreachable    []string
	covered, known uint32
}

// coveredReply is a reply that says which nodes it comes from.
type coveredReply interface {
	GetUnreachable() []string
	GetNodesCovered() uint32
	GetNodesKnown() uint32
}

func (c *coverage) add(reply coveredReply) {
	c.Unreachable = append(c.Unreachable, reply.GetUnreachable()...)
	slices.Sort(c.Unreachable)
	c.Unreachable = slices.Compact(c.Unreachable)
	if c.known == 0 || reply.GetNodesCovered() < c.covered {
		c.covered = reply.GetNodesCovered()
		c.known = reply.GetNodesKnown()
	}
}

// Nodes says how many nodes the page covers. It is empty for a node that stands alone.
func (c *coverage) Nodes() string {
	if c.known <= 1 {
		return ""
	}
	return fmt.Sprintf("%d of %d nodes", c.covered, c.known)
}

// pageConn makes the calls of one page. It notes what they cover, and waits only once for a silent peer.
type pageConn struct {
	*grpc.ClientConn
	coverage *coverage
}

func (c pageConn) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	if err := c.ClientConn.Invoke(transport.SkipPeers(ctx, c.coverage.Unreachable), method, request, reply, options...); err != nil {
		return err
	}
	if covered, ok := reply.(coveredReply); ok {
		c.coverage.add(covered)
	}
	return nil
}

// AllNodes returns the URL that asks the peers too, if the page leaves some out by choice.
func (v *visit) AllNodes() string {
	if v.cluster || v.covered == v.known {
		return ""
	}
	return v.address.with("cluster", "").link()
}
