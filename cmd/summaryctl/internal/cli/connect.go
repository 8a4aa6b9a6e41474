package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/spf13/cobra"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/delivery"
	"github.com/summaryd/summaryd/service"
)

const (
	defaultAddr = "127.0.0.1:7470"
	// prepareTimeout bounds the calls that come before a load.
	prepareTimeout = 30 * time.Second
)

// connection reaches a service, in a server or in this process. Run closes it.
type connection struct {
	summaryv1.SummaryServiceClient
	summaryv1.ClusterServiceClient
	summaryv1.AdminServiceClient
	peer peerv1.PeerServiceClient
}

// connect reaches the service that --addr or --data names. It makes the directory if need be.
func (a *app) connect() (*connection, error) {
	if a.dataDir != "" {
		return a.embed(service.Config{DataDir: a.dataDir})
	}
	addr := cmp.Or(a.addr, defaultAddr)
	if _, _, err := net.SplitHostPort(addr); err != nil || strings.Contains(addr, "/") {
		return nil, usagef("the server's address %q is not HOST:PORT, such as %s", addr, defaultAddr)
	}
	a.dialed = addr
	return a.dial(addr)
}

func (a *app) dial(addr string) (*connection, error) {
	options, err := a.access.dialOptions(addr)
	if err != nil {
		return nil, err
	}
	conn, err := delivery.Dial(addr, append(options, grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))...)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", addr, err)
	}
	return a.adopt(conn), nil
}

// connectExisting is connect for a command that makes no summary: a mistyped --data is an error,
// not a new and empty directory.
func (a *app) connectExisting() (*connection, error) {
	if a.dataDir != "" {
		if _, err := os.Stat(a.dataDir); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("there is no data directory %q; create, update and merge make one", a.dataDir)
		}
	}
	return a.connect()
}

func (a *app) adopt(conn *grpc.ClientConn) *connection {
	a.closers = append(a.closers, conn)
	return &connection{
		summaryv1.NewSummaryServiceClient(conn), summaryv1.NewClusterServiceClient(conn), summaryv1.NewAdminServiceClient(conn),
		peerv1.NewPeerServiceClient(conn),
	}
}

func (a *app) close() (err error) {
	for _, closer := range slices.Backward(a.closers) {
		err = errors.Join(err, closer.Close())
	}
	return err
}

type runFunc = func(*cobra.Command, []string) error

// connected returns the RunE of a command that works on a server or a directory that exists.
func (a *app) connected(run func(ctx context.Context, client *connection, args []string) error) runFunc {
	return func(command *cobra.Command, args []string) error {
		client, err := a.connectExisting()
		if err != nil {
			return err
		}
		return run(command.Context(), client, args)
	}
}
