package cli

import (
	"context"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/load"
	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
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
with or without buckets. A label that --by, --where or --match names needs no --label.
With --metric, --derivative or --counter it prints series. The kind outlier also prints
its episodes.

` + inputHelp + "\n\n" + kindsHelp,
		Example: `  summaryctl scan hybrid access.log --item target --top 3
  summaryctl scan quantile requests.csv --value ms --by path --sort p99 --limit 5
  summaryctl scan quantile requests.csv --value ms --time time --bucket 1h --metric p99
  seq 100 | summaryctl scan stats`,
	}
	rows, specFlags := addInputFlags(command), addSpecFlags(command)
	ask, plot := a.addQuestionFlags(command, question.Query|question.Series|question.Windows|question.Cells|question.Groups), addPlotFlag(command, "the answer")
	command.RunE = func(command *cobra.Command, args []string) error {
		spec, err := buildSpec(specFlags, args[0])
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
		asked, err := newScanQuestion(q, givenFlags(ask.all), spec)
		if err != nil {
			return err
		}
		rows.options.Times, rows.options.Bins = asked.kept.times, asked.kept.bins
		job := load.Job{Name: scanName, Stdin: a.stdin, Notef: a.notef}
		if job.Plan, err = rows.plan(spec); err != nil {
			return err
		}
		if job.Paths, err = inputPaths(args[1:]); err != nil {
			return err
		}
		return a.scan(command.Context(), job, spec, asked, plot)
	}
	return command
}

func (a *app) scan(ctx context.Context, job load.Job, spec *summaryv1.Spec, q *scanQuestion, plot *plotFlag) (err error) {
	if job.Client, err = a.embed(service.Config{InMemory: true}); err != nil {
		return err
	}
	created, err := job.Client.CreateSummary(ctx, &summaryv1.CreateSummaryRequest{Name: scanName, Spec: spec})
	if err != nil {
		return err
	}
	client := job.Client
	if q.cuts {
		client = rangeClient{job.Client, q.kept, created.GetSummary().GetSpec()}
	}
	if err := q.try(ctx, client); err != nil {
		return err
	}
	result, err := a.load(ctx, job)
	if err := a.reportLoad(result, err); err != nil {
		return err
	}
	if q.series {
		reply, err := a.series(ctx, client, q.Question, plot, inputTitle(job.Paths))
		if err != nil {
			return err
		}
		return a.printScan(ctx, client, q, reply, render.Series(q.Series, reply))
	}
	answer, err := a.query(ctx, client, q.Question, plot, inputTitle(job.Paths))
	if err != nil {
		return err
	}
	return a.printScan(ctx, client, q, answer, a.answerTables(q.Query, answer)...)
}

// printScan prints a reply, with any outliers. CSV is one table, so it has no room for those.
func (a *app) printScan(ctx context.Context, client summaryv1.SummaryServiceClient, q *scanQuestion, reply proto.Message, tables ...*render.Table) error {
	if !q.outliers || a.csv {
		return a.print(reply, tables...)
	}
	q.Outliers.EpisodesOnly = !a.json
	found, err := client.QueryOutliers(ctx, q.Outliers)
	if err != nil {
		return err
	}
	a.notef("%s", render.Verdict(found))
	if a.json {
		return render.WriteUnion(a.stdout, reply, found)
	}
	return a.printTables(append(tables, render.Episodes(found))...)
}
