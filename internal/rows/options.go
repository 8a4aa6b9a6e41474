package rows

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // A zone must be known where the system has no zone files.
	"unicode/utf8"

	"golang.org/x/text/encoding"
)

// Options say how to read rows. A column is a header name, a dotted JSON path or, with NoHeader, a number from 1.
type Options struct {
	// Format is "" to take each input's likely one.
	Format Format
	// LogFormat or Pattern, if set, reads lines in place of a format.
	LogFormat *LogFormat
	Pattern   *regexp.Regexp
	// Unwrap is "" for lines with no envelope. Comment is "" for a file with no comments.
	Unwrap  Envelope
	Comment string
	// Delimiter separates the fields of a table. It is 0 to take it from the header.
	Delimiter byte
	NoHeader  bool
	// Encoding is nil for UTF-8. A byte-order mark overrides it.
	Encoding encoding.Encoding
	Decimal  Decimal
	// Unit, if set, is the one that durations are counted in.
	Unit time.Duration
	// KeepTotals counts the rows of a table that look like totals.
	KeepTotals bool
	// SkipBad counts and skips a bad row, which otherwise ends the file.
	SkipBad bool
	// HoldBack leaves out a last record with no line end, which may still be being written.
	HoldBack bool
	// NoGuessing concludes nothing from an input's first lines but a table's header, which is its first
	// row. A row is then read the same whichever rows come with it.
	NoGuessing bool

	TimeFormat TimeFormat
	// Zone is that of a time with no offset. Nil is UTC.
	Zone *time.Location
	// Year, if set, is that of the first time with none.
	Year int

	// Time may be TimeOfArrival, or the columns of a date and a clock with a comma between.
	Value, Item, Weight, Time, BinBy string
	// LabelFrom maps a label to its column, and Set to a text for all rows.
	LabelFrom, Set map[string]string

	// Rewrites change fields, in order, before anything else reads them.
	Rewrites []Rewrite
	// Keep, Times (in Unix milliseconds) and Bins keep only the rows that pass. Nil keeps all.
	Keep  []Filter
	Times *Range[int64]
	Bins  *Range[float64]
}

// TimeOfArrival is the Options.Time that reads no column, so that the server stamps the rows.
const TimeOfArrival = "now"

// Range is the numbers from From up to, and not including, To.
type Range[T int64 | float64] struct{ From, To T }

func (r *Range[T]) excludes(n T) bool { return r != nil && (n < r.From || n >= r.To) }

// check refuses options that rule each other out.
func (o *Options) check() error {
	switch byLines := o.LogFormat != nil || o.Pattern != nil; {
	case o.LogFormat != nil && o.Pattern != nil:
		return optionErrorf("give {log-format} or {pattern}, not both")
	case byLines && (o.Format != "" && o.Format != AccessLog && o.Format != Lines || o.Delimiter != 0):
		return optionErrorf("{log-format} and {pattern} find the fields themselves; leave out {format} and {delimiter}")
	case o.Format == JSON && (o.Unwrap != "" || o.Comment != ""):
		return optionErrorf("a JSON array has no lines to {unwrap} or {comment}; for a value on each line use {format} jsonl")
	case o.Format == W3C && strings.HasPrefix("#Fields", o.Comment) && o.Comment != "":
		return optionErrorf("{format} w3c needs its # lines; leave out {comment}")
	case o.TimeFormat.lacksYear() && o.Year == 0:
		return optionErrorf("{time-format} has no year; give it %%Y or %%y, or give {year}")
	}
	return nil
}

// Option is one of the Options as a user writes it: a flag of summaryctl, or a key of a feed.
type Option struct {
	Name string
	// Usage has the name of the option's value in back quotes.
	Usage string
	// A Switch takes true or false. One that Repeats adds to what it was given before.
	Switch, Repeats bool
	// Shared is set if the option says how text is cut into fields, so plans that are read Together must agree on it.
	Shared bool
	// Words are values to offer.
	Words []string
	// Set reads the option's text into o. It changes no map or slice in place, so o may be a shallow copy.
	Set func(o *Options, text string) error
}

