package rows

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// LogFormat is the layout of an access log's lines: variables, with fixed text around them.
type LogFormat struct {
	// start is the text before the first variable.
	start     string
	variables []variable
	// lenient lets a line have more fields after the last.
	lenient bool
	// pattern has a group for each variable. It defines the format, and scan is a shortcut.
	pattern *regexp.Regexp
}

// variable is one value in a line.
type variable struct {
	// name is nginx's, also in another server's format.
	name  string
	shape *shape
	unit  fieldUnit
	// after is the text up to the next variable or the end of the line.
	after string
	// plain has the bytes of which any run is a value that cannot hold the text after it. It is nil
	// for a value in quotes, which may be long enough for a search to be quicker.
	plain *[256]bool
	// written is how the format spells the variable, and place is where, in characters from 1.
	written string
	place   int
}

// addText adds fixed text at the end of the format.
func (f *LogFormat) addText(text string) {
	if last := len(f.variables) - 1; last >= 0 {
		f.variables[last].after += text
	} else {
		f.start += text
	}
}

// compile checks that the variables can be told apart, and makes the pattern. With rawQuotes, the
// server does not escape a quote in a value.
func (f *LogFormat) compile(rawQuotes bool) error {
	const mostVariables = 200
	if len(f.variables) > mostVariables {
		return fmt.Errorf("it has %d variables; the limit is %d", len(f.variables), mostVariables)
	}
	last := &f.variables[len(f.variables)-1]
	f.start, last.after = strings.TrimLeft(f.start, " "), strings.TrimRight(last.after, " \r\n")
	before := f.start
	for i := range f.variables {
		v := &f.variables[i]
		if v.shape.isText && strings.HasSuffix(before, `"`) && strings.HasPrefix(v.after, `"`) {
			v.shape = quotedShape
		}
		if v.shape.isText && rawQuotes {
			v.shape = rawShape
		}
		v.findPlainBytes()
		before = v.after
	}
	source := `(?sU)^` + regexp.QuoteMeta(f.start)
	for i, v := range f.variables {
		if err := f.checkEnd(i); err != nil {
			return fmt.Errorf("at character %d: %w", v.place, err)
		}
		source += "(" + v.shape.pattern + ")" + regexp.QuoteMeta(v.after)
	}
	more := ""
	if f.lenient {
		more = "(?: .*)?"
	}
	// A line may be cut short in a long last field, such as the user agent.
	if last.shape == quotedShape && last.after == `"` {
		source, more = strings.TrimSuffix(source, `"`), `(?:"`+more+`)?`
	}
	var err error
	f.pattern, err = regexp.Compile(source + more + "$")
	return err
}

func (v *variable) findPlainBytes() {
	if v.after == "" || v.after[0] == '"' || v.shape.width > 0 {
		return
	}
	v.plain = new([256]bool)
	for c := range v.plain {
		v.plain[c] = byte(c) != v.after[0] && v.shape.holds([]byte{byte(c), byte(c)})
	}
}

// checkEnd refuses a variable whose end cannot be found.
func (f *LogFormat) checkEnd(i int) error {
	v := f.variables[i]
	if strings.ContainsAny(f.start+v.after, "\r\n") {
		return fmt.Errorf("there is a line break beside %s, and a row must be one line", v.written)
	}
	if i+1 == len(f.variables) {
		return nil
	}
	switch next := f.variables[i+1]; {
	case v.after == "" && !next.shape.startsClearly:
		return fmt.Errorf("nothing stands between %s and %s, so their values cannot be told apart", v.written, next.written)
	case v.after == " " && v.name == "http_user_agent" && next.shape == textShape:
		return fmt.Errorf("%s has spaces and is not in quotes, so it cannot be told from %s", v.written, next.written)
	}
	return nil
}

// match appends each variable's text in a line. It reports false for a line of another format.
func (f *LogFormat) match(values [][]byte, line []byte) ([][]byte, bool) {
	if scanned, ok := f.scan(values, line); ok {
		return scanned, true
	}
	groups := f.pattern.FindSubmatch(line)
	if groups == nil {
		return values, false
	}
	return append(values, groups[1:]...), true
}

// scan ends each variable at the first sight of the text after it, which is right for all but odd
// lines. If it reports true, the pattern would find the same.
func (f *LogFormat) scan(values [][]byte, line []byte) ([][]byte, bool) {
	if !hasPrefix(line, f.start) {
		return nil, false
	}
	line = line[len(f.start):]
	for i := range f.variables {
		v := &f.variables[i]
		end := 0
		if plain := v.plain; plain != nil {
			for end < len(line) && plain[line[end]] {
				end++
			}
		}
		if end == 0 || !hasPrefix(line[end:], v.after) {
			end = f.search(i, line)
			if end < 0 || !hasPrefix(line[end:], v.after) || !v.shape.holds(line[:end]) {
				return nil, false
			}
		}
		values, line = append(values, line[:end]), line[end+len(v.after):]
	}
	return values, len(line) == 0 || f.lenient && line[0] == ' '
}

