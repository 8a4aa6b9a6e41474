package cli

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/summaryd/summaryd/internal/question"
)

// questionFlags are the flags of the options in a scope.
type questionFlags struct {
	scope question.Scope
	// all are those that were added to the command's flags.
	all, command *pflag.FlagSet
}

// addQuestionFlags gives a command the flags of a scope. A command that reads rows adds its INPUT
// flags first: their --zone then serves the question too.
func (a *app) addQuestionFlags(command *cobra.Command, scope question.Scope) *questionFlags {
	command.Flags().SortFlags = false
	f := addOptions(command.Flags(), scope, "")
	if scope&question.Nodes != 0 {
		a.addNodeFlags(f.all)
		command.Flags().AddFlagSet(f.all)
	}
	return f
}

// addOptions adds the flags of a scope to a set, each with a prefix to its usage.
func addOptions(to *pflag.FlagSet, scope question.Scope, prefix string) *questionFlags {
	f := &questionFlags{scope: scope, all: pflag.NewFlagSet("question", pflag.ContinueOnError), command: to}
	f.all.SortFlags = false
	for _, option := range question.Options(scope) {
		switch usage := prefix + option.Usage; {
		case option.Usage == "", f.all.Lookup(option.Name) != nil:
		case option.Form == question.List:
			f.all.StringSlice(option.Name, nil, usage)
		case option.Form == question.Repeated:
			f.all.StringArray(option.Name, nil, usage)
		case option.Form == question.Switch:
			f.all.Bool(option.Name, false, usage)
		default:
			f.all.String(option.Name, "", usage)
		}
	}

	to.AddFlagSet(f.all)
	return f
}

// build returns the question about the named summary.
func (f *questionFlags) build(name string) (*question.Question, error) {
	q, err := question.Parse(name, f.scope, f.values)
	if err != nil {
		return nil, usageError{err}
	}
	switch given := f.all.Changed; {
	case given("last") && (given("from") || given("to")):
		return nil, usagef("give --last, or --from and --to, but not both")
	case given("others") && !given("limit"):
		return nil, usagef("--others merges the groups past --limit, so it needs one")
	case given("counter-max") && !q.Series.Counter:
		return nil, usagef("--counter-max is where a counter wraps around, so it needs --counter")
	case given("gaps") && q.Series.Counter:
		return nil, usagef("--counter steps across gaps, so it takes no --gaps")
	case given("per") && !q.Series.Counter && q.Series.Derivative == 0:
		return nil, usagef("--per is the unit of a derivative, so it needs --derivative or --counter")
	}
	return q, nil
}

func (f *questionFlags) values(option question.Option) (name string, values []string) {
	if !f.command.Changed(option.Name) {
		return "", nil
	}
	value := f.command.Lookup(option.Name).Value
	if list, isList := value.(pflag.SliceValue); isList {
		return "--" + option.Name, list.GetSlice()
	}
	return "--" + option.Name, []string{value.String()}
}

func (a *app) addNodeFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&a.local, "local", false, "cover only the node that is asked, not its peers (on NATS, no node has rows of its own)")
	flags.BoolVar(&a.cluster, "cluster", true, "cover the server's peers too")
	flags.Lookup("cluster").Hidden = true
}

// ask returns the RunE of a command that puts its flags' question to the summary that it names.
func (a *app) ask(flags *questionFlags, run func(context.Context, *connection, *question.Question) error) runFunc {
	return func(command *cobra.Command, args []string) error {
		q, err := flags.build(args[0])
		if err != nil {
			return err
		}
		client, err := a.connectExisting()
		if err != nil {
			return err
		}
		q.Selection.Cluster = a.cluster
		return run(command.Context(), client, q)
	}
}
