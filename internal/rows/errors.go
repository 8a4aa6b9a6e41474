package rows

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// optionError is an error that names options. Callers spell those in their own ways, so the text is
// put together only when it is asked for.
type optionError struct {
	// format has each option's name in braces. The user's text is only ever in args.
	format string
	args   []any
}

func optionErrorf(format string, args ...any) error { return &optionError{format, args} }

func (e *optionError) Error() string { return e.text("") }

func (e *optionError) text(prefix string) string {
	args := slices.Clone(e.args)
	for i, arg := range args {
		if cause, ok := arg.(error); ok {
			args[i] = Message(cause, prefix)
		}
	}
	format := strings.ReplaceAll(e.format, "{", prefix)
	return fmt.Sprintf(strings.ReplaceAll(format, "}", ""), args...)
}

// Message returns the text of err, which may wrap an error of this package, with a prefix before the
// name of each option that it mentions.
func Message(err error, prefix string) string {
	if cause, ok := errors.AsType[*optionError](err); ok {
		return strings.Replace(err.Error(), cause.Error(), cause.text(prefix), 1)
	}
	return err.Error()
}

// RowError is a bad row, which Options.SkipBad would skip. It names the input, the line and the cause.
type RowError struct{ error }

func (e *RowError) Unwrap() error { return e.error }

// placedError is an error at a line of an input.
type placedError struct {
	line int
	error
}

func (e *placedError) Unwrap() error { return e.error }

// ambiguity is the error of a row that can be read in two ways, and so casts doubt on the others.
// Among the first rows, it refuses the input before any is counted.
type ambiguity struct{ error }

func (e ambiguity) Unwrap() error { return e.error }
