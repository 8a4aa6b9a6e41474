// Command summaryctl feeds, asks and merges the summaries of a summaryd server or data directory.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/cli"
)

// ballastBytes spaces out garbage collections, of which a load would else start one every few batches.
// The ballast is never touched.
const ballastBytes = 12 << 20

func main() {
	ballast := make([]byte, ballastBytes)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal lets the command tidy up; a second ends the process.
	context.AfterFunc(ctx, stop)
	status := cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	runtime.KeepAlive(ballast)
	os.Exit(status)
}
