package rows

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// maxRewriteWork bounds a field's length times its matches. No field of up to maxText bytes reaches it.
const maxRewriteWork = (maxText + 1) * (maxText + 1)

var (
	errLongRewrite = optionErrorf("is over the limit of %d MiB after {rewrite}", maxRecord>>20)

	groupReference = regexp.MustCompile(`\$(?:\$|\{(\w+)\}|(\w+))`)
)

// Rewrite replaces each match of a pattern in one field.
type Rewrite struct {
	column  string
	pattern *regexp.Regexp
	// template may refer to the pattern's groups.
	template []byte
}

// parseRewrite reads COL:RE=TEXT.
func parseRewrite(text string) (Rewrite, error) {
	column, rule, _ := strings.Cut(text, ":")
	at := strings.LastIndexByte(rule, '=')
	if at < 1 {
		return Rewrite{}, errors.New("give COL:RE=TEXT, such as 'path:[0-9]+=:id'")
	}
	pattern, err := compilePattern(rule[:at])
	if err != nil {
		return Rewrite{}, err
	}
	template := rule[at+1:]
	for _, reference := range groupReference.FindAllStringSubmatch(template, -1) {
		if name := reference[1] + reference[2]; name != "" && !hasGroup(pattern, name) {
			return Rewrite{}, fmt.Errorf("%s is no group of the expression; write a group before a letter as ${1}, and a dollar sign as $$", reference[0])
		}
	}
	return Rewrite{strings.TrimSpace(column), pattern, []byte(template)}, nil
}

func hasGroup(pattern *regexp.Regexp, name string) bool {
	number, err := strconv.Atoi(name)
	return err == nil && number <= pattern.NumSubexp() || pattern.SubexpIndex(name) >= 0
}

// apply is ReplaceAll with limits on its work and on the result, which a long template could make huge.
func (r *Rewrite) apply(field []byte) ([]byte, error) {
	// The search for each match may read all the rest of the field.
	most := maxRewriteWork / (len(field) + 1)
	matches := r.pattern.FindAllSubmatchIndex(field, most+1)
	switch {
	case matches == nil:
		return field, nil
	case len(matches) > most:
		return field, optionErrorf("has over %d matches of {rewrite}, the limit for a field of its length", most)
	}
	result, from := make([]byte, 0, len(field)+len(r.template)), 0
	for _, match := range matches {
		result = r.pattern.Expand(append(result, field[from:match[0]]...), r.template, field, match)
		if len(result) > maxRecord {
			return field, errLongRewrite
		}
		from = match[1]
	}
	return trim(append(result, field[from:]...)), nil
}
