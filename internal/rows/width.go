package rows

import (
	"bytes"
	"fmt"
)

var errStrayQuotes = ambiguity{optionErrorf("a quote here and one below make one field of lines that each look like a row; " +
	`if the quotes are text, put each such field in quotes and write them as ""`)}

// checkWidth refuses a row whose fields may have shifted.
func (l *layout) checkWidth(r *record) error {
	n := len(r.fields)
	if r.innerLines > 0 && l.swallowsRows(r) {
		return errStrayQuotes
	}
	if n >= l.least && n <= l.most {
		return nil
	}
	model := "the header"
	if l.names == nil {
		model = "the first row"
	}
	switch filled := r.filled(); {
	case n < l.least && isComment(r.text, "#"):
		return optionErrorf("the row has only %d of the %d fields of %s; to skip comments, give {comment} '#'", n, l.least, model)
	case n < l.least:
		return fmt.Errorf("the row has only %d of the %d fields of %s", n, l.least, model)
	case filled > l.most && l.most == 1:
		return optionErrorf("the row has %d fields, but %s has 1; for commas in numbers give {decimal-comma} or {decimal-point}, "+
			"and for whole lines {format} lines", filled, model)
	case filled > l.most:
		return optionErrorf("the row has %d fields, but %s has %d; quote a field that holds the delimiter, or give {delimiter}", filled, model, l.most)
	case l.mayHaveShifted(r):
		return ambiguity{fmt.Errorf("the row has %d fields, more than %s and the other rows; quote a field that holds the delimiter", n, model)}
	}
	return nil
}

// mayHaveShifted reports whether the empty fields past a row's last column could have been pushed
// there by a delimiter in a value.
func (l *layout) mayHaveShifted(r *record) bool {
	extra := len(r.fields) - max(l.most, l.usualWidth)
	if extra <= 0 || l.usualWidth == 0 {
		return false
	}
	for i := 1; i < len(r.fields) && l.delimiter() == ','; i++ {
		// This is 1,250.
		if before := r.fields[i-1]; len(before) > 0 && isDigit(before[len(before)-1]) && countDigits(r.fields[i]) == 3 {
			return true
		}
	}
	return extra == 1
}

// swallowsRows reports whether each line of a record would be a row if its quotes were text, as they
// are for most programs that write tabs.
func (l *layout) swallowsRows(r *record) bool {
	if l.delimiter() != '\t' || l.least < 2 {
		return false
	}
	for line := range bytes.Lines(r.text) {
		if n := 1 + bytes.Count(line, []byte{'\t'}); hasRow(line) && (n < l.least || n > max(l.most, l.usualWidth)) {
			return false
		}
	}
	return true
}

// delimiter is 0 but in CSV and TSV.
func (l *layout) delimiter() byte {
	d, _ := l.syntax.(delimited)
	return d.delimiter
}
