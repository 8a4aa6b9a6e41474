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
	"github.com/summaryd/summaryd/internal/question"
)

const snapshotChunkBytes = 256 << 10

func newMergeCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "merge NAME (FILE... | --from-peers)",
		Short: "Merge snapshots, or the server's peers, into a summary, counting no row twice",
		Long: `Merge snapshots written by 'summaryctl serialize' into a summary, which is created if
it is missing. FILE may be - for standard input. With --from-peers, the server fetches the
summary of that name from its peers instead, moving only the cells that have changed.

Each origin in a snapshot is added if it is new, replaces an older version of itself, or
is ignored. So it is safe to merge a snapshot twice, or an old one after a new one.

Rows that were erased at the source are erased here too. A file needs --yes for that.`,
		Example: `  summaryctl merge urls edge1.snapshot edge2.snapshot
  summaryctl merge urls --from-peers`,
	}
	fromPeers := command.Flags().Bool("from-peers", false, "merge the summary of this name on the server's peers")
	allowPartial := command.Flags().Bool("allow-partial", false, question.AllowPartialUsage)
	yes := command.Flags().Bool("yes", false, "let a file erase the rows that were erased at its source")
	command.RunE = func(command *cobra.Command, args []string) error {
		switch name, paths := args[0], args[1:]; {
		case *fromPeers && len(paths) > 0:
			return usagef("give FILE or --from-peers, not both")
		case *fromPeers && a.dataDir != "":
			return usagef("--from-peers needs a server; a data directory has no peers")
		case *fromPeers:
			return a.mergePeers(command.Context(), &summaryv1.MergePeersRequest{Name: name, AllowPartial: *allowPartial})
		case *allowPartial:
			return usagef("--allow-partial needs --from-peers; without it no peer is asked")
		case len(paths) == 0:
			return usagef("FILE is missing: %s", command.UseLine())
		default:
			return a.merge(command.Context(), &summaryv1.MergeHeader{Name: name, Confirm: *yes}, paths)
		}
	}
	return command
}

func (a *app) mergePeers(ctx context.Context, request *summaryv1.MergePeersRequest) error {
	client, err := a.connect()
	if err != nil {
		return err
	}
	reply, err := client.MergePeers(ctx, request)
	if err != nil {
		return err
	}
	a.warnPartial("merge", reply.GetUnreachable())
	if reply.GetCreated() {
		a.notef("Created %s.", request.GetName())
	}
	if len(reply.GetOrigins()) == 0 {
		a.notef("No peer gave any rows of %s. 'summaryctl peers' lists the peers.", request.GetName())
	}
	return a.print(reply, render.Merged(reply.GetOrigins(), reply.GetCount(), reply.GetErased())...)
}

func (a *app) merge(ctx context.Context, header *summaryv1.MergeHeader, paths []string) error {
	if err := checkSnapshotPaths(paths); err != nil {
		return err
	}
	client, err := a.connect()
	if err != nil {
		return err
	}
	total := &summaryv1.MergeResponse{}
	for i, path := range paths {
		reply, err := a.mergeFile(ctx, client, header, path)
		if err != nil {
			if i > 0 {
				a.notef("Merged %d of %d files. Merging them again is safe.", i, len(paths))
			}
			if count, refused := unconfirmed(err); refused {
				err = fmt.Errorf("it would erase %s here, as was done at its source; to allow that, give --yes", rowsText(count))
			}
			return fmt.Errorf("merge %s: %w", path, err)
		}
		total.Created = total.GetCreated() || reply.GetCreated()
		total.Origins = append(total.Origins, reply.GetOrigins()...)
		total.Count = reply.GetCount()
		total.Erased += reply.GetErased()
	}
	if total.GetCreated() {
		a.notef("Created %s.", header.GetName())
	}
	return a.print(total, render.Merged(total.GetOrigins(), total.GetCount(), total.GetErased())...)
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

func (a *app) mergeFile(ctx context.Context, client *connection, header *summaryv1.MergeHeader, path string) (*summaryv1.MergeResponse, error) {
	snapshot, err := a.open(path)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	// After a failed read the call is cancelled, because closing the stream would ask to commit.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := client.Merge(ctx)
	if err != nil {
		return nil, err
	}
	err = stream.Send(&summaryv1.MergeRequest{Part: &summaryv1.MergeRequest_Header{Header: header}})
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
