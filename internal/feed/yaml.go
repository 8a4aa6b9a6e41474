package feed

import (
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"
)

// entry is a key of a mapping and its value.
type entry struct {
	file, key string
	line      int
	value     *yaml.Node
}

// root returns a document as the value of an entry with no key.
func root(file string, text []byte) (entry, error) {
	var documents []yaml.Node
	err := yaml.Load(text, &documents, yaml.WithAllDocuments())
	if syntax, ok := errors.AsType[*yaml.LoadError](err); ok {
		return entry{}, fmt.Errorf("%s:%d: %s", file, syntax.Mark.Line, syntax.Message)
	}
	switch {
	case err != nil:
		return entry{}, fmt.Errorf("%s: %w", file, err)
	case len(documents) == 0 || len(documents[0].Content) == 0:
		return entry{}, fmt.Errorf("%s:1: it is empty; for no feeds, write feeds: {}", file)
	case len(documents) > 1:
		return entry{}, fmt.Errorf("%s:%d: a second document starts here; keep all feeds in one", file, documents[1].Line)
	}
	return entry{file: file, key: "the file", line: 1, value: documents[0].Content[0]}, nil
}

func (e entry) place() string { return fmt.Sprintf("%s:%d", e.file, e.line) }

func (e entry) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", e.place(), fmt.Errorf(format, args...))
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// entries returns those of a value that must be a mapping, in order.
func (e entry) entries() ([]entry, error) {
	mapping := resolve(e.value)
	if mapping.Kind != yaml.MappingNode {
		return nil, e.errorf("%s must hold keys with values", e.key)
	}
	var entries []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		inner := entry{file: e.file, key: pair[0].Value, line: pair[0].Line, value: pair[1]}
		if line, twice := lines[inner.key]; twice {
			return nil, inner.errorf("%q is on line %d too", inner.key, line)
		}
		lines[inner.key] = inner.line
		entries = append(entries, inner)
	}
	return entries, nil
}

// text returns a value that must be a scalar, as it is written.
func (e entry) text() (string, error) {
	node := resolve(e.value)
	switch {
	case node.Kind != yaml.ScalarNode:
		return "", e.errorf("%s takes one value; put it in quotes if it starts with a bracket", e.key)
	case node.Value == "" && node.Style == 0:
		return "", e.errorf("%s has no value; put it in quotes if it starts with # or !", e.key)
	}
	return node.Value, nil
}

// each calls set with the value. If the key repeats, that may be a list, or a mapping for NAME=VALUE pairs.
func (e entry) each(repeats bool, set func(text string) error) error {
	elements, pairs := []entry{e}, false
	switch node := resolve(e.value); {
	case repeats && node.Kind == yaml.SequenceNode:
		elements = nil
		for _, element := range node.Content {
			elements = append(elements, entry{e.file, "each entry of " + e.key, element.Line, element})
		}
	case node.Kind == yaml.MappingNode && (e.key == "set" || e.key == "label-from"):
		var err error
		if elements, err = e.entries(); err != nil {
			return err
		}
		pairs = true
	}
	for _, element := range elements {
		text, err := element.text()
		if err != nil {
			return err
		}
		if pairs {
			text = element.key + "=" + text
		}
		if err := set(text); err != nil {
			return element.errorf("%s %.200q: %w", e.key, text, err)
		}
	}
	return nil
}

// take removes the entry of a key, and reports whether there was one.
func take(entries *[]entry, key string) (entry, bool) {
	at := slices.IndexFunc(*entries, func(e entry) bool { return e.key == key })
	if at < 0 {
		return entry{}, false
	}
	taken := (*entries)[at]
	*entries = slices.Delete(*entries, at, at+1)
	return taken, true
}
