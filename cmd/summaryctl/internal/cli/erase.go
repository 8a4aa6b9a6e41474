package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/question"
)

func newEraseCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "erase NAME",
		Short: "Remove some label sets, or a range, from a summary",
		Long: `Remove the rows that pass all the filters from a summary, for good and without asking.
A range must be whole buckets of the coarsest rollup. No merge brings the rows back, and
rows that arrive later count as usual. 'summaryctl compact' clears their bytes from the disk.`,
		Example: `  summaryctl erase latency --where customer=acme --dry-run
  summaryctl erase latency --match 'route=~"/debug/.*"' --cluster
  summaryctl erase latency --from 2025-03-03 --to 2025-03-04`,
	}
	flags := a.addQuestionFlags(command, question.Erase)
	e := edit[*summaryv1.EraseCellsResponse]{app: a, mayDrop: true, table: render.Erased}
	command.Flags().BoolVar(&e.dryRun, "dry-run", false, "only count what would be erased")
	command.Flags().BoolVar(&e.everyNode, "cluster", false, clusterEditUsage)
	command.RunE = func(command *cobra.Command, args []string) error {
		q, err := flags.build(args[0])
		if err != nil {
			return err
		}
		if given := flags.all.Changed; !given("where") && !given("match") && !given("from") && !given("to") {
			return usagef("say what to erase, with --where, --match, --from or --to; delete removes a whole summary")
		}
		e.vet = func(ctx context.Context, server *connection) error {
			q.Selection.Cluster = e.everyNode
			misses, _ := question.Misses(ctx, server, args[0], q.Selection, false) // The erase reports what is wrong with it.
			return a.reportMisses(misses, q.Selection)
		}
		e.call = func(ctx context.Context, client *connection, dryRun bool) (*summaryv1.EraseCellsResponse, error) {
			s := q.Selection
			return client.EraseCells(ctx, &summaryv1.EraseCellsRequest{
				Name: args[0], Where: s.GetWhere(), Match: s.GetMatch(),
				From: s.GetFrom(), To: s.GetTo(), FromBin: s.FromBin, ToBin: s.ToBin, DryRun: dryRun,
			})
		}
		if err := e.run(command.Context()); err != nil || !e.dryRun {
			return err
		}
		a.notef("That was a dry run, and erased nothing.")
		return nil
	}
	return command
}
