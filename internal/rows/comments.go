package rows

import (
	"bytes"
	"errors"
	"strings"
)

// commented passes over the lines that start with a mark.
type commented struct {
	syntax
	mark string
}

func (c commented) split(text []byte, r *record) (int, error) {
	if isComment(text, c.mark) {
		r.reset()
		_, length := firstLine(text)
		return length, errNoRow
	}
	return c.syntax.split(text, r)
}

// isComment reports whether the first line of text starts with the mark, which may be indented.
func isComment(text []byte, mark string) bool {
	const deepestIndent = 200
	if mark == "" {
		return false
	}
	start := text[:min(len(text), deepestIndent+len(mark))]
	return hasPrefix(bytes.TrimLeft(bytes.TrimPrefix(start, byteOrderMark), " "), mark)
}

func parseComment(mark string) (string, error) {
	if strings.TrimSpace(mark) != mark || strings.ContainsAny(mark, "\r\n") {
		return "", errors.New("give the text that a comment starts with, such as '#', with no space around it")
	}
	return mark, nil
}
