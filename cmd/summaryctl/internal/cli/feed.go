package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/load"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/feed"
)

func newFeedCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "feed FILE FEED [INPUT...]",
		Short: "Add rows to all the summaries of a feed, in one pass",
		Long: `Add rows to all the summaries of a feed, in one pass. FILE defines feeds in YAML, as for
summaryd --feeds, and the server need not know it. Missing summaries are made. Bad rows are
skipped and reported. As with update, each summary remembers how far each named INPUT is
counted, so a second run adds only what is new. With no INPUT, or -, rows come from standard input.`,
		Example: `  summaryctl feed feeds.yaml web access.log.1 access.log
  summaryctl feed feeds.yaml web access.log --dry-run`,
	}
	dryRun := command.Flags().Bool("dry-run", false, "show the first rows that each summary would get, and send nothing")
	rerun := addRerunFlags(command.Flags())
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := rerun.check(); err != nil {
			return err
		}
		job := load.Job{Remember: true, Producer: rerun.producer, Again: rerun.again, Resume: rerun.resume}
		f, err := findFeed(args[0], args[1])
		if err != nil {
			return err
		}
		if job.Paths, err = inputPaths(args[2:]); err != nil {
			return err
		}
		for _, s := range f.Summaries {
			s.Plan.HoldBack = rerun.holdsBack()
		}
		if *dryRun {
			return a.previewFeed(command.Context(), f, job.Paths)
		}
		return a.feed(command.Context(), f, job)
	}
	return command
}

func findFeed(path, name string) (*feed.Feed, error) {
	feeds, err := feed.ReadFile(path)
	if err != nil {
		// Its message names keys, which must not be spelled as flags.
		return nil, errors.New(err.Error())
	}
	f := feed.Named(feeds, name)
	if f == nil {
		var names []string
		for _, other := range feeds {
			names = append(names, other.Name)
		}
		return nil, usagef("%s has no feed %q; its feeds are [%s]", path, name, strings.Join(names, ", "))
	}
	if f.Source != feed.HTTP {
		return nil, usagef("feed %s takes spans, which only an OTLP exporter sends; files need a feed whose source is http", name)
	}
	return f, nil
}

func (a *app) feed(ctx context.Context, f *feed.Feed, job load.Job) error {
	client, err := a.connect()
	if err != nil {
		return err
	}
	var jobs []load.Job
	for _, s := range f.Summaries {
		if err := checkStoredSpec(ctx, client, s); err != nil {
			return err
		}
		job.Client, job.Stdin, job.Notef = client, a.stdin, a.about(s.Name).notef
		job.Name, job.Create, job.Plan = s.Name, s.Spec, s.Plan
		jobs = append(jobs, job)
	}
	clearProgress := a.showProgress(&jobs[0])
	results, err := load.RunTogether(ctx, jobs...)
	clearProgress()
	var totals []map[string]any
	for i, result := range results {
		name, t := jobs[i].Name, result.Totals
		a.about(name).reportFed(result)
		totals = append(totals, map[string]any{
			"name": name, "created": t.GetCreated(),
			"accepted": fmt.Sprint(t.GetAccepted()), "expired": fmt.Sprint(t.GetExpired()), "skipped": fmt.Sprint(t.GetSkipped()),
		})
	}
	switch {
	case errors.Is(err, load.ErrAllDropped):
		err = fmt.Errorf("for one summary or more, %w", err)
	case err != nil:
		return err
	}
	return errors.Join(err, a.printFields(map[string]any{"summaries": totals}))
}

// checkStoredSpec finds a summary that has another spec, or a server that is not there, before any row is counted.
func checkStoredSpec(ctx context.Context, client *connection, s *feed.Summary) error {
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout)
	defer cancel()
	_, err := client.GetSummary(ctx, &summaryv1.GetSummaryRequest{Name: s.Name})
	if err == nil {
		_, err = client.CreateSummary(ctx, &summaryv1.CreateSummaryRequest{Name: s.Name, Spec: s.Spec})
	}
	switch status.Code(err) {
	case codes.NotFound:
		return nil
	case codes.AlreadyExists, codes.InvalidArgument:
		return s.Blame(err)
	default:
		return err
	}
}

func (a *app) reportFed(result load.Result) {
	if result.Totals.GetCreated() {
		a.notef("Created.")
	}
	_ = a.reportLoad(result, nil) // It returns the error that it is given.
	a.notef("Counted %s.", rowsText(result.Totals.GetAccepted()))
	if result.InDoubt > 0 {
		a.notef("The server may also have %s that it did not acknowledge.", rowsText(result.InDoubt))
	}
}

// about returns an app whose notes start with a summary's name.
func (a *app) about(name string) *app {
	return &app{stderr: prefixedLines{a.stderr, name + ": "}}
}

// prefixedLines takes one line in each write.
type prefixedLines struct {
	to     io.Writer
	prefix string
}

func (p prefixedLines) Write(line []byte) (int, error) {
	_, err := fmt.Fprintf(p.to, "%s%s", p.prefix, line)
	return len(line), err
}
