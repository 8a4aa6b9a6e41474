package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/internal/specflag"
)

// kindsHelp is for the help of each command that takes a kind.
var kindsHelp = func() string {
	help := "Kinds:"
	for _, kind := range kinds.All {
		help += fmt.Sprintf("\n  %-13s %s", kind.Name, kind.Help)
	}
	return help
}()

// addSpecFlags gives a command the SPEC flags.
func addSpecFlags(command *cobra.Command) *specflag.Flags {
	spec := specflag.New()
	command.Flags().SortFlags = false
	command.Flags().AddFlagSet(spec.All)
	return spec
}

func buildSpec(flags *specflag.Flags, kind string) (*summaryv1.Spec, error) {
	spec, err := flags.Build(kind)
	if err != nil {
		return nil, usageError{err}
	}
	return spec, nil
}

func givenFlags(flags *pflag.FlagSet) (names []string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			names = append(names, flag.Name)
		}
	})
	return names
}