// search returns where a variable at the start of a line can first end, or -1.
func (f *LogFormat) search(variable int, line []byte) int {
	switch v := &f.variables[variable]; {
	case v.shape.width > 0:
		return min(len(line), v.shape.width)
	// A quote can only be the first one.
	case len(v.after) == 1 || v.after != "" && v.after[0] == '"':
		return bytes.IndexByte(line, v.after[0])
	case v.after != "":
		return strings.Index(asString(line), v.after)
	case variable+1 < len(f.variables):
		return -1
	case f.lenient:
		word, _ := cutAt(line, ' ')
		return len(word)
	default:
		return len(line)
	}
}

func hasPrefix(text []byte, prefix string) bool {
	if len(text) < len(prefix) {
		return false
	}
	// These are too short for a call to pay.
	for i := range len(prefix) {
		if text[i] != prefix[i] {
			return false
		}
	}
	return true
}

// logColumn is a column of a log: a variable, or a part of it.
type logColumn struct {
	name     string
	variable int
	// part is nil for all of it.
	part func([]byte) []byte
}

// commonColumns gives the columns of an access log from variables. The first one that a format has counts.
var commonColumns = []struct {
	column, variable string
	part             func([]byte) []byte
}{
	{"client", "remote_addr", firstAddress},
	{"client", "http_x_forwarded_for", firstAddress},
	{"time", "time_local", nil},
	{"time", "time_iso8601", nil},
	{"time", "msec", nil},
	{"method", "request", requestMethod},
	{"method", "request_method", nil},
	{"path", "request", func(request []byte) []byte { return targetPath(requestTarget(request)) }},
	{"path", "request_uri", targetPath},
	{"path", "uri", nil},
	{"target", "request", requestTarget},
	{"target", "request_uri", nil},
	{"status", "status", nil},
	{"bytes", "body_bytes_sent", sizeOf},
	{"bytes", "bytes_sent", sizeOf},
	{"referrer", "http_referer", nil},
	{"agent", "http_user_agent", nil},
}

// columns returns the common columns, and then each variable under its own name.
func (f *LogFormat) columns() (columns []logColumn) {
	add := func(name, variable string, part func([]byte) []byte) {
		at := f.find(variable)
		if at >= 0 && !slices.ContainsFunc(columns, func(c logColumn) bool { return c.name == name }) {
			columns = append(columns, logColumn{name, at, part})
		}
	}
	for _, common := range commonColumns {
		add(common.column, common.variable, common.part)
	}
	add("http_x_forwarded_for", "http_x_forwarded_for", firstAddress)
	for _, v := range f.variables {
		add(v.name, v.name, v.shape.part)
	}
	return columns
}

// find returns the variable of a name, or -1. Of two durations it takes the more precise, and of two
// statuses Apache's final one.
func (f *LogFormat) find(name string) int {
	found := -1
	for i, v := range f.variables {
		if v.name == name && (found < 0 || v.unit.written < f.variables[found].unit.written || v.written == "%>s") {
			found = i
		}
	}
	return found
}

var errOtherLogFormat = optionErrorf("the line does not fit {log-format}")

func (r *Reader) readLogFormatLayout([]byte) error {
	format := r.plan.LogFormat
	columns := format.columns()
	var names []string
	for _, c := range columns {
		names = append(names, c.name)
	}
	known := namedLayout(names, "the log format has %s")
	if slices.Contains(names, "time") {
		known.ownTime = "time"
	}
	l, err := r.pick(known, false)
	if err != nil {
		return err
	}
	syntax := &logFormatSyntax{format: format, client: slices.Index(l.names, "client")}
	for _, name := range l.names {
		c := columns[slices.Index(names, name)]
		syntax.columns = append(syntax.columns, c)
		l.setUnit(name, format.variables[c.variable].unit)
	}
	if format.find("remote_addr") < 0 {
		syntax.client = -1 // A forwarded address is whatever a visitor sent.
	}
	l.syntax, r.layout = syntax, l
	return nil
}

// logFormatSyntax leaves escapes as the server wrote them.
type logFormatSyntax struct {
	lineSyntax
	format  *LogFormat
	columns []logColumn
	// client is the field that must be an address, or -1.
	client int
}

func (s *logFormatSyntax) split(text []byte, r *record) (int, error) {
	r.reset()
	line, length := firstLine(text)
	if !hasRow(line) {
		return length, nil
	}
	var ok bool
	// An empty value at either end leaves a space there that counts.
	if r.spans, ok = s.format.match(r.spans[:0], trim(line)); !ok {
		if r.spans, ok = s.format.match(r.spans[:0], withoutMarks(line)); !ok {
			return length, errOtherLogFormat
		}
	}
	for _, c := range s.columns {
		field := r.spans[c.variable]
		if c.part != nil {
			field = c.part(field)
		}
		r.fields = append(r.fields, field)
	}
	if s.client >= 0 && !isClient(r.fields[s.client]) {
		return length, notClient(r.fields[s.client])
	}
	r.fields = append(r.fields, line)
	return length, nil
}