// OptionTable returns every option that a user can give.
func OptionTable() []Option {
	return []Option{
		{Name: "value", Usage: "take values from column `COL`", Set: setText(func(o *Options) *string { return &o.Value })},
		{Name: "item", Usage: "take items from column `COL`", Set: setText(func(o *Options) *string { return &o.Item })},
		{Name: "weight", Usage: "count each row as many times as column `COL` says", Set: setText(func(o *Options) *string { return &o.Weight })},
		{
			Name: "time", Usage: "take times from column `COL`, from two as DATE,TIME, or now for the time of arrival (default: a log's own, else now)",
			Set: setText(func(o *Options) *string { return &o.Time }),
		},
		{
			Name: "time-format", Usage: "read times as `FORMAT`: unix, unix-ms, excel, or a strftime pattern such as %d/%m/%Y",
			Words: []string{string(unixSeconds), string(unixMillis), string(excelDays)},
			Set:   setParsed(ParseTimeFormat, func(o *Options) *TimeFormat { return &o.TimeFormat }),
		},
		{
			Name: "zone", Usage: "take times with no offset to be in `ZONE`, such as Europe/Berlin (default UTC)",
			Set: setParsed(parseZone, func(o *Options) **time.Location { return &o.Zone }),
		},
		{Name: "year", Usage: "take the first time with no year to be in `YEAR`, and go on from there", Set: setParsed(parseYear, func(o *Options) *int { return &o.Year })},
		{
			Name: "unit", Usage: "read durations such as 120ms and 1.5s as numbers of `UNIT`: " + strings.Join(unitNames, ", "), Words: unitNames,
			Set: setParsed(parseUnit, func(o *Options) *time.Duration { return &o.Unit }),
		},
		{Name: "bin-by", Usage: "place rows in bins by column `COL` (default: by their values)", Set: setText(func(o *Options) *string { return &o.BinBy })},
		{
			Name: "label-from", Usage: "take a label from another column, as `NAME=COL`", Repeats: true,
			Set: setPair("NAME=COL", func(o *Options) *map[string]string { return &o.LabelFrom }),
		},
		{
			Name: "set", Usage: "give all rows one value for a label, as `NAME=TEXT`", Repeats: true,
			Set: setPair("NAME=TEXT", func(o *Options) *map[string]string { return &o.Set }),
		},
		{Name: "keep", Usage: "count only the rows whose fields satisfy `MATCHERS`, such as 'status=~\"5..\"'", Repeats: true, Set: addFilters},
		{Name: "rewrite", Usage: "replace each match in a field, as `COL:RE=TEXT`, such as 'path:[0-9]+=:id'", Repeats: true, Set: addRewrite},
		{
			Name: "format", Usage: "read the files as `FORMAT`: " + strings.Join(Formats(), ", "), Shared: true, Words: Formats(),
			Set: setParsed(ParseFormat, func(o *Options) *Format { return &o.Format }),
		},
		{
			Name: "log-format", Usage: "read lines by `FORMAT`, from nginx's or Apache's configuration, or " + strings.Join(logFormatNames(), ", "),
			Shared: true, Words: logFormatNames(), Set: setParsed(ParseLogFormat, func(o *Options) **LogFormat { return &o.LogFormat }),
		},
		{
			Name: "pattern", Usage: "read lines by the named groups of the regular expression `RE`", Shared: true,
			Set: setParsed(parsePattern, func(o *Options) **regexp.Regexp { return &o.Pattern }),
		},
		{
			Name: "unwrap", Usage: "read the line inside each `ENVELOPE`: " + strings.Join(envelopeNames(), ", "), Shared: true, Words: envelopeNames(),
			Set: setParsed(parseEnvelope, func(o *Options) *Envelope { return &o.Unwrap }),
		},
		{
			Name: "comment", Usage: "skip the lines that start with `TEXT`, such as '#'", Shared: true,
			Set: setParsed(parseComment, func(o *Options) *string { return &o.Comment }),
		},
		{
			Name: "delimiter", Usage: "separate fields at `CHAR`, or tab (default: the header's comma, semicolon or tab)", Shared: true,
			Set: setParsed(parseDelimiter, func(o *Options) *byte { return &o.Delimiter }),
		},
		{
			Name: "encoding", Usage: "read text with no byte-order mark as `NAME`, such as windows-1252 (default utf-8)", Shared: true,
			Set: setParsed(ParseEncoding, func(o *Options) *encoding.Encoding { return &o.Encoding }),
		},
		{Name: "decimal-comma", Usage: "read numbers as in 1.234,5", Switch: true, Shared: true, Set: setDecimal(DecimalComma)},
		{
			Name: "decimal-point", Usage: "read numbers as in 1,234.5, even where that is in doubt, as for 1,234", Switch: true, Shared: true,
			Set: setDecimal(DecimalPoint),
		},
		{
			Name: "keep-totals", Usage: "count rows that look like totals or another header", Switch: true, Shared: true,
			Set: setParsed(parseSwitch, func(o *Options) *bool { return &o.KeepTotals }),
		},
		{
			Name: "no-header", Usage: "the first row is data; columns go by number", Switch: true, Shared: true,
			Set: setParsed(parseSwitch, func(o *Options) *bool { return &o.NoHeader }),
		},
		{
			Name: "skip-bad", Usage: "count and skip bad rows instead of stopping", Switch: true, Shared: true,
			Set: setParsed(parseSwitch, func(o *Options) *bool { return &o.SkipBad }),
		},
	}
}

