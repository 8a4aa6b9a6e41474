package notation

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

var (
	// A label's name may hold spaces, so a plain one runs up to its operator.
	plainName  = regexp.MustCompile("^(?:[^=!~,{}\"'`]|![^=~,])+")
	plainValue = regexp.MustCompile("^[^\\s=~,{}\"'`][^\\s,{}\"'`]*")
	operator   = regexp.MustCompile(`^(?:=~|!~|!=|=)`)

	matchTypes = map[string]summaryv1.MatchType{
		"=": summaryv1.MatchType_MATCH_TYPE_EQUAL, "!=": summaryv1.MatchType_MATCH_TYPE_NOT_EQUAL,
		"=~": summaryv1.MatchType_MATCH_TYPE_REGEXP, "!~": summaryv1.MatchType_MATCH_TYPE_NOT_REGEXP,
	}
)

// Matchers reads one or more of Prometheus's label matchers, with or without their braces. A plain
// word needs no quotes.
func Matchers(text string) ([]*summaryv1.LabelMatcher, error) {
	s := &matcherScanner{rest: text}
	matchers, err := s.list()
	if err != nil {
		return nil, fmt.Errorf("at character %d: %w", 1+utf8.RuneCountInString(text[:len(text)-s.token]), err)
	}
	return matchers, nil
}

type matcherScanner struct {
	rest string
	// token is the length of the text from the token that was tried last.
	token int
}

func (s *matcherScanner) list() (matchers []*summaryv1.LabelMatcher, _ error) {
	braced := s.accept("{")
	for {
		matcher, err := s.matcher()
		if err != nil {
			return nil, err
		}
		matchers = append(matchers, matcher)
		comma := s.accept(",")
		closed := !braced || s.accept("}")
		switch s.skipSpace(); {
		case closed && s.rest == "":
			return matchers, nil
		case s.rest == "":
			return nil, errors.New("the closing } is missing")
		case braced && closed:
			return nil, errors.New("nothing may follow the closing }")
		case !comma:
			return nil, errors.New("put a comma between matchers, and quotes around a value that is no plain word")
		}
	}
}

func (s *matcherScanner) matcher() (*summaryv1.LabelMatcher, error) {
	name, err := s.text(plainName, `give a label's name, as in status="200"`)
	if err != nil {
		return nil, err
	}
	matchType, known := matchTypes[s.take(operator)]
	if !known {
		return nil, errors.New(`put =, !=, =~ or !~ after a label's name; for one of several values, write status=~"404|500"`)
	}
	value, err := s.text(plainValue, `give a value; the empty one is ""`)
	if err != nil {
		return nil, err
	}
	if matchType == summaryv1.MatchType_MATCH_TYPE_REGEXP || matchType == summaryv1.MatchType_MATCH_TYPE_NOT_REGEXP {
		if _, err := regexp.Compile(value); err != nil {
			return nil, err
		}
	}
	return &summaryv1.LabelMatcher{Name: name, Type: matchType, Value: value}, nil
}

// text reads a string in quotes, or else a plain one.
func (s *matcherScanner) text(plain *regexp.Regexp, ifMissing string) (text string, err error) {
	s.skipSpace()
	if strings.IndexAny(s.rest, "\"'`") == 0 {
		text, err = s.quoted()
	} else if text = strings.TrimSpace(s.take(plain)); text == "" {
		err = errors.New(ifMissing)
	}
	if err == nil && !utf8.ValidString(text) {
		err = errors.New("it is not valid UTF-8")
	}
	return text, err
}

// quoted takes Go's escapes, except between back quotes.
func (s *matcherScanner) quoted() (string, error) {
	quote := s.rest[0]
	var text []byte
	for rest := s.rest[1:]; rest != ""; {
		switch {
		case rest[0] == quote:
			s.rest = rest[1:]
			return string(text), nil
		case rest[0] != '\\' || quote == '`':
			text = append(text, rest[0])
			rest = rest[1:]
		default:
			char, multibyte, tail, err := strconv.UnquoteChar(rest, quote)
			if err != nil {
				s.token = len(rest)
				return "", errors.New(`there is no such escape; in quotes, write a backslash as \\`)
			}
			if multibyte {
				text = utf8.AppendRune(text, char)
			} else {
				text = append(text, byte(char))
			}
			rest = tail
		}
	}
	return "", errors.New("the quote is not closed")
}

func (s *matcherScanner) skipSpace() {
	s.rest = strings.TrimLeftFunc(s.rest, unicode.IsSpace)
	s.token = len(s.rest)
}

func (s *matcherScanner) accept(token string) (found bool) {
	s.skipSpace()
	s.rest, found = strings.CutPrefix(s.rest, token)
	return found
}

func (s *matcherScanner) take(pattern *regexp.Regexp) string {
	s.skipSpace()
	token := pattern.FindString(s.rest)
	s.rest = s.rest[len(token):]
	return token
}
