// Command summaryd serves named, mergeable summaries of data streams over gRPC.
package main

import (
	"os"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/daemon"
)

func main() { os.Exit(daemon.Main(os.Args[1:], os.Stdout, os.Stderr)) }
