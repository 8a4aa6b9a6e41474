package rows

import (
	"bytes"
	"fmt"
	"regexp"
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
	f.start = strings.TrimLeft(f.start, " ")
	last.after = strings.TrimRight(last.after, " \r\n")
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
		source = strings.TrimSuffix(source, `"`)
		more = `(?:"` + more + `)?`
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
		values = append(values, line[:end])
		line = line[end+len(v.after):]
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
