package access

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	minTokenLength = 16
	maxFileBytes   = 1 << 20
)

// line is a line of a file, less its comment. No error quotes its words, since any may be a token.
type line struct {
	number int
	words  []string
}

// ReadTokens reads a file whose lines are "ROLE TOKEN".
func ReadTokens(path string) (*Tokens, error) {
	lines, err := readLines(path)
	if err != nil {
		return nil, err
	}
	if len(lines) == 0 {
		return nil, fmt.Errorf("%s holds no token; write a line of ROLE TOKEN for each", path)
	}
	tokens, seenOn := &Tokens{}, map[string]int{}
	for _, l := range lines {
		role, token, err := parseGrant(l.words)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, l.number, err)
		}
		if earlier := seenOn[token]; earlier != 0 {
			return nil, fmt.Errorf("%s:%d: the token is on line %d too; keep the higher role, which includes the lower", path, l.number, earlier)
		}
		seenOn[token] = l.number
		tokens.add(token, role)
	}
	return tokens, nil
}

// ReadToken reads a file that holds one token.
func ReadToken(path string) (string, error) {
	lines, err := readLines(path)
	if err != nil {
		return "", err
	}
	if len(lines) != 1 || len(lines[0].words) != 1 {
		return "", fmt.Errorf("%s must hold one token, with no role", path)
	}
	if err := checkToken(lines[0].words[0]); err != nil {
		return "", fmt.Errorf("%s:%d: %w", path, lines[0].number, err)
	}
	return lines[0].words[0], nil
}

func parseGrant(words []string) (Role, string, error) {
	role := Role(slices.Index(roleNames, strings.ToLower(words[0])))
	if len(words) != 2 || role < Read {
		return Anyone, "", errors.New("write a role (read, write or admin), a space and a token; a comment starts with #")
	}
	return role, words[1], checkToken(words[1])
}

func checkToken(token string) error {
	if len(token) < minTokenLength || strings.ContainsFunc(token, func(r rune) bool { return r < '!' || r > '~' }) {
		return fmt.Errorf("a token is %d or more printable ASCII characters; make one with: openssl rand -hex 32", minTokenLength)
	}
	return nil
}

// readLines leaves out the lines that have no words. It takes any line ends and any byte order mark.
func readLines(path string) (lines []line, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileBytes>>20)
	}
	for i, text := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), "\n") {
		words := strings.Fields(text)
		if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
			words = words[:comment]
		}
		if len(words) > 0 {
			lines = append(lines, line{i + 1, words})
		}
	}
	return lines, nil
}
