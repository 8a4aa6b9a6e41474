package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/internal/question"
	"github.com/summaryd/summaryd/internal/rows"
)

// completionTimeout keeps a silent server from hanging the shell.
const completionTimeout = 2 * time.Second

// flagWords are the values to offer for a flag that is not a question's, in any command that has it.
var flagWords = map[string][]string{
	"kind":        kinds.Names(),
	"format":      rows.Formats(),
	"time-format": {"unix", "unix-ms", "excel"},
}

// addCompletion teaches the shell the values of each command's flags.
func (a *app) addCompletion(root *cobra.Command) {
	for _, command := range append(root.Commands(), root) {
		for _, flags := range []*pflag.FlagSet{command.Flags(), command.PersistentFlags()} {
			flags.VisitAll(func(flag *pflag.Flag) {
				// It fails only for a flag that is missing or has a function already.
				_ = command.RegisterFlagCompletionFunc(flag.Name, a.flagCompletion(flag))
			})
		}
	}
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "completion":
			command.Example = "  source <(summaryctl completion bash)\n  summaryctl completion fish | source"
		case "help":
			command.Example = "  summaryctl help query"
		}
	}
}

func (a *app) flagCompletion(flag *pflag.Flag) cobra.CompletionFunc {
	switch placeholder, _ := pflag.UnquoteUsage(flag); {
	case flag.Name == "by":
		return a.completeLabels("", cobra.ShellCompDirectiveNoFileComp)
	case flag.Name == "where":
		return a.completeLabels("=", cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace)
	case flag.Name == "plot":
		return cobra.FixedCompletions([]string{"svg", "png"}, cobra.ShellCompDirectiveFilterFileExt)
	case placeholder == "DIR":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case placeholder == "FILE":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	}
	words := flagWords[flag.Name]
	for _, option := range question.Options(question.All) {
		if option.Name == flag.Name {
			words = option.Words
		}
	}
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return starting(typed, words), cobra.ShellCompDirectiveNoFileComp
	}
}

func (a *app) completeArgument(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	var name string
	if names := argumentNames(command); len(args) < len(names) {
		name = strings.Trim(names[len(args)], "[(.)]")
	} else if strings.Contains(command.Use, "FILE...") {
		name = "FILE"
	} else if strings.Contains(command.Use, "ORIGIN...") {
		name = "ORIGIN"
	}
	var words []string
	switch name {
	case "FILE", "INPUT", "OUTDIR", "CONFIG":
		return nil, cobra.ShellCompDirectiveDefault
	case "KIND":
		words = kinds.Names()
	case "NAME":
		words = a.lookUp(command, func(ctx context.Context, client *connection) (names []string) {
			list, _ := listAll(ctx, client, true)
			for _, summary := range list.GetSummaries() {
				names = append(names, summary.GetName())
			}
			return names
		})
	case "LABEL":
		return a.completeLabels("", cobra.ShellCompDirectiveNoFileComp)(command, args, typed)
	case "ORIGIN":
		// Only what this node holds can be forgotten.
		words = a.lookUpIn(command, args, false, func(summary *summaryv1.Summary) (ids []string) {
			for _, origin := range summary.GetOrigins() {
				if !origin.GetOwn() {
					ids = append(ids, origin.GetId())
				}
			}
			return ids
		})
	}
	return starting(typed, words), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeLabels(suffix string, directive cobra.ShellCompDirective) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		return starting(typed, a.lookUpIn(command, args, true, func(summary *summaryv1.Summary) (words []string) {
			for _, label := range summary.GetSpec().GetLabels() {
				words = append(words, label+suffix)
			}
			return words
		})), directive
	}
}

// lookUp asks the service for words. If that fails there are none: a shell has nowhere to show why.
func (a *app) lookUp(command *cobra.Command, ask func(context.Context, *connection) []string) []string {
	client, err := a.connectExisting()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
	defer cancel()
	return ask(ctx, client)
}

// lookUpIn takes words from the summary that a command line names.
func (a *app) lookUpIn(command *cobra.Command, args []string, cluster bool, read func(*summaryv1.Summary) []string) []string {
	if len(args) == 0 || !strings.HasPrefix(command.Use, command.Name()+" NAME") {
		return nil
	}
	return a.lookUp(command, func(ctx context.Context, client *connection) []string {
		reply, _ := client.GetSummary(ctx, &summaryv1.GetSummaryRequest{Name: args[0], Cluster: cluster})
		return read(reply.GetSummary())
	})
}

// starting returns the words that start with what was typed, and are safe to put on a command line.
func starting(typed string, words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return !strings.HasPrefix(word, typed) || printable.Escape(word) != word
	})
}
