package rows

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	commonLog   = `%h %l %u %t "%r" %>s %b`
	combinedEnd = ` "%{Referer}i" "%{User-Agent}i"`
)

var namedLogFormats = map[string]string{
	"common":         commonLog,
	"combined":       commonLog + combinedEnd,
	"vhost_combined": "%v:%p " + commonLog + combinedEnd,
	// This is "option httplog".
	"haproxy": "$remote_addr:$remote_port [$time_local] $frontend $backend/$server " +
		"$request_header_time/$queue_time/$upstream_connect_time/$upstream_header_time/$request_time $status $bytes_sent " +
		`$request_cookie $response_cookie $termination_state $connections $queues $captured_headers"$request"`,
}

func logFormatNames() []string { return slices.Sorted(maps.Keys(namedLogFormats)) }

// ParseLogFormat reads a format's name, an nginx log_format or an Apache LogFormat. Either may be the
// whole directive, its quoted strings, or their text.
func ParseLogFormat(text string) (*LogFormat, error) {
	const longest = 16 << 10
	if len(text) > longest || !utf8.ValidString(text) {
		return nil, fmt.Errorf("it must be UTF-8, up to %d KiB", longest>>10)
	}
	source, named := namedLogFormats[text]
	rawQuotes := false
	if !named {
		source, rawQuotes = unquoteDirective(text)
	}
	f := &LogFormat{lenient: named}
	parse := f.parseApache
	if nginxVariable.MatchString(source) {
		parse = f.parseNginx
	}
	if err := parse(source); err != nil {
		return nil, err
	}
	if len(f.variables) == 0 {
		return nil, fmt.Errorf("it has no variable; give %s, or a format from nginx or Apache in single quotes, so that the shell leaves its $ alone",
			strings.Join(logFormatNames(), ", "))
	}
	if text == "haproxy" {
		f.useHAProxyShapes()
	}
	return f, f.compile(rawQuotes)
}

func (f *LogFormat) useHAProxyShapes() {
	for i := range f.variables {
		switch v := &f.variables[i]; {
		case strings.HasSuffix(v.name, "_time"):
			v.shape = timerShape
			v.unit = fieldUnit{written: time.Millisecond, wanted: time.Second}
		case v.name == "time_local" || v.shape == textShape && v.name != "captured_headers":
			v.shape = wordShape
		}
	}
}

const (
	singleQuoted = `'(?:[^'\\]|\\.)*'`
	doubleQuoted = `"(?:[^"\\]|\\.)*"`
	quotedPieces = `((?:(?:` + singleQuoted + `|` + doubleQuoted + `|#[^\n]*)\s*)+)`
)

