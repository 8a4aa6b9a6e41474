// Package cli holds the commands of summaryctl, one to a file.
package cli

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/summaryd/summaryd/internal/version"
)

// app is what the commands of one run share.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	addr    string
	dataDir string
	access  accessFlags
	json    bool
	csv     bool
	bars    bool
	// local and cluster say which nodes a read covers.
	local, cluster bool

	// started is set once cobra has accepted the command line. Any error before that is wrong usage.
	started bool
	// exitStatus is that of a command that does not fail.
	exitStatus int
	// dialed is the address of the server in use, or "" if there is none.
	dialed  string
	closers []io.Closer
}

// commands must use RunE, and take the arguments that their Use names. Their contexts end on SIGINT or SIGTERM.
var commands = []func(*app) *cobra.Command{
	newAlterCommand, newBackupCommand, newCheckCommand, newCompactCommand, newCompareCommand, newCreateCommand,
	newDeleteCommand, newDescribeCommand, newDistributedMedianCommand, newEraseCommand, newFeedCommand, newForgetCommand,
	newLabelsCommand, newListCommand, newMergeCommand, newOutliersCommand, newPeersCommand, newQueryCommand, newRestoreCommand,
	newScanCommand, newSerializeCommand, newSeriesCommand, newSyncCommand, newTimeseriesDeltaCommand, newUpdateCommand,
}

// Run runs one command line and returns its exit status. Results go to stdout, all else to stderr.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	root := a.newRoot()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err != nil && !a.started {
		err = usageError{err}
	}
	return a.report(command, errors.Join(err, a.close()))
}

func (a *app) newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "summaryctl",
		Short: "Feed, ask and merge summaries of data streams",
		Long: `summaryctl feeds, asks and merges summaries of data streams.

It talks to a summaryd server or, with --data, works on a data directory with no server.
Results go to standard output and all else to standard error. The exit status is 0,
1 for a failure, 2 for wrong usage, or 3 when outliers --exit-code finds any.`,
		Example: `  summaryctl update urls access.log --kind hybrid --item target
  summaryctl query urls --top 3
  summaryctl scan quantile requests.csv --value ms`,
		Version:           version.String(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: a.start,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	flags := root.PersistentFlags()
	flags.StringVar(&a.addr, "addr", "", "the server, as `HOST:PORT` (default $SUMMARYD_ADDR, else "+defaultAddr+")")
	flags.StringVar(&a.dataDir, "data", "", "work on the data directory `DIR`, with no server")
	flags.BoolVar(&a.json, "json", false, "print one JSON document instead of tables")
	flags.BoolVar(&a.csv, "csv", false, "print one CSV table, with numbers in full, instead of tables")
	flags.BoolVar(&a.bars, "bars", false, "draw bars beside top lists (default: on a terminal)")
	a.access.add(flags)
	for _, newCommand := range commands {
		command := newCommand(a)
		command.Args = checkArguments
		command.ValidArgsFunction = a.completeArgument
		root.AddCommand(command)
	}
	a.addCompletion(root)
	return root
}

// start finishes checking the command line.
func (a *app) start(command *cobra.Command, _ []string) error {
	flags := command.Flags()
	switch {
	case flags.Changed("addr") && flags.Changed("data"):
		return errors.New("give --addr for a server or --data for a directory, not both")
	case a.json && a.csv:
		return errors.New("give --json or --csv, not both")
	case a.local && a.cluster && flags.Changed("cluster"):
		return errors.New("give --local or --cluster, not both")
	// An unset shell variable must not send the command to the default server.
	case flags.Changed("addr") && a.addr == "":
		return errors.New("--addr is empty; give HOST:PORT")
	case flags.Changed("data") && a.dataDir == "":
		return errors.New("--data is empty; give a directory")
	}
	if a.addr == "" {
		a.addr = os.Getenv("SUMMARYD_ADDR")
	}
	if !flags.Changed("bars") {
		a.bars = onTerminal(a.stdout)
	}
	a.cluster = a.cluster && !a.local
	a.started = true
	return nil
}
