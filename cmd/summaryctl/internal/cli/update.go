package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/load"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/internal/question"
	"github.com/summaryd/summaryd/internal/rows"
	"github.com/summaryd/summaryd/internal/specflag"
)

// updateFlags are the flags of update.
type updateFlags struct {
	*rerunFlags
	rows                     *inputFlags
	spec                     *specflag.Flags
	ask                      *questionFlags
	kind                     string
	show, scatter, countRows bool
}

func newUpdateCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "update NAME [FILE...]",
		Short: "Add rows to a summary",
		Long: `Add rows to a summary. If the server goes away, update retries for 30 seconds, and no
row is lost or counted twice. The summary remembers how far each named file is counted, so a
second run adds only the rows that are new, also after a failure, a rename or packing.
With --scatter, the rows are dealt evenly over the server and its peers.
With --again, --from and --to load only the rows of a range, such as one that was erased.

` + inputHelp + "\n\n" + kindsHelp,
		Example: `  summaryctl update urls access.log --kind hybrid --item target
  summaryctl update urls access.log.1 access.log --item target --producer web1
  summaryctl update latency requests.csv --kind quantile --label path --value ms --show
  summaryctl update latency requests.csv --kind exact --value ms --scatter
  summaryctl update urls access.log.1 --item target --again --from 2025-03-03 --to 2025-03-04
  tail -F -n 0 events.jsonl | summaryctl update users --kind distinct --format jsonl --item user.id
  seq 100 | summaryctl update sizes --kind stats`,
	}
	f, flags := &updateFlags{rows: addInputFlags(command)}, command.Flags()
	f.rerunFlags = addRerunFlags(flags)
	flags.Lookup("producer").Usage += "; follow a pipe too"
	flags.Lookup("again").Usage += "; with --from and --to, only that range"
	flags.BoolVar(&f.countRows, "count-rows", false, "count rows with no --value into a summary that has values")
	flags.BoolVar(&f.scatter, "scatter", false, "deal the rows evenly over the server and its peers")
	flags.StringVar(&f.kind, "kind", "", "create the summary as `KIND` if it is missing; if not, its spec must match")
	f.spec = addSpecFlags(command)
	flags.BoolVar(&f.show, "show", false, "print the answer after the update, as query does")
	f.ask = a.addQuestionFlags(command, question.Query|question.Selection)
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := cmp.Or(f.rerunFlags.check(), f.check(a.dataDir != "")); err != nil {
			return err
		}
		return a.update(command.Context(), args[0], args[1:], f)
	}
	return command
}

func (f *updateFlags) check(hasDataDir bool) error {
	specFlags := givenFlags(f.spec.All)
	queryFlags := slices.DeleteFunc(givenFlags(f.ask.all), func(name string) bool { return name == "from" || name == "to" })
	switch {
	case f.scatter && f.producer != "":
		return usagef("give --scatter or --producer, not both; a scattered load goes on where it left off without one")
	case f.scatter && hasDataDir:
		return usagef("--scatter needs a server; a data directory has no peers")
	case f.scatter && f.ask.all.Lookup("allow-partial").Value.String() == "true":
		return usagef("--scatter needs every node, so it takes no --allow-partial")
	case f.kind == "" && len(specFlags) > 0:
		return usagef("--%s is part of a spec, so it needs --kind; a summary that exists needs neither", specFlags[0])
	case !f.show && len(queryFlags) > 0:
		return usagef("--%s is part of a query, so it needs --show", queryFlags[0])
	case !f.show && !f.again && f.hasRange():
		return usagef("--from and --to need --again to load a range anew, or --show to ask about it")
	}
	f.rows.options.HoldBack = f.holdsBack()
	if err := f.rows.parse(); err != nil {
		return err
	}
	if f.countRows && f.rows.options.Value != "" {
		return usagef("give --value or --count-rows, not both")
	}
	return nil
}

func (f *updateFlags) hasRange() bool { return f.ask.all.Changed("from") || f.ask.all.Changed("to") }

