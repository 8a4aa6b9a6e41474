package cli

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/storage"
)

func newCompactCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "compact --data DIR",
		Short: "Shrink a data directory",
		Long: `Rewrite a data directory that no server is using, so that its file has no unused space and
no bytes of deleted summaries. Origins and producers are kept. It needs room for the new
file beside the old one. A failure or a kill loses nothing.`,
		Example: "  summaryctl compact --data summaryd-data",
		RunE: func(*cobra.Command, []string) error {
			if a.dataDir == "" {
				return usagef("compact works with no server; name the directory with --data DIR")
			}
			before, err := storedBytes(a.dataDir)
			if err != nil {
				return err
			}
			if err := service.Compact(a.dataDir); err != nil {
				return a.explainLock(err)
			}
			after, err := storedBytes(a.dataDir)
			if err != nil {
				return err
			}
			a.notef("Compacted %s from %s to %s.", a.dataDir, render.Bytes(before), render.Bytes(after))
			return a.printFields(map[string]any{"bytesBefore": before, "bytesAfter": after})
		},
	}
}

// storedBytes returns the size of a directory's data file and log.
func storedBytes(dir string) (total uint64, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() != databaseName && !storage.IsLogFile(entry.Name()) {
			continue
		}
		info, err := os.Stat(filepath.Join(dir, entry.Name()))
		if err != nil {
			return 0, err
		}
		total += uint64(info.Size())
	}
	return total, err
}
