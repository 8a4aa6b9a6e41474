package cli

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/rows"
)

// inputHelp is for the help of each command that reads rows.
const inputHelp = `With no FILE, or -, rows come from standard input. The format follows the extension
(.csv, .tsv, .jsonl, and .log for an access log); any other file has one value or item a
line. Files may be packed with gzip, zstd or bzip2. COL is a header name, a dotted JSON path
or, with --no-header, a number from 1. An access log has the columns client, time, method,
path, target, status, bytes, referrer and agent; for more, such as request_time, give the
server's own --log-format. A label comes from the column of its name. A row of totals, or
with a missing number or an empty item, is skipped and reported; any other bad row stops
the load. With time buckets, a file that has a column of times needs --time COL, or
--time now.`

// inputFlags are the flags that say how to read rows.
type inputFlags struct {
	options rows.Options
	flags   []inputFlag
}

// inputFlag is an option, and the texts that it was given.
type inputFlag struct {
	rows.Option
	texts func() []string
}

// addInputFlags gives a command the INPUT flags.
func addInputFlags(command *cobra.Command) *inputFlags {
	f, flags := new(inputFlags), command.Flags()
	flags.SortFlags = false
	for _, option := range rows.OptionTable() {
		flag := inputFlag{Option: option}
		switch {
		case option.Switch:
			on := flags.Bool(option.Name, false, option.Usage)
			flag.texts = func() []string { return []string{strconv.FormatBool(*on)} }
		case option.Repeats:
			texts := flags.StringArray(option.Name, nil, option.Usage+" (repeatable)")
			flag.texts = func() []string { return *texts }
		default:
			text := flags.String(option.Name, "", option.Usage)
			flag.texts = func() []string {
				return slices.DeleteFunc([]string{*text}, func(text string) bool { return text == "" })
			}
		}
		f.flags = append(f.flags, flag)
	}
	return f
}

// parse checks what needs no spec.
func (f *inputFlags) parse() error {
	for _, flag := range f.flags {
		for _, text := range flag.texts() {
			switch err := flag.Set(&f.options, text); {
			case err != nil && flag.Switch:
				return usageError{err}
			case err != nil:
				return usagef("--%s %.200q: %w", flag.Name, text, err)
			}
		}
	}
	return nil
}

// reading returns the flags that decide which rows are bad.
func (f *inputFlags) reading() (text string) {
	for _, flag := range f.flags {
		if !slices.Contains([]string{"skip-bad", "value", "item", "weight", "time", "bin-by", "label-from", "set", "keep"}, flag.Name) {
			text += fmt.Sprintf("%q", flag.texts())
		}
	}
	return text
}

// plan returns the way to read rows for a summary. Call parse first.
func (f *inputFlags) plan(spec *summaryv1.Spec) (*rows.Plan, error) {
	plan, err := rows.NewPlan(spec, f.options)
	if err != nil {
		return nil, usageError{err}
	}
	return plan, nil
}

// inputPaths returns the files that a command's FILE arguments stand for.
func inputPaths(args []string) ([]string, error) {
	if len(args) == 0 {
		return []string{"-"}, nil
	}
	if first := slices.Index(args, "-"); first >= 0 && slices.Contains(args[first+1:], "-") {
		return nil, usagef("standard input can be read only once; give - once")
	}
	return args, nil
}
