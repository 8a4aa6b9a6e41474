package rows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Format is the way that a file lays out its rows.
type Format string

// formats has a function for each, which finds the layout from the first whole lines of an input.
// A format's own file adds it.
var formats = map[Format]func(r *Reader, start []byte) error{}

// Formats returns the formats' names, in order.
func Formats() []string {
	var names []string
	for format := range formats {
		names = append(names, string(format))
	}
	slices.Sort(names)
	return names
}

// ParseFormat returns the format of the given name.
func ParseFormat(name string) (Format, error) {
	if formats[Format(name)] == nil {
		return "", fmt.Errorf("the formats are %s", strings.Join(Formats(), ", "))
	}
	return Format(name), nil
}

func (f Format) isTable() bool { return f == CSV || f == TSV || f == Columns }

// formatOr returns the format that the options give, or else the likely one. It is "" for a log format or a pattern.
func (o *Options) formatOr(likely Format) Format {
	switch {
	case o.LogFormat != nil || o.Pattern != nil:
		return ""
	case o.Format != "":
		return o.Format
	case o.Delimiter != 0 && likely != TSV:
		return CSV
	default:
		return likely
	}
}

// wrap returns the syntax of an input whose rows have the given one.
func (o *Options) wrap(s syntax) syntax {
	if o.Comment != "" {
		s = commented{s, o.Comment}
	}
	if o.Unwrap != "" {
		s = enveloped{o.Unwrap, s}
	}
	return s
}

// bareLines returns whole lines without their envelopes. A line that is no row stays as an empty
// one, so that the others keep their numbers.
func (o *Options) bareLines(text []byte) (lines []byte, firstBad error) {
	if o.Comment == "" && o.Unwrap == "" {
		return text, nil
	}
	line := 1
	for r, err := range records(o.wrap(lineSyntax{}), block{text, line}) {
		if err != nil {
			firstBad = cmp.Or[error](firstBad, &placedError{r.line, err})
			continue
		}
		for ; line < r.line; line++ {
			lines = append(lines, '\n')
		}
		lines = append(lines, r.fields[0]...)
	}
	return append(lines, '\n'), firstBad
}
