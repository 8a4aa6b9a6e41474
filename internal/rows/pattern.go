package rows

import (
	"errors"
	"fmt"
	"regexp"
	resyntax "regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

var errNoMatch = optionErrorf("the line does not match {pattern}")

func parsePattern(text string) (*regexp.Regexp, error) {
	pattern, err := compilePattern(text)
	if err == nil && len(groupNames(pattern)) == 0 {
		return nil, errors.New("it has no named group; write each field as (?P<NAME>...)")
	}
	return pattern, err
}

func compilePattern(text string) (*regexp.Regexp, error) {
	pattern, err := regexp.Compile(text)
	wrong, ok := errors.AsType[*resyntax.Error](err)
	if !ok {
		return pattern, err
	}
	// The error has the wrong part but not its place, which is in doubt if that part comes twice.
	place := ""
	if before, after, _ := strings.Cut(text, wrong.Expr); !strings.Contains(after, wrong.Expr) {
		place = fmt.Sprintf("at character %d of the expression: ", 1+utf8.RuneCountInString(before))
	}
	return nil, fmt.Errorf("%s%s: `%s`; the syntax is RE2's", place, wrong.Code, wrong.Expr)
}

func groupNames(pattern *regexp.Regexp) (names []string) {
	for _, name := range pattern.SubexpNames() {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (r *Reader) readPatternLayout([]byte) error {
	pattern := r.plan.Pattern
	known := namedLayout(groupNames(pattern), "the pattern has %s")
	if slices.Contains(known.names, "time") {
		known.ownTime = "time"
	}
	l, err := r.pick(known, false)
	if err != nil {
		return err
	}
	syntax := &patternSyntax{pattern: pattern, width: len(l.names)}
	for _, name := range pattern.SubexpNames() {
		syntax.fieldOf = append(syntax.fieldOf, slices.Index(l.names, name))
	}
	l.syntax = syntax
	r.layout = l
	return nil
}

// patternSyntax takes fields from the first match in each line.
type patternSyntax struct {
	lineSyntax
	pattern *regexp.Regexp
	// fieldOf gives each group's field, or -1. Groups of one name share it.
	fieldOf []int
	width   int
}

func (p *patternSyntax) split(text []byte, r *record) (int, error) {
	r.reset()
	line, length := firstLine(text)
	if !hasRow(line) {
		return length, nil
	}
	line = withoutMarks(line)
	match := p.pattern.FindSubmatchIndex(line)
	if match == nil {
		return length, errNoMatch
	}
	r.startPicked(p.width, line)
	for group, field := range p.fieldOf {
		if field >= 0 && match[2*group] >= 0 {
			r.fields[field] = line[match[2*group]:match[2*group+1]]
		}
	}
	return length, nil
}
