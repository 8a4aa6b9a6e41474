package cli

import (
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
)

// arguments accepts exactly the named arguments, and says which is missing. A last name such as
// "FILE..." takes one or more, and "[FILE...]" any number.
func arguments(names ...string) cobra.PositionalArgs {
	required, open := len(names), false
	if required > 0 {
		last := names[required-1]
		open = strings.Contains(last, "...")
		if strings.HasPrefix(last, "[") {
			required--
		}
	}
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < required:
			return usagef("%s is missing: %s", strings.TrimSuffix(names[len(args)], "..."), command.UseLine())
		case len(args) > len(names) && !open:
			return usagef("unexpected argument %q: %s", args[len(names)], command.UseLine())
		}
		return nil
	}
}

// open returns the file that an argument names, which is standard input for -.
func (a *app) open(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(a.stdin), nil
	}
	return os.Open(path)
}
