package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func newSerializeCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "serialize NAME -o FILE",
		Short: "Write a snapshot of a summary, to merge elsewhere",
		Long: `Write a snapshot of a summary, with all that was merged into it. FILE is replaced only
once the snapshot is whole and on disk, and only its owner can read it. A file that is not
a snapshot needs --force.`,
		Example: `  summaryctl serialize urls -o urls.snapshot
  summaryctl --addr edge:7470 serialize urls -o - | summaryctl merge urls -`,
	}
	output := a.addOutputFlags(command, snapshotFile)
	command.RunE = a.connected(func(ctx context.Context, client *connection, args []string) error {
		name := args[0]
		var size int64
		download := func(w io.Writer) error {
			stream, err := client.Serialize(ctx, &summaryv1.SerializeRequest{Name: name})
			if err != nil {
				return err
			}
			size, err = copyChunks(w, stream.Recv)
			return err
		}
		if output.path == "-" {
			return download(a.stdout)
		}
		if err := output.write(download); err != nil {
			return err
		}
		a.notef("Wrote %s to %s (%d bytes).", name, output.path, size)
		return a.printFields(map[string]any{"name": name, "bytes": size})
	})
	return command
}

// copyChunks writes what receive returns, until io.EOF.
func copyChunks[Piece interface{ GetChunk() []byte }](w io.Writer, receive func() (Piece, error)) (size int64, _ error) {
	for {
		piece, err := receive()
		if errors.Is(err, io.EOF) {
			return size, nil
		}
		if err != nil {
			return 0, err
		}
		if _, err := w.Write(piece.GetChunk()); err != nil {
			return 0, err
		}
		size += int64(len(piece.GetChunk()))
	}
}