func setParsed[T any](parse func(string) (T, error), field func(*Options) *T) func(*Options, string) error {
	return func(o *Options, text string) (err error) {
		*field(o), err = parse(text)
		return err
	}
}

func setText(field func(*Options) *string) func(*Options, string) error {
	return setParsed(func(text string) (string, error) { return text, nil }, field)
}

func setPair(form string, field func(*Options) *map[string]string) func(*Options, string) error {
	return func(o *Options, text string) error {
		name, value, ok := strings.Cut(text, "=")
		if !ok || name == "" {
			return fmt.Errorf("it is not %s", form)
		}
		pairs := map[string]string{name: value}
		for other, value := range *field(o) {
			if other == name {
				return fmt.Errorf("label %q is given twice", name)
			}
			pairs[other] = value
		}
		*field(o) = pairs
		return nil
	}
}

func setDecimal(mark Decimal) func(*Options, string) error {
	return func(o *Options, text string) error {
		on, err := parseSwitch(text)
		if !on {
			return err
		}
		if o.Decimal != 0 && o.Decimal != mark {
			return optionErrorf("give {decimal-point} or {decimal-comma}, not both")
		}
		o.Decimal = mark
		return nil
	}
}

func addFilters(o *Options, text string) error {
	filters, err := parseFilters(text)
	o.Keep = slices.Concat(o.Keep, filters)
	return err
}

func addRewrite(o *Options, text string) error {
	rewrite, err := parseRewrite(text)
	if err != nil {
		return err
	}
	o.Rewrites = append(slices.Clip(o.Rewrites), rewrite)
	return nil
}

func parseSwitch(text string) (bool, error) {
	on, err := strconv.ParseBool(text)
	if err != nil {
		return false, errors.New("give true or false")
	}
	return on, nil
}

func parseZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, errors.New("it is not a known zone; give a name such as Europe/Berlin, or UTC")
	}
	return zone, nil
}

func parseYear(text string) (int, error) {
	year, err := strconv.Atoi(text)
	if err != nil || year < 1000 || year > 9000 {
		return 0, errors.New("give a year of four digits, such as 2025")
	}
	return year, nil
}

func parseDelimiter(text string) (byte, error) {
	switch {
	case text == "tab" || text == `\t`:
		return '\t', nil
	case len(text) == 1 && text[0] < utf8.RuneSelf && !strings.ContainsAny(text, "\"\r\n"):
		return text[0], nil
	default:
		return 0, errors.New("give one ASCII character other than a quote, or tab")
	}
}
