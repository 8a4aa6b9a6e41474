package rows

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// JSONLines has one JSON value a line.
const JSONLines Format = "jsonl"

func init() { formats[JSONLines] = (*Reader).readJSONLayout }

var (
	errNotJSON      = errors.New("the line is not valid JSON; each line must be one whole value")
	errJSONDocument = errors.New("it is one JSON document, not JSON lines; jq -c '.[]' makes a line of each element")

	// Python writes NaN and Infinity bare. As strings they read as they do in a table.
	stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)
)

// jsonSyntax is one JSON value a line. A record has a field for each path, empty where the line has
// null or nothing there, and then the line itself, so that only an empty line is an empty row.
type jsonSyntax struct {
	lineSyntax
	paths []jsonPath
}

// jsonPath is keys and array indexes, joined by dots. A key may have dots of its own.
type jsonPath struct {
	dotted string
	// pointToComma is set where the field will be read with a decimal comma, which JSON's own numbers lack.
	pointToComma bool
}

func (j *jsonSyntax) split(text []byte, r *record) (int, error) {
	r.reset()
	line, length := firstLine(text)
	if line = trim(line); len(line) == 0 {
		return length, nil
	}
	row, err := parseJSONLine(line)
	if err != nil {
		return length, err
	}
	for _, path := range j.paths {
		start := len(r.scratch)
		switch value := lookUp(row, path.dotted); {
		case value.Type == gjson.JSON:
			return length, fmt.Errorf("%q holds an object or an array; name a value inside it, as in %s.KEY", path.dotted, path.dotted)
		case value.Type == gjson.String:
			r.scratch = append(r.scratch, value.Str...)
		case value.Type == gjson.Number && path.pointToComma:
			r.scratch = append(r.scratch, strings.Replace(value.Raw, ".", ",", 1)...)
		case value.Type != gjson.Null:
			r.scratch = append(r.scratch, value.Raw...)
		}
		r.fields = append(r.fields, r.scratch[start:])
	}
	r.fields = append(r.fields, line)
	return length, nil
}

// parseJSONLine reads in place, so its result holds only while the line is unchanged.
func parseJSONLine(line []byte) (gjson.Result, error) {
	inside, isArray := bytes.CutPrefix(line, []byte("["))
	if inside = trim(inside); string(line) == "{" || isArray && (len(inside) == 0 || inside[0] == '{') {
		return gjson.Result{}, errJSONDocument
	}
	if !gjson.ValidBytes(line) {
		if line = stringOrNonFinite.ReplaceAllFunc(line, quoteWord); !gjson.ValidBytes(line) {
			return gjson.Result{}, errNotJSON
		}
	}
	return gjson.Parse(asString(line)), nil
}

func quoteWord(text []byte) []byte {
	if text[0] == '"' {
		return text
	}
	return strconv.AppendQuote(nil, string(text))
}

// lookUp returns the first value at a path. It does not use gjson's own paths, in which @, # and *
// are special and a key's dots must be escaped.
func lookUp(value gjson.Result, path string) (found gjson.Result) {
	if path == "" {
		return value
	}
	if value.Type != gjson.JSON {
		return found
	}
	value.ForEach(func(key, child gjson.Result) bool {
		switch rest, ok := strings.CutPrefix(path, keyName(key)); {
		case ok && rest == "":
			found = child
		case ok && len(rest) > 1 && rest[0] == '.':
			found = lookUp(child, rest[1:])
		}
		return !found.Exists()
	})
	return found
}

func keyName(key gjson.Result) string {
	if key.Type == gjson.Number {
		return strconv.Itoa(int(key.Num))
	}
	return key.Str
}

// pathList gathers the paths that lead to plain values, in the order that they first appear.
type pathList struct {
	paths   []string
	samples []sample
	// index gives a path's place in both.
	index map[string]int
}

func (l *pathList) add(value gjson.Result, prefix string) {
	// The limit keeps the work in proportion to the text, however deep it nests.
	const longestPath = 256
	if path := strings.TrimSuffix(prefix, "."); value.Type != gjson.JSON {
		at, seen := l.index[path]
		if !seen {
			at = len(l.paths)
			l.index[path] = at
			l.paths = append(l.paths, path)
			l.samples = append(l.samples, nil)
		}
		l.samples[at].add(cmp.Or(value.Str, strings.Trim(value.Raw, `"`)))
	} else if len(prefix) < longestPath {
		value.ForEach(func(key, child gjson.Result) bool {
			l.add(child, prefix+keyName(key)+".")
			return true
		})
	}
}

// readJSONLayout finds the wanted paths in the first lines, so that a mistyped one does not pass
// for a missing value in every row.
func (r *Reader) readJSONLayout(text []byte) error {
	if !hasRow(text) {
		return nil
	}
	wants := r.plan.wants(defaults{})
	if r.plan.NoGuessing {
		text = nil
	}
	list, number := pathList{index: map[string]int{}}, 0
	var firstBad error
	for line := range bytes.Lines(text) {
		if number++; !hasRow(line) {
			continue
		}
		row, err := parseJSONLine(trim(line))
		if err == nil {
			list.add(row, "")
		} else if firstBad == nil {
			if firstBad = r.lineError(number, err); errors.Is(err, errJSONDocument) && len(list.paths) == 0 {
				return firstBad
			}
		}
	}
	if len(list.paths) == 0 && firstBad != nil && !r.plan.SkipBad {
		return firstBad
	}
	first := layout{names: append([]string{}, list.paths...), least: len(list.paths)}
	first.offer = first.listNames("the first lines have %s ({skip-bad} lets a path be missing from them)")
	syntax := new(jsonSyntax)
	l := &layout{syntax: syntax, names: []string{}, wholeLines: true, hasEscapes: true}
	for _, w := range wants {
		path := w.column
		if field, err := first.find(w); err == nil {
			path = first.names[field]
			first.columns = append(first.columns, column{want: w, field: field})
		} else if !r.plan.NoGuessing && (!r.plan.SkipBad || path == "") {
			return r.readError(err)
		}
		at := slices.Index(l.names, path)
		if at < 0 {
			at = len(l.names)
			l.names, syntax.paths = append(l.names, path), append(syntax.paths, jsonPath{dotted: path})
		}
		if r.plan.each()[w.part].isNumber(w.role) && r.plan.Decimal == DecimalComma {
			syntax.paths[at].pointToComma = true
		}
		l.columns = append(l.columns, column{want: w, field: at})
	}
	l.least, l.most, r.layout = len(l.names)+1, len(l.names)+1, l
	return r.readError(r.plan.checkUnusedTimes(&first, list.samples))
}
