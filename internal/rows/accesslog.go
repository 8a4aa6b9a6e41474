package rows

import (
	"bytes"
	"strings"
)

// AccessLog is the common or combined log format.
const AccessLog Format = "access-log"

var (
	accessLogColumns = []string{"client", "time", "method", "path", "target", "status", "bytes", "referrer", "agent"}

	errNotAccessLog = optionErrorf(`it is not an access-log line (CLIENT - USER [TIME] "REQUEST" STATUS BYTES); ` +
		"for another kind of file use {format}")
)

func init() {
	formats[AccessLog] = func(r *Reader, _ []byte) error {
		r.layout = &layout{
			syntax: accessLogSyntax{}, names: accessLogColumns, least: len(accessLogColumns), most: len(accessLogColumns),
			offer: optionErrorf("an access log has %s; for another kind of file use {format}", strings.Join(accessLogColumns, ", ")),
		}
		return r.readError(r.layout.bind(r.plan.wants(defaults{time: "time"})))
	}
}

// accessLogSyntax leaves escapes as the server wrote them.
type accessLogSyntax struct{ lineSyntax }

func (accessLogSyntax) split(text []byte, r *record) (int, error) {
	r.reset()
	line, length := firstLine(text)
	if line = trim(line); len(line) == 0 {
		return length, nil
	}
	who, rest := cutAt(line, '[')
	client, identity := cutAt(who, ' ')
	when, rest := cutAt(rest, ']')
	request, rest := cutQuoted(rest)
	status, rest := cutAt(bytes.TrimLeft(rest, " "), ' ')
	size, rest := cutAt(rest, ' ')
	if !isIdentity(identity) || request == nil || !isCount(status) || !isCount(size) {
		return length, errNotAccessLog
	}
	method, target := splitRequest(request)
	path, _ := cutAt(target, '?')
	referrer, rest := cutQuoted(rest)
	agent, _ := cutQuoted(rest)
	r.fields = append(r.fields, client, when, method, path, target, status, size, referrer, agent)
	return length, nil
}

func cutAt(text []byte, separator byte) (before, after []byte) {
	if at := bytes.IndexByte(text, separator); at >= 0 {
		return text[:at], text[at+1:]
	}
	return text, nil
}

// cutQuoted returns the quoted field at the start of text, or nil. A field that is cut short runs
// to the end.
func cutQuoted(text []byte) (field, rest []byte) {
	if text = bytes.TrimLeft(text, " "); len(text) == 0 || text[0] != '"' {
		return nil, nil
	}
	for at := 1; ; at++ {
		gap := bytes.IndexByte(text[at:], '"')
		if gap < 0 {
			return text[1:], nil
		}
		at += gap
		if backslashes := at - len(bytes.TrimRight(text[:at], `\`)); backslashes%2 == 0 {
			return text[1:at], text[at+1:]
		}
	}
}

// isIdentity reports whether text is the ident and user fields. It is not in a log that puts a
// virtual host first, where the host would pass for the client. A user's name may have spaces.
func isIdentity(text []byte) bool {
	return bytes.HasPrefix(text, []byte("- ")) || bytes.Count(text, []byte{' '}) == 2
}

func isCount(text []byte) bool {
	for _, c := range text {
		if c < '0' || c > '9' {
			return string(text) == "-"
		}
	}
	return len(text) > 0
}

// splitRequest returns nothing for a request that is not HTTP, which servers log as "-" or as
// escaped bytes.
func splitRequest(request []byte) (method, target []byte) {
	method, target = cutAt(request, ' ')
	for _, c := range method {
		if (c < 'A' || c > 'Z') && c != '-' && c != '_' {
			return nil, nil
		}
	}
	if len(target) == 0 {
		return nil, nil
	}
	if last := bytes.LastIndexByte(target, ' '); last >= 0 && bytes.HasPrefix(target[last+1:], []byte("HTTP/")) {
		target = target[:last]
	}
	return method, target
}
