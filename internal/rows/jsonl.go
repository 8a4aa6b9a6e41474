package rows

import (
	"bytes"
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
	l.syntax = syntax
	r.layout = l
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
	line = trim(line)
	if len(line) == 0 {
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
	inside = trim(inside)
	if string(line) == "{" || isArray && (len(inside) == 0 || inside[0] == '{') {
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
		text = stringOrNonFinite.ReplaceAllFunc(text, quoteWord)
		if !gjson.ValidBytes(text) {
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
