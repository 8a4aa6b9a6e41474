package cli

import (
	"github.com/spf13/cobra"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func newCreateCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "create NAME KIND",
		Short: "Make an empty summary",
		Long: `Make an empty summary. Its kind, labels and buckets are fixed from then on; alter changes
its retention and rollups. Creating it again with the same spec changes nothing; with
another spec it is an error.

` + kindsHelp,
		Example: `  summaryctl create urls hybrid
  summaryctl create latency quantile --accuracy 0.005 --label path --bucket 5m --retain 7d
  summaryctl create latency quantile --bucket 1m --retain 14d --rollup 1h:90d --rollup 1d`,
	}
	flags := addSpecFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		name, kind := args[0], args[1]
		spec, err := buildSpec(flags, kind)
		if err != nil {
			return err
		}
		client, err := a.connect()
		if err != nil {
			return err
		}
		reply, err := client.CreateSummary(command.Context(), &summaryv1.CreateSummaryRequest{Name: name, Spec: spec})
		if err != nil {
			return err
		}
		if reply.GetCreated() {
			a.notef("Created %s.", name)
		} else {
			a.notef("%s already exists, with the same spec.", name)
		}
		return a.print(reply)
	}
	return command
}
