package cli

import (
	"context"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/notation"
	"github.com/summaryd/summaryd/internal/question"
	"github.com/summaryd/summaryd/internal/specflag"
)

func newAlterCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "alter NAME",
		Short: "Change a summary's retention, rollups or outlier rule",
		Long: `Change a summary's retention, rollups or outlier rule. What no flag names stays as it is,
whatever the defaults below. Older rows keep the rollups that they had, and writers that send
the old spec keep working. A change that would drop rows says how many, and needs --yes.`,
		Example: `  summaryctl alter latency --retain 14d --rollup 1h:90d --rollup 1d
  summaryctl alter latency --rollup 1d:730d --yes --cluster
  summaryctl alter hits --ratio 5`,
	}
	change, flags := new(summaryv1.AlterSummaryRequest), command.Flags()
	flags.SortFlags = false
	flags.Func("retain", "drop time buckets older than `D`, such as 7d, or keep them forever", alterRetention(change))
	flags.Func("rollup", "add a rollup, or change its retention, as `WIDTH[:RETAIN]` (repeatable)", specflag.AddRollup(&change.Rollups))
	flags.Func("drop-rollup", "feed no more rows to the rollup of that `WIDTH` (repeatable)", dropRollup(change))
	rule := addOptions(flags, question.Rule, "outlier: ")
	e := edit[*summaryv1.AlterSummaryResponse]{app: a, table: render.Altered}
	flags.BoolVar(&e.mayDrop, "yes", false, "allow a change that drops rows")
	flags.BoolVar(&e.everyNode, "cluster", false, clusterEditUsage)
	command.RunE = func(command *cobra.Command, args []string) error {
		q, err := rule.build(args[0])
		if err != nil {
			return err
		}
		if len(givenFlags(rule.all)) > 0 {
			change.Rule = q.Outliers.GetRule()
		}
		if proto.Equal(change, &summaryv1.AlterSummaryRequest{}) {
			return usagef("say what to change, with --retain, --rollup, --drop-rollup or a flag of an outlier rule")
		}
		e.call = func(ctx context.Context, client *connection, dryRun bool) (*summaryv1.AlterSummaryResponse, error) {
			request := proto.CloneOf(change)
			request.Name, request.Confirm, request.DryRun = args[0], e.mayDrop, dryRun
			return client.AlterSummary(ctx, request)
		}
		return e.run(command.Context())
	}
	return command
}

func alterRetention(change *summaryv1.AlterSummaryRequest) func(string) error {
	return func(text string) error {
		retain, err := notation.Retention(text)
		if retain == nil {
			change.Retention = &summaryv1.AlterSummaryRequest_RetainForever{RetainForever: true}
		} else {
			change.Retention = &summaryv1.AlterSummaryRequest_Retain{Retain: retain}
		}
		return err
	}
}

func dropRollup(change *summaryv1.AlterSummaryRequest) func(string) error {
	return func(text string) error {
		width, err := notation.Duration(text)
		change.DropRollups = append(change.DropRollups, durationpb.New(width))
		return err
	}
}
