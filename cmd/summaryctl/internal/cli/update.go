package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/input"
	"github.com/summaryd/summaryd/cmd/summaryctl/internal/load"
	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func init() { register(newUpdateCommand) }

// updateFlags are the flags of update.
type updateFlags struct {
	rows           *inputFlags
	spec           *specFlags
	ask            *askFlags
	cells          *selectFlags
	kind, producer string
	final, show    bool
}

func newUpdateCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "update NAME [FILE...]",
		Short: "Add rows to a summary",
		Long: `Add rows to a summary. If the server goes away, update retries for 30 seconds, and no
row is lost or counted twice. With --producer, a second run adds only the rows that are new.

` + inputHelp + "\n\n" + kindsHelp,
		Example: `  summaryctl update urls access.log --kind hybrid --item target
  summaryctl update urls access.log.1 access.log --item target --producer web1
  summaryctl update latency requests.csv --kind quantile --label path --value ms --show
  seq 100 | summaryctl update sizes --kind stats`,
		Args: arguments("NAME", "[FILE...]"),
	}
	f, flags := &updateFlags{rows: addInputFlags(command)}, command.Flags()
	flags.StringVar(&f.producer, "producer", "", "remember under `ID` how far each file is counted, and go on from there")
	flags.BoolVar(&f.final, "final", false, "with --producer, count a last line that has no line end")
	flags.StringVar(&f.kind, "kind", "", "create the summary as `KIND` if it is missing; if not, its spec must match")
	f.spec = addSpecFlags(command)
	flags.BoolVar(&f.show, "show", false, "print the answer after the update, as query does")
	f.ask, f.cells = addAskFlags(command), addSelectFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := f.check(flags.Changed("producer")); err != nil {
			return err
		}
		return a.update(command.Context(), args[0], args[1:], f)
	}
	return command
}

func (f *updateFlags) check(hasProducer bool) error {
	switch specFlags, queryFlags := f.spec.given(), append(f.ask.given(), f.cells.given()...); {
	case f.kind == "" && len(specFlags) > 0:
		return usagef("--%s is part of a spec, so it needs --kind; a summary that exists needs neither", specFlags[0])
	case !f.show && len(queryFlags) > 0:
		return usagef("--%s is part of a query, so it needs --show", queryFlags[0])
	// An unset shell variable must not make a second run count everything again.
	case hasProducer && f.producer == "":
		return usagef("--producer is empty; give it a name")
	case f.final && !hasProducer:
		return usagef("--final needs --producer; without it the last line always counts")
	}
	f.rows.options.HoldBack = hasProducer && !f.final
	return f.rows.parse()
}

func (a *app) update(ctx context.Context, name string, files []string, f *updateFlags) error {
	query, err := f.ask.build(name, f.cells)
	if err != nil {
		return err
	}
	job := load.Job{Name: name, Producer: f.producer, Stdin: a.stdin, Notef: a.notef}
	if job.Paths, err = inputPaths(files); err != nil {
		return err
	}
	if err := a.prepareUpdate(ctx, &job, f); err != nil {
		return err
	}
	result, err := load.Run(ctx, job)
	if result.Totals.GetCreated() {
		a.notef("Created %s.", name)
	}
	if err := a.reportLoad(result, err); err != nil {
		return err
	}
	a.notef("Counted %s.", rowsText(result.Totals.GetAccepted()))
	if !f.show {
		return a.print(result.Totals)
	}
	if result.Totals.Answer, err = job.Client.Query(ctx, query); err != nil {
		return fmt.Errorf("the rows are counted, but --show failed: %w", err)
	}
	return a.print(result.Totals, render.Answer(query, result.Totals.GetAnswer())...)
}

// prepareUpdate connects, and plans the reading for the spec of --kind or of the summary.
func (a *app) prepareUpdate(ctx context.Context, job *load.Job, f *updateFlags) (err error) {
	connect := a.connectExisting
	if f.kind != "" {
		if job.Create, err = f.spec.build(f.kind); err != nil {
			return err
		}
		if job.Plan, err = f.rows.plan(job.Create); err != nil {
			return err
		}
		connect = a.connect
	}
	if job.Client, err = connect(); err != nil {
		return err
	}
	// This call is not retried, so a server that is not there is reported at once.
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	reply, err := job.Client.GetSummary(ctx, &summaryv1.GetSummaryRequest{Name: job.Name})
	switch missing := status.Code(err) == codes.NotFound; {
	case f.kind != "" && (err == nil || missing):
		return nil
	case missing:
		return fmt.Errorf("%w (update creates it with --kind KIND)", err)
	case err != nil:
		return err
	}
	job.Plan, err = f.rows.plan(reply.GetSummary().GetSpec())
	return err
}

// reportLoad notes the rows of a load that were left out, and returns its error, if any, with the
// number that were counted.
func (a *app) reportLoad(result load.Result, err error) error {
	for _, group := range []struct {
		rows uint64
		why  string
	}{
		{result.Skipped.MissingNumber, "with a missing number"},
		{result.Skipped.EmptyItem, "with an empty item"},
		{result.Skipped.Bad, fmt.Sprint("as bad, starting with ", result.Skipped.FirstBad)},
		{result.Totals.GetExpired(), "older than the summary retains"},
		{result.Totals.GetRepeated(), "that this producer had already sent"},
	} {
		if group.rows > 0 {
			a.notef("Skipped %s %s.", rowsText(group.rows), group.why)
		}
	}
	if _, badRow := errors.AsType[*input.RowError](err); badRow {
		err = fmt.Errorf("%w (--skip-bad skips such rows)", err)
	}
	if err != nil {
		return fmt.Errorf("%w\n%s", err, countedText(result))
	}
	return nil
}

// countedText says where a load that failed leaves the summary.
func countedText(result load.Result) string {
	text := "Counted " + rowsText(result.Totals.GetAccepted()) + " before that."
	if result.Totals.GetAccepted() == 0 {
		text = "No rows were counted."
	}
	if result.InDoubt > 0 {
		text += " The server may also have " + rowsText(result.InDoubt) + " that it did not acknowledge."
	}
	return text
}

func rowsText(n uint64) string {
	if n == 1 {
		return "1 row"
	}
	return fmt.Sprintf("%d rows", n)
}
