package cli

import (
	"github.com/spf13/cobra"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/deltajob"
	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	"github.com/summaryd/summaryd/internal/printable"
)

func newTimeseriesDeltaCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "timeseries-delta INPUT OUTDIR CONFIG",
		Short: "Run a TimeseriesDelta job, with no server and no Hadoop",
		Long: `Run a TimeseriesDelta job, with no server and no Hadoop.

INPUT is a file with no header, or a directory of them. CONFIG is the job's Java properties
file. OUTDIR must not exist. It gets ALIAS/part-r-00000 for each alias, with a line for each
window that breaks the rule: category, start, end, value and baseline, separated by tabs.

  timeseries.file.delimiter = \\t
  timeseries.time.column = 0
  timeseries.compute.aliases = busy
  timeseries.busy.category_column = 1
  timeseries.busy.metric_type = COUNT
  timeseries.busy.compute_type = AVG
  timeseries.busy.window_size = 3600
  timeseries.busy.slide_size = 300
  timeseries.busy.alert_ratio = 10`,
		Example: `  summaryctl timeseries-delta logs out job.properties`,
		RunE: func(command *cobra.Command, args []string) error {
			input, outDir := args[0], args[1]
			if outDir == "" {
				return usagef("OUTDIR is empty; name a directory that does not exist")
			}
			config, err := deltajob.ReadConfig(args[2])
			if err != nil {
				return err
			}
			reports, err := deltajob.Run(command.Context(), config, input, outDir)
			if err != nil {
				return err
			}
			return a.printReports(reports)
		},
	}
}

func (a *app) printReports(reports []deltajob.Report) error {
	table := render.NewTable("ALIAS", "ROWS", "SKIPPED", "WINDOWS", "EPISODES", "FILE")
	var aliases []any
	for _, r := range reports {
		table.Add(render.Text(r.Alias), render.Count(r.Rows), render.Count(r.Skipped),
			render.Count(r.Windows), render.Count(r.Episodes), render.Text(r.File))
		aliases = append(aliases, map[string]any{
			"alias": r.Alias, "rows": r.Rows, "skipped": r.Skipped, "windows": r.Windows, "episodes": r.Episodes,
			"file": printable.Escape(r.File),
		})
		if r.Skipped > 0 {
			a.notef("Rows that %s skipped for a missing number: %d.", r.Alias, r.Skipped)
		}
	}
	return a.printFields(map[string]any{"aliases": aliases}, table)
}
