package rows

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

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
	s.found = child
	s.under = key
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
