package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/load"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/question"
	"github.com/summaryd/summaryd/service"
)

// scanName is the name of the summary that scan makes and throws away.
const scanName = "scan"

func newScanCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "scan KIND [FILE...]",
		Short: "Summarize files and print the answer, keeping nothing",
		Long: `Summarize files and print the answer. It is update and query in one, in memory, with no
server and no data directory. --from, --to and --last keep exactly the rows in their range,
with or without buckets.

` + inputHelp + "\n\n" + kindsHelp,
		Example: `  summaryctl scan hybrid access.log --item target --top 3
  summaryctl scan quantile requests.csv --value ms --label path --by path
  seq 100 | summaryctl scan stats`,
	}
	rows, specFlags := addInputFlags(command), addSpecFlags(command)
	ask, plot := a.addQuestionFlags(command, question.Query|question.Cells|question.Groups), addPlotFlag(command, "the answer")
	command.RunE = func(command *cobra.Command, args []string) error {
		spec, err := specFlags.build(args[0])
		if err != nil {
			return err
		}
		q, err := ask.build(scanName)
		if err != nil {
			return err
		}
		if err := rows.parse(); err != nil {
			return err
		}
		cut, err := newScanRange(q.Selection, time.Now())
		if err != nil {
			return err
		}
		rows.options.Times, rows.options.Bins = cut.times, cut.bins
		job := load.Job{Name: scanName, Stdin: a.stdin, Notef: a.notef}
		if job.Plan, err = rows.plan(spec); err != nil {
			return err
		}
		if job.Paths, err = inputPaths(args[1:]); err != nil {
			return err
		}
		return a.scan(command.Context(), job, spec, q.Query, cut, plot)
	}
	return command
}

func (a *app) scan(ctx context.Context, job load.Job, spec *summaryv1.Spec, query *summaryv1.QueryRequest, cut scanRange, plot *plotFlag) (err error) {
	if job.Client, err = a.embed(service.Config{InMemory: true}); err != nil {
		return err
	}
	created, err := job.Client.CreateSummary(ctx, &summaryv1.CreateSummaryRequest{Name: scanName, Spec: spec})
	if err != nil {
		return err
	}
	asked := rangeClient{job.Client, cut, created.GetSummary().GetSpec()}
	// Asking the empty summary finds a wrong question before the files are read.
	if _, err := asked.Query(ctx, query); err != nil {
		return err
	}
	result, err := a.load(ctx, job)
	if err := a.reportLoad(result, err); err != nil {
		return err
	}
	answer, err := plot.query(ctx, asked, inputTitle(job.Paths), query)
	if err != nil {
		return err
	}
	return a.print(answer, a.answerTables(query, answer)...)
}
