package rows

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// W3C is the extended log format, of IIS and CloudFront.
const W3C Format = "w3c"

func init() { formats[W3C] = (*Reader).readW3CLayout }

var errNoFields = errors.New("no #Fields line comes before this row")

func (r *Reader) readW3CLayout(text []byte) error {
	var names []string
	listed := map[string]bool{}
	for line := range bytes.Lines(text) {
		for _, name := range listedFields(line) {
			if !listed[name] {
				listed[name], names = true, append(names, name)
			}
		}
	}
	known := namedLayout(names, "#Fields has %s")
	if listed["date"] && listed["time"] {
		known.ownTime = "time"
	}
	switch {
	case !hasW3CRow(text) && names == nil:
		return nil
	case names == nil:
		return optionErrorf("its first lines have no #Fields line; check {format}")
	}
	l, err := r.pick(known, false)
	if err != nil {
		return err
	}
	// The two makers differ, and the file does not state the unit.
	switch {
	case listed["x-edge-location"]:
		l.setUnit("time-taken", fieldUnit{written: time.Second})
	case listed["sc-win32-status"] || bytes.Contains(text, []byte("#Software: Microsoft")):
		l.setUnit("time-taken", fieldUnit{written: time.Millisecond})
	}
	syntax := &w3cSyntax{names: l.names, lines: r.plan.wrap(lineSyntax{})}
	l.syntax = syntax
	r.layout = l
	r.blocks.addWatcher(syntax)
	return nil
}

// listedFields returns the names of a #Fields line, or nil.
func listedFields(line []byte) []string {
	if list, ok := bytes.CutPrefix(trim(line), []byte("#Fields:")); ok {
		return strings.Fields(string(list))
	}
	return nil
}

func hasW3CRow(text []byte) bool {
	for line := range bytes.Lines(text) {
		if hasRow(line) && !isComment(line, "#") {
			return true
		}
	}
	return false
}

// w3cSyntax reads each row by the last #Fields line above it.
type w3cSyntax struct {
	lineSyntax
	names   []string
	lines   syntax
	headers timeline[w3cHeader]
}

// w3cHeader is where a #Fields line puts the wanted fields and the date. A place is -1 if it has none.
type w3cHeader struct {
	width, date int
	places      []int
}

func (s *w3cSyntax) watch(b block) {
	for r, err := range records(s.lines, b) {
		if err != nil {
			continue
		}
		fields := listedFields(r.fields[0])
		if fields == nil {
			continue
		}
		header := w3cHeader{width: len(fields), date: slices.Index(fields, "date")}
		for _, name := range s.names {
			header.places = append(header.places, slices.Index(fields, name))
		}
		if last := s.headers.at(r.line); last.width != header.width || last.date != header.date || !slices.Equal(last.places, header.places) {
			s.headers.set(r.line, header)
		}
	}
}

func (*w3cSyntax) undecided() int { return 0 }

func (s *w3cSyntax) split(text []byte, r *record) (int, error) {
	r.reset()
	line, length := firstLine(text)
	line = trim(line)
	if len(line) == 0 || line[0] == '#' {
		return length, errNoRow
	}
	header := s.headers.at(r.line)
	if header.width == 0 {
		return length, errNoFields
	}
	splitW3C(line, header.width, r)
	if len(r.spans) != header.width {
		return length, fmt.Errorf("the row has %d fields, but #Fields has %d", len(r.spans), header.width)
	}
	r.startPicked(len(s.names), line)
	for field, place := range header.places {
		if place < 0 {
			continue
		}
		r.fields[field] = r.spans[place]
		// The format's times are in UTC, whatever the server's zone.
		if s.names[field] == "time" && header.date >= 0 {
			start := len(r.scratch)
			r.scratch = append(append(r.scratch, r.spans[header.date]...), 'T')
			r.scratch = append(append(r.scratch, r.spans[place]...), 'Z')
			r.fields[field] = r.scratch[start:]
		}
	}
	return length, nil
}

// splitW3C fills r.spans. IIS writes quotes as they come, so they enclose a field only in a row that
// has too many without them.
func splitW3C(line []byte, width int, r *record) {
	separator := byte(' ')
	if bytes.IndexByte(line, '\t') >= 0 {
		separator = '\t'
	}
	r.spans = r.spans[:0]
	for rest := line; rest != nil; {
		var field []byte
		field, rest = cutAt(rest, separator)
		if len(field) > 0 || separator == '\t' {
			r.spans = append(r.spans, field)
		}
	}
	if len(r.spans) > width {
		if _, err := (delimited{delimiter: separator}).split(line, r); err == nil {
			r.spans = append(r.spans[:0], r.fields...)
		}
	}
}
