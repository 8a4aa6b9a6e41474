package cli

import (
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // --zone must work where the system has no zone files.
	"unicode/utf8"

	"github.com/spf13/cobra"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/rows"
)

// inputHelp is for the help of each command that reads rows.
const inputHelp = `With no FILE, or -, rows come from standard input. The format follows the extension
(.csv, .tsv, .jsonl, and .log for an access log); any other file has one value or item a
line. Files may be packed with gzip or zstd. COL is a header name, a dotted JSON path or,
with --no-header, a number from 1. An access log has the columns client, time, method,
path, target, status, bytes, referrer and agent. A label comes from the column of its name.
A row of totals, or with a missing number or an empty item, is skipped and reported; any
other bad row stops the load. With time buckets, a file that has a column of times needs
--time COL, or --time now.`

// inputFlags are the flags that say how to read rows.
type inputFlags struct {
	options                    rows.Options
	format, delimiter          string
	zone, timeFormat           string
	encoding                   string
	decimalPoint, decimalComma bool
	labelFrom, set             []string
}

// addInputFlags gives a command the INPUT flags.
func addInputFlags(command *cobra.Command) *inputFlags {
	f, flags := new(inputFlags), command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.options.Value, "value", "", "take values from column `COL`")
	flags.StringVar(&f.options.Item, "item", "", "take items from column `COL`")
	flags.StringVar(&f.options.Weight, "weight", "", "count each row as many times as column `COL` says")
	flags.StringVar(&f.options.Time, "time", "", "take times from column `COL`, or now for the time of arrival (default: an access log's own, else now)")
	flags.StringVar(&f.timeFormat, "time-format", "", "read times as `FORMAT`: unix, unix-ms, excel, or a strftime pattern such as %d/%m/%Y")
	flags.StringVar(&f.zone, "zone", "UTC", "take times with no offset to be in `ZONE`, such as Europe/Berlin")
	flags.StringVar(&f.options.BinBy, "bin-by", "", "place rows in bins by column `COL` (default: by their values)")
	flags.StringArrayVar(&f.labelFrom, "label-from", nil, "take a label from another column, as `NAME=COL` (repeatable)")
	flags.StringArrayVar(&f.set, "set", nil, "give all rows one value for a label, as `NAME=TEXT` (repeatable)")
	flags.StringVar(&f.format, "format", "", "read the files as `FORMAT`: "+strings.Join(rows.Formats(), ", "))
	flags.StringVar(&f.delimiter, "delimiter", "", "part fields at `CHAR`, or tab (default: the header's comma, semicolon or tab)")
	flags.StringVar(&f.encoding, "encoding", "utf-8", "read text with no byte-order mark as `NAME`, such as windows-1252")
	flags.BoolVar(&f.decimalComma, "decimal-comma", false, "read numbers as in 1.234,5")
	flags.BoolVar(&f.decimalPoint, "decimal-point", false, "read numbers as in 1,234.5, even where that is in doubt, as for 1,234")
	flags.BoolVar(&f.options.KeepTotals, "keep-totals", false, "count rows that look like totals")
	flags.BoolVar(&f.options.NoHeader, "no-header", false, "the first row is data; columns go by number")
	flags.BoolVar(&f.options.SkipBad, "skip-bad", false, "count and skip bad rows instead of stopping")
	return f
}

// parse checks what needs no spec.
func (f *inputFlags) parse() (err error) {
	if f.format != "" {
		if f.options.Format, err = rows.ParseFormat(f.format); err != nil {
			return usagef("--format %q: %w", f.format, err)
		}
	}
	if f.options.Encoding, err = rows.ParseEncoding(f.encoding); err != nil {
		return usagef("--encoding %q: %w", f.encoding, err)
	}
	switch {
	case f.decimalPoint && f.decimalComma:
		return usagef("give --decimal-point or --decimal-comma, not both")
	case f.decimalPoint:
		f.options.Decimal = rows.DecimalPoint
	case f.decimalComma:
		f.options.Decimal = rows.DecimalComma
	}
	if f.options.Zone, err = time.LoadLocation(f.zone); err != nil {
		return usagef("--zone %q is not a known zone; give a name such as Europe/Berlin, or UTC", f.zone)
	}
	if f.timeFormat != "" {
		if f.options.TimeFormat, err = rows.ParseTimeFormat(f.timeFormat); err != nil {
			return usagef("--time-format %q: %w", f.timeFormat, err)
		}
	}
	switch d := f.delimiter; {
	case d == "tab" || d == `\t`:
		f.options.Delimiter = '\t'
	case len(d) == 1 && d[0] < utf8.RuneSelf && !strings.ContainsAny(d, "\"\r\n"):
		f.options.Delimiter = d[0]
	case d != "":
		return usagef("--delimiter %q: give one ASCII character other than a quote, or tab", d)
	}
	if f.options.LabelFrom, err = parsePairs("--label-from", "NAME=COL", f.labelFrom); err != nil {
		return err
	}
	f.options.Set, err = parsePairs("--set", "NAME=TEXT", f.set)
	return err
}

func parsePairs(flag, form string, pairs []string) (map[string]string, error) {
	parsed := map[string]string{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return nil, usagef("%s %q is not %s", flag, pair, form)
		}
		if _, twice := parsed[name]; twice {
			return nil, usagef("%s gives label %q twice", flag, name)
		}
		parsed[name] = value
	}
	return parsed, nil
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