var (
	// The last group of each is the format, in quotes.
	directiveForms = []*regexp.Regexp{
		regexp.MustCompile(`(?s)^(?:(?:log_format\s+)?[\w.-]+\s+)?(?:escape=\w+\s+)?` + quotedPieces + `;\s*(?:#.*)?$`),
		regexp.MustCompile(`(?s)^(?:log_format\s+[\w.-]+\s+(?:escape=\w+\s+)?|escape=\w+\s+)` + quotedPieces + `$`),
		regexp.MustCompile(`(?s)^((?:` + singleQuoted + `\s*)+)$`),
		regexp.MustCompile(`(?s)^(?i:LogFormat|CustomLog\s+\S+)\s+(` + doubleQuoted + `)(?:\s.*)?$`),
		// Quotes around a single variable are the log's own.
		regexp.MustCompile(`(?s)^("[^"\\\s]*\s(?:[^"\\]|\\.)*")(?:\s+[\w-]+)?$`),
	}
	quotedPiece   = regexp.MustCompile(`(?s)#[^\n]*|` + singleQuoted + `|` + doubleQuoted)
	noEscaping    = regexp.MustCompile(`^[^'"]*\bescape=none\s`)
	configEscapes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\t`, "\t", `\n`, "\n", `\r`, "\r", "\\\r\n", "", "\\\n", "")

	nginxVariable   = regexp.MustCompile(`\$(?:\{(\w+)\}|(\w+))`)
	apacheDirective = regexp.MustCompile(`%[<>]?(?:!?\d{3}(?:,\d{3})*)?(?:\{([^}]*)\})?[<>]?(\^[A-Za-z]{2}|(?s:.)?)`)
	strftimePart    = regexp.MustCompile(`%[-_0^EO]?.|[^%]+`)
)

// unquoteDirective returns the format as the server has it once it has read its configuration.
func unquoteDirective(text string) (format string, rawQuotes bool) {
	text = strings.Trim(text, " \r\n")
	for _, form := range directiveForms {
		match := form.FindStringSubmatch(text)
		if match == nil {
			continue
		}
		for _, piece := range quotedPiece.FindAllString(match[1], -1) {
			if piece[0] != '#' {
				format += configEscapes.Replace(piece[1 : len(piece)-1])
			}
		}
		return format, noEscaping.MatchString(text)
	}
	return configEscapes.Replace(text), false
}

// parseParts adds the text around the matches of a pattern, and has add deal with each match and its groups.
func (f *LogFormat) parseParts(source string, pattern *regexp.Regexp, add func(groups []string) error) error {
	from := 0
	for _, at := range pattern.FindAllStringIndex(source, -1) {
		f.addText(source[from:at[0]])
		from = at[1]
		written := source[at[0]:at[1]]
		place := 1 + utf8.RuneCountInString(source[:at[0]])
		before := len(f.variables)
		if err := add(pattern.FindStringSubmatch(written)); err != nil {
			return fmt.Errorf("at character %d: %w", place, err)
		}
		if len(f.variables) > before {
			f.variables[before].written = written
			f.variables[before].place = place
		}
	}
	f.addText(source[from:])
	return nil
}

// last returns the last variable, if it has one of the names and the given text after it.
func (f *LogFormat) last(name string, after ...string) *variable {
	if n := len(f.variables); n > 0 && f.variables[n-1].name == name && slices.Contains(after, f.variables[n-1].after) {
		return &f.variables[n-1]
	}
	return nil
}

func (f *LogFormat) parseNginx(source string) error {
	if strings.HasPrefix(source, "log_format ") {
		return errors.New("at character 1: it starts as a directive, but its strings are not all in quotes")
	}
	if at := strings.LastIndex(source, "${"); at >= 0 && !strings.Contains(source[at:], "}") {
		return fmt.Errorf("at character %d: the closing } is missing", 1+utf8.RuneCountInString(source[:at]))
	}
	return f.parseParts(source, nginxVariable, func(groups []string) error {
		name := strings.ToLower(groups[1] + groups[2])
		path, target := f.last("uri", ""), f.last("request_uri", "")
		switch {
		// $uri$is_args$args is a whole target.
		case name == "is_args" && path != nil:
			path.name = "request_uri"
		case (name == "args" || name == "query_string") && target != nil:
		default:
			f.variables = append(f.variables, newVariable(name))
		}
		return nil
	})
}

var (
	apacheNames = map[string]string{
		"a": "remote_addr", "h": "remote_addr", "A": "server_addr", "b": "body_bytes_sent", "B": "body_bytes_sent", "f": "request_filename",
		"H": "server_protocol", "I": "request_length", "k": "connection_requests", "l": "remote_ident", "L": "request_id", "m": "request_method",
		"O": "bytes_sent", "p": "server_port", "P": "pid", "q": "query_string", "r": "request", "R": "handler", "s": "status",
		"S": "bytes_transferred", "u": "remote_user", "U": "uri", "v": "server_name", "V": "host", "X": "connection_status",
	}
	// apachePrefixes are for the directives whose argument is a name.
	apachePrefixes = map[string]string{"i": "http_", "o": "sent_http_", "C": "cookie_", "e": "", "n": "", "x": "", "^ti": "trailer_", "^to": "sent_trailer_"}
	apacheUnits    = map[string]time.Duration{"": time.Second, "s": time.Second, "ms": time.Millisecond, "us": time.Microsecond}
)

func (f *LogFormat) parseApache(source string) error {
	return f.parseParts(source, apacheDirective, func(groups []string) error {
		argument, letter := groups[1], groups[2]
		prefix, takesName := apachePrefixes[letter]
		switch path := f.last("uri", ""); {
		case letter == "%":
			f.addText("%")
		case letter == "t":
			f.addApacheTime(argument)
		case letter == "D":
			f.addDuration("request_time", time.Microsecond)
		case letter == "^FB":
			f.addDuration("first_byte_time", time.Microsecond)
		case letter == "T" && apacheUnits[argument] != 0:
			f.addDuration("request_time", apacheUnits[argument])
		case letter == "q" && path != nil:
			path.name = "request_uri"
		case letter == "p" && argument == "remote":
			f.variables = append(f.variables, newVariable("remote_port"))
		case takesName && argument != "":
			f.variables = append(f.variables, newVariable(prefix+strings.ToLower(strings.ReplaceAll(argument, "-", "_"))))
		case apacheNames[letter] != "":
			f.variables = append(f.variables, newVariable(apacheNames[letter]))
		default:
			return fmt.Errorf("%q is not a directive of Apache's LogFormat", groups[0])
		}
		return nil
	})
}

func (f *LogFormat) addDuration(name string, unit time.Duration) {
	f.variables = append(f.variables, variable{name: name, shape: countShape, unit: fieldUnit{written: unit, wanted: time.Second}})
}

// addApacheTime joins a time that is written in parts, as in %{%F %T}t.%{msec_frac}t %{%z}t.
func (f *LogFormat) addApacheTime(format string) {
	format = strings.TrimPrefix(strings.TrimPrefix(format, "begin:"), "end:")
	if format == "" || format == "begin" || format == "end" {
		f.addText("[")
		f.variables = append(f.variables, newVariable("time_local"))
		f.addText("]")
		return
	}
	pattern := ""
	for _, part := range strftimePart.FindAllString(format, -1) {
		switch {
		case !strings.Contains(format, "%"):
			pattern = `\d+`
		case part[0] != '%':
			pattern += regexp.QuoteMeta(part)
		case strings.ContainsAny(part[1:], "cekl_r+"):
			pattern += `[^"]+`
		default:
			pattern += `[^\s"]+`
		}
	}
	earlier := f.last("time_local", "", ".", ",", " ", "T")
	if isWholeTime := !strings.ContainsAny(format, "%_"); earlier != nil && !isWholeTime && earlier.shape != timeLocalShape {
		earlier.shape = &shape{pattern: earlier.shape.pattern + regexp.QuoteMeta(earlier.after) + pattern, holds: never}
		earlier.after = ""
		return
	}
	f.variables = append(f.variables, variable{name: "time_local", shape: &shape{pattern: pattern, holds: never}})
}
