package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func newBackupCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "backup -o FILE",
		Short: "Copy all summaries as of one moment, while writers go on",
		Long: `Copy all of a node's summaries as of one moment, while writers go on. FILE is replaced only
once the backup is whole and on disk, and only its owner can read it. A file that is not a
backup needs --force.

A damaged summary is left out, and the exit status is 1. Such a backup is still written to a new
FILE, but replaces an earlier backup only with --force.`,
		Example: `  summaryctl backup -o monday.backup
  summaryctl backup -o - | gzip > monday.backup.gz`,
	}
	output := a.addOutputFlags(command, backupFile)
	command.RunE = a.connected(func(ctx context.Context, client *connection, _ []string) error {
		var got backupReceipt
		if output.path == "-" {
			return errors.Join(got.download(ctx, client, a.stdout), got.incomplete())
		}
		err := output.write(func(w io.Writer) error {
			if err := got.download(ctx, client, w); err != nil {
				return err
			}
			return got.checkReplaces(output)
		})
		if err != nil {
			return err
		}
		a.notef("Wrote %s (%d bytes).", output.path, got.bytes)
		if err := got.incomplete(); err != nil {
			return err
		}
		return a.printFields(map[string]any{"bytes": got.bytes})
	})
	return command
}

// backupReceipt is what is known of a backup beside its bytes.
type backupReceipt struct {
	bytes   int64
	damaged []string
}

func (r *backupReceipt) download(ctx context.Context, client *connection, w io.Writer) error {
	stream, err := client.Backup(ctx, &summaryv1.BackupRequest{})
	if err != nil {
		return err
	}
	r.bytes, err = copyChunks(w, func() (*summaryv1.BackupResponse, error) {
		piece, err := stream.Recv()
		r.damaged = append(r.damaged, piece.GetDamaged()...)
		return piece, err
	})
	return err
}

// checkReplaces keeps an earlier backup that may have the only sound copy of a summary.
func (r *backupReceipt) checkReplaces(output *destination) error {
	if len(r.damaged) == 0 || output.force {
		return nil
	}
	earlier, err := readHead(output.path)
	if err != nil || len(earlier) == 0 {
		return err
	}
	return fmt.Errorf("%s stays as it is, since the new backup leaves out these damaged summaries: %s; name another file, or replace it with --force",
		output.path, strings.Join(r.damaged, ", "))
}

func (r *backupReceipt) incomplete() error {
	if len(r.damaged) == 0 {
		return nil
	}
	return fmt.Errorf("the backup leaves out these damaged summaries: %s; keep an earlier backup that has them", strings.Join(r.damaged, ", "))
}
