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

func init() { formats[JSONLines] = (*Reader).readJSONLinesLayout }

const maxDepth = 1000

var (
	errDeepJSON     = fmt.Errorf("it nests over %d levels deep", maxDepth)
	errNotJSON      = errors.New("it is not valid JSON; each row must be one whole value")
	errJSONDocument = optionErrorf("it is one JSON document, not JSON lines; {format} json reads an array's elements, and jq -c makes lines of anything else")

	// Python writes NaN and Infinity bare. As strings they read as they do in a table.
	stringOrNonFinite = regexp.MustCompile(doubleQuoted + `|NaN|-?Infinity`)
)

func (r *Reader) readJSONLinesLayout(text []byte) error {
	first, length := firstLine(trim(text))
	row, err := parseJSONLine(trim(first))
	// One array alone is a row only for a plan that names an index in it.
	isLoneArray := row.IsArray() && length == len(trim(text)) && len(r.plan.Columns()) == 0
	if !r.plan.NoGuessing && (errors.Is(err, errJSONDocument) || isLoneArray) {
		return &placedError{1 + countLines(text[:bytes.Index(text, first)]), errJSONDocument}
	}
	return r.readJSONLayout(text, parseJSONLine)
}

func (r *Reader) readJSONLayout(text []byte, parse func([]byte) (gjson.Result, error)) error {
	if !hasRow(text) {
		return nil
	}
	l, err := r.pickKeys(text, func(list *keyList, line []byte) error {
		row, err := parse(line)
		if err == nil {
			addPaths(list, row, "")
		}
		return err
	})
	if err != nil {
		return err
	}
	syntax := &jsonSyntax{parse: parse}
	for _, path := range l.names {
		syntax.paths = append(syntax.paths, jsonPath{dotted: path})
	}
	for _, c := range l.columns {
		if r.plan.each()[c.part].isNumber(c.role) && r.plan.Decimal == DecimalComma {
			syntax.paths[c.field].pointToComma = true
		}
	}
	l.syntax, r.layout = syntax, l
	return nil
}

// jsonSyntax is one JSON value a line. A field is empty where the line has null or nothing at its path.
type jsonSyntax struct {
	lineSyntax
	parse func([]byte) (gjson.Result, error)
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
	row, err := j.parse(line)
	if err != nil {
		return length, err
	}
	r.searches = r.searches[:0]
	for _, path := range j.paths {
		r.searches = append(r.searches, search{path: path.dotted})
	}
	lookUp(row, r.searches)
	for i, path := range j.paths {
		start := len(r.scratch)
		switch value := &r.searches[i].found; {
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

// parseJSONLine is parseJSON that refuses the start of a whole document.
func parseJSONLine(line []byte) (gjson.Result, error) {
	inside, isArray := bytes.CutPrefix(line, []byte("["))
	if inside = trim(inside); string(line) == "{" || isArray && (len(inside) == 0 || inside[0] == '{') {
		return gjson.Result{}, errJSONDocument
	}
	return parseJSON(line)
}

// parseJSON reads in place, so its result holds only while the text is unchanged.
func parseJSON(text []byte) (gjson.Result, error) {
	if isTooDeep(text) {
		return gjson.Result{}, errDeepJSON
	}
	if !gjson.ValidBytes(text) {
		if text = stringOrNonFinite.ReplaceAllFunc(text, quoteWord); !gjson.ValidBytes(text) {
			return gjson.Result{}, errNotJSON
		}
	}
	return gjson.Parse(asString(text)), nil
}

// isTooDeep keeps gjson, which recurses, from taking a stack that is a hundred times the text.
func isTooDeep(text []byte) bool {
	if len(text) <= maxDepth || bytes.Count(text, []byte{'['})+bytes.Count(text, []byte{'{'}) <= maxDepth {
		return false
	}
	scanner := arraySource{depth: 1}
	return slices.ContainsFunc(text, func(c byte) bool {
		scanner.translate(c)
		return scanner.depth > 1+maxDepth
	})
}

func quoteWord(text []byte) []byte {
	if text[0] == '"' {
		return text
	}
	return strconv.AppendQuote(nil, string(text))
}

// container returns the object or array that a value is, or that it holds as a string.
func container(value gjson.Result) (gjson.Result, bool) {
	if text := strings.TrimSpace(value.Str); text != "" && (text[0] == '{' || text[0] == '[') && !isTooDeep([]byte(text)) && gjson.Valid(text) {
		return gjson.Parse(text), true
	}
	return value, value.Type == gjson.JSON
}

// search is a path, and the value that is at it.
type search struct {
	path  string
	found gjson.Result
	// under is the key that led to it.
	under string
}

// lookUp finds all the paths in one walk over a value. Of a key that comes twice the last counts, as for
// jq. It does not use gjson's own paths, in which @, # and * are special and a key's dots must be escaped.
func lookUp(value gjson.Result, searches []search) {
	parent, ok := container(value)
	if ok {
		parent.ForEach(func(key, child gjson.Result) bool {
			name := keyName(key)
			for i := range searches {
				if s := &searches[i]; s.startsWith(name) && (!s.found.Exists() || name == s.under) {
					s.enter(name, child)
				}
			}
			return true
		})
	}
	for i := range searches {
		if searches[i].path == "" {
			searches[i].found = value
		}
	}
}

func (s *search) startsWith(key string) bool {
	return (len(s.path) == len(key) || len(s.path) > len(key)+1 && s.path[len(key)] == '.') && s.path[:len(key)] == key
}

func (s *search) enter(key string, child gjson.Result) {
	s.found, s.under = child, key
	if len(s.path) > len(key) {
		inner := []search{{path: s.path[len(key)+1:]}}
		lookUp(child, inner)
		s.found = inner[0].found
	}
}

func keyName(key gjson.Result) string {
	if key.Type == gjson.Number {
		return strconv.Itoa(int(key.Num))
	}
	return key.Str
}

// addPaths lists the paths that lead to plain values.
func addPaths(list *keyList, value gjson.Result, prefix string) {
	// The limit keeps the work in proportion to the text, however deep it nests.
	const longestPath = 256
	if value.Type != gjson.JSON {
		list.add(strings.TrimSuffix(prefix, "."), []byte(cmp.Or(value.Str, strings.Trim(value.Raw, `"`))))
	}
	if parent, ok := container(value); ok && len(prefix) < longestPath {
		parent.ForEach(func(key, child gjson.Result) bool {
			addPaths(list, child, prefix+keyName(key)+".")
			return true
		})
	}
}
