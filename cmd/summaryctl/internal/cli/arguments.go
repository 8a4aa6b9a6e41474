package cli

import (
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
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
