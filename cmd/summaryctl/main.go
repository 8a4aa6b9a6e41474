// Command summaryctl feeds, asks and merges the summaries of a summaryd server or data directory.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal lets the command tidy up; a second ends the process.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