func (a *app) update(ctx context.Context, name string, files []string, f *updateFlags) error {
	q, err := f.ask.build(name)
	if err != nil {
		return err
	}
	q.Selection.Cluster = a.cluster
	reload := f.again && f.hasRange()
	if reload {
		if f.rows.options.BinBy == "" {
			q.ReadUnixTimes()
		}
		cut, err := newScanRange(q.Selection, time.Now())
		if err != nil {
			return err
		}
		f.rows.options.Times, f.rows.options.Bins = cut.times, cut.bins
	}
	job := load.Job{
		Name: name, Stdin: a.stdin, Notef: a.notef,
		Remember: true, Producer: f.producer, Again: f.again && !reload, Reload: reload, Resume: f.resume, Reading: f.rows.reading(),
	}
	if job.Paths, err = inputPaths(files); err != nil {
		return err
	}
	if err := a.prepareUpdate(ctx, &job, f); err != nil {
		return err
	}
	if err := job.Plan.CheckRange(); err != nil {
		return usageError{err}
	}
	job.CheckFile = (&valueCheck{job: job, countRows: f.countRows}).check
	result, err := a.load(ctx, job)
	if result.Totals.GetCreated() {
		a.notef("Created %s.", name)
	}
	// Its counts say why such a load failed.
	if errors.Is(err, load.ErrAllDropped) {
		err = errors.Join(err, a.print(result.Totals))
	}
	if reload && len(result.Unchanged) > 0 {
		a.notef("That range of %s is loaded anew already; to load it once more, erase it first.", strings.Join(result.Unchanged, ", "))
		result.Unchanged = nil
	}
	if err := a.reportLoad(result, err); err != nil {
		if job.Again && result.Totals.GetAccepted() > 0 {
			return fmt.Errorf("%w\nTo go on from there, leave out --again (a file that was not reached still needs it)", err)
		}
		return err
	}
	if counted := rowsText(result.Totals.GetAccepted()); f.scatter {
		a.notef("Counted %s on %s.", counted, printable.Plural(uint64(len(job.Nodes)), "node"))
	} else {
		a.notef("Counted %s.", counted)
	}
	if !f.show {
		return a.print(result.Totals)
	}
	if result.Totals.Answer, err = job.Client.Query(ctx, q.Query); err != nil {
		return fmt.Errorf("the rows are counted, but --show failed: %w", err)
	}
	if err := a.checkFilters(ctx, job.Client, name, q.Selection, hasRows(result.Totals.GetAnswer().GetResults())); err != nil {
		return fmt.Errorf("the rows are counted, but --show failed: %w", err)
	}
	return a.print(result.Totals, a.answerTables(q.Query, result.Totals.GetAnswer())...)
}

// prepareUpdate connects, and plans the reading for the spec of --kind or of the summary.
func (a *app) prepareUpdate(ctx context.Context, job *load.Job, f *updateFlags) (err error) {
	connect := a.connectExisting
	if f.kind != "" {
		if job.Create, err = buildSpec(f.spec, f.kind); err != nil {
			return err
		}
		if job.Plan, err = f.rows.plan(job.Create); err != nil {
			return err
		}
		connect = a.connect
	}
	client, err := connect()
	if err != nil {
		return err
	}
	job.Client = client
	// These calls are not retried, so a server that is not there is reported at once.
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout)
	defer cancel()
	asked := job.Client
	if f.scatter {
		if job.Nodes, err = a.scatterNodes(ctx, client, job.Name); err != nil {
			return err
		}
		asked = job.Nodes[0].Client
	}
	reply, err := asked.GetSummary(ctx, &summaryv1.GetSummaryRequest{Name: job.Name})
	switch missing := status.Code(err) == codes.NotFound; {
	case f.kind != "" && missing:
		return nil
	case f.kind != "" && err == nil:
		// The summary may have been altered since it had the spec of the flags.
		job.Plan.Expires = rows.Expires(reply.GetSummary().GetSpec())
		return nil
	case missing:
		return fmt.Errorf("%w (update creates it with --kind KIND)", err)
	case err != nil:
		return err
	}
	if f.scatter {
		job.Create = reply.GetSummary().GetSpec()
	}
	job.Plan, err = f.rows.plan(reply.GetSummary().GetSpec())
	return err
}
