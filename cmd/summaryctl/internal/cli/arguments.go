package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/input"
	"github.com/summaryd/summaryd/internal/rows"
)

// argumentNames returns the arguments in a command's usage line, which end at its first flag. A last
// name such as "[FILE]" may be left out, and one such as "[FILE...]" takes any number.
func argumentNames(command *cobra.Command) []string {
	usage, _, _ := strings.Cut(command.Use, " -")
	usage = strings.TrimSuffix(usage, " |")
	return strings.Fields(usage)[1:]
}

// checkArguments accepts exactly the arguments of the usage line, and says which is missing.
func checkArguments(command *cobra.Command, args []string) error {
	names := argumentNames(command)
	switch {
	case len(args) < len(names) && !strings.ContainsAny(names[len(args)], "[("):
		return usagef("%s is missing: %s", names[len(args)], command.UseLine())
	case len(args) > len(names) && !strings.Contains(command.Use, "..."):
		return usagef("unexpected argument %q: %s", args[len(names)], command.UseLine())
	}
	return nil
}

// open returns the file that an argument names, which is standard input for -.
func (a *app) open(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(a.stdin), nil
	}
	return os.Open(path)
}

// inputName is what messages call the file that an argument names.
func inputName(path string) string {
	if path == "-" {
		return "stdin"
	}
	return path
}

// readBatches reads the file that an argument names, and sends nothing.
func (a *app) readBatches(ctx context.Context, path string, plan *rows.Plan, take func(*rows.Batch)) error {
	opened, err := a.open(path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	defer opened.Close()
	file, err := input.Open(ctx, inputName(path), opened, plan)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Batches(ctx, take)
}
