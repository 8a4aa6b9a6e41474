package cli

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"google.golang.org/protobuf/types/known/structpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func init() { register(newSerializeCommand) }

func newSerializeCommand(a *app) *cobra.Command {
	var output *destination
	command := &cobra.Command{
		Use:   "serialize NAME -o FILE",
		Short: "Write a snapshot of a summary, to merge elsewhere",
		Long: `Write a snapshot of a summary, with all that was merged into it. FILE is replaced only
once the snapshot is whole and on disk, and only its owner can read it. A file that is not
a snapshot needs --force.`,
		Example: `  summaryctl serialize urls -o urls.snapshot
  summaryctl --addr edge:7470 serialize urls -o - | summaryctl merge urls -`,
		Args: arguments("NAME"),
		RunE: func(command *cobra.Command, args []string) error {
			if err := a.checkBinaryOutput(output.path); err != nil {
				return err
			}
			return a.serialize(command.Context(), args[0], output)
		},
	}
	output = addOutputFlags(command.Flags(), snapshotFile)
	return command
}

func (a *app) checkBinaryOutput(path string) error {
	file, isFile := a.stdout.(*os.File)
	switch {
	case path == "":
		return usagef("say where to write with -o FILE, or -o - for standard output")
	case path == "-" && a.json:
		return usagef("-o - and --json both write to standard output; give -o FILE")
	case path == "-" && isFile && term.IsTerminal(int(file.Fd())):
		return usagef("the output is binary and standard output is a terminal; give -o FILE, or a pipe")
	}
	return nil
}

func (a *app) serialize(ctx context.Context, name string, output *destination) error {
	client, err := a.connectExisting()
	if err != nil {
		return err
	}
	var size int64
	download := func(w io.Writer) (err error) {
		size, err = downloadSnapshot(ctx, client, name, w)
		return err
	}
	if output.path == "-" {
		return download(a.stdout)
	}
	if err := output.write(download); err != nil {
		return err
	}
	a.notef("Wrote %s to %s (%d bytes).", name, output.path, size)
	reply, err := structpb.NewStruct(map[string]any{"name": name, "bytes": size})
	if err != nil {
		return err
	}
	return a.print(reply)
}

func downloadSnapshot(ctx context.Context, client *connection, name string, w io.Writer) (size int64, _ error) {
	stream, err := client.Serialize(ctx, &summaryv1.SerializeRequest{Name: name})
	if err != nil {
		return 0, err
	}
	return copyChunks(w, func() ([]byte, error) {
		piece, err := stream.Recv()
		return piece.GetChunk(), err
	})
}

// copyChunks writes what receive returns, until io.EOF.
func copyChunks(w io.Writer, receive func() ([]byte, error)) (size int64, _ error) {
	for {
		chunk, err := receive()
		if errors.Is(err, io.EOF) {
			return size, nil
		}
		if err != nil {
			return 0, err
		}
		if _, err := w.Write(chunk); err != nil {
			return 0, err
		}
		size += int64(len(chunk))
	}
}
