package rows

import "slices"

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
	l.syntax = syntax
	r.layout = l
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
	r.spans, ok = s.format.match(r.spans[:0], trim(line))
	if !ok {
		r.spans, ok = s.format.match(r.spans[:0], withoutMarks(line))
		if !ok {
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
