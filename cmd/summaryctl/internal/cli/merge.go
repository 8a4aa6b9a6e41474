package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const snapshotChunkBytes = 256 << 10

func init() { register(newMergeCommand) }

func newMergeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "merge NAME FILE...",
		Short: "Merge snapshots into a summary, counting no row twice",
		Long: `Merge snapshots written by 'summaryctl serialize' into a summary, which is created if
it is missing. FILE may be - for standard input.

Each origin in a snapshot is added if it is new, replaces an older version of itself, or
is ignored. So it is safe to merge a snapshot twice, or an old one after a new one.`,
		Example: "  summaryctl merge urls edge1.snapshot edge2.snapshot",
		Args:    arguments("NAME", "FILE..."),
		RunE: func(command *cobra.Command, args []string) error {
			return a.merge(command.Context(), args[0], args[1:])
		},
	}
}

func (a *app) merge(ctx context.Context, name string, paths []string) error {
	if err := checkSnapshotPaths(paths); err != nil {
		return err
	}
	client, err := a.connect()
	if err != nil {
		return err
	}
	total := &summaryv1.MergeResponse{}
	for i, path := range paths {
		reply, err := a.mergeFile(ctx, client, name, path)
		if err != nil {
			if i > 0 {
				a.notef("Merged %d of %d files. Merging them again is safe.", i, len(paths))
			}
			return fmt.Errorf("merge %s: %w", path, err)
		}
		total.Created = total.GetCreated() || reply.GetCreated()
		total.Origins = append(total.Origins, reply.GetOrigins()...)
		total.Count = reply.GetCount()
	}
	if total.GetCreated() {
		a.notef("Created %s.", name)
	}
	return a.print(total, render.Merged(total)...)
}

// checkSnapshotPaths finds a mistyped name before anything is merged.
func checkSnapshotPaths(paths []string) error {
	for _, path := range paths {
		if path == "-" {
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return fmt.Errorf("merge %s: %w", path, errors.Unwrap(err))
		}
		if info.IsDir() {
			return fmt.Errorf("merge %s: it is a directory; make a snapshot with 'summaryctl --data %[1]s serialize NAME -o FILE'", path)
		}
	}
	return nil
}

func (a *app) mergeFile(ctx context.Context, client *connection, name, path string) (*summaryv1.MergeResponse, error) {
	if path == "-" {
		return uploadSnapshot(ctx, client, name, a.stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return uploadSnapshot(ctx, client, name, file)
}

func uploadSnapshot(ctx context.Context, client *connection, name string, snapshot io.Reader) (*summaryv1.MergeResponse, error) {
	// After a failed read the call is cancelled, because closing the stream would ask to commit.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := client.Merge(ctx)
	if err != nil {
		return nil, err
	}
	err = stream.Send(&summaryv1.MergeRequest{Part: &summaryv1.MergeRequest_Header{Header: &summaryv1.MergeHeader{Name: name}}})
	for err == nil {
		// gRPC may still hold a message after Send returns, so each chunk has its own buffer.
		chunk := make([]byte, snapshotChunkBytes)
		var n int
		if n, err = snapshot.Read(chunk); n > 0 {
			err = errors.Join(err, stream.Send(&summaryv1.MergeRequest{Part: &summaryv1.MergeRequest_Chunk{Chunk: chunk[:n]}}))
		}
	}
	// Send gives io.EOF too, when the service has ended the call. CloseAndRecv then says why.
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return stream.CloseAndRecv()
}
