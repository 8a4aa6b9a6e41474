package rows

import (
	"bytes"
	"net/netip"
	"slices"
	"strings"
)

// AccessLog is the common or combined log format.
const AccessLog Format = "access-log"

var (
	accessLogColumns = []string{"client", "time", "method", "path", "target", "status", "bytes", "referrer", "agent"}

	errNotAccessLog = optionErrorf(`it is not an access-log line (CLIENT - USER [TIME] "REQUEST" STATUS BYTES); ` +
		"for another kind of file use {log-format}, {pattern} or {format}")
)

func init() { formats[AccessLog] = (*Reader).readAccessLogLayout }

func (r *Reader) readAccessLogLayout([]byte) error {
	l := &layout{
		names: accessLogColumns, least: len(accessLogColumns), most: len(accessLogColumns), ownTime: "time",
		offer: optionErrorf("an access log has %s; for more fields use {log-format}, and for another kind of file {format}",
			strings.Join(accessLogColumns, ", ")),
	}
	if err := l.bind(r.plan); err != nil {
		return err
	}
	readsClient := slices.ContainsFunc(l.columns, func(c column) bool { return l.names[c.field] == "client" })
	l.syntax = accessLogSyntax{readsClient: readsClient}
	r.layout = l
	return nil
}

// accessLogSyntax leaves escapes as the server wrote them.
type accessLogSyntax struct {
	lineSyntax
	readsClient bool
}

func (s accessLogSyntax) split(text []byte, r *record) (int, error) {
	r.reset()
	line, length := firstLine(text)
	line = trim(line)
	if len(line) == 0 {
		return length, nil
	}
	who, when, rest := cutTime(line)
	client, identity := cutAt(who, ' ')
	for more := client; bytes.HasSuffix(more, []byte{','}); {
		more, identity = cutAt(identity, ' ')
	}
	request, rest := cutQuoted(rest)
	status, rest := cutAt(bytes.TrimLeft(rest, " "), ' ')
	size, rest := cutAt(rest, ' ')
	if !isIdentity(identity) || request == nil || !isCount(status) || !isCount(size) {
		return length, errNotAccessLog
	}
	if s.readsClient {
		client = firstAddress(client)
		if !isClient(client) {
			return length, notClient(client)
		}
	}
	method, target := splitRequest(request)
	referrer, rest := cutQuoted(rest)
	agent, _ := cutQuoted(rest)
	r.fields = append(r.fields, client, when, method, targetPath(target), target, status, sizeOf(size), referrer, agent)
	return length, nil
}

// cutTime finds the brackets before the request. A user's name may have brackets too, but a quote in it is escaped.
func cutTime(line []byte) (before, when, after []byte) {
	for at := 0; ; {
		gap := bytes.IndexByte(line[at:], ']')
		if gap < 0 {
			return nil, nil, nil
		}
		at += gap + 1
		if after = bytes.TrimLeft(line[at:], " "); len(after) == 0 || after[0] != '"' {
			continue
		}
		open := at - len(timeLocal) - len("[]")
		if open < 0 || line[open] != '[' || line[at-len(" +0000]")] != ' ' {
			open = bytes.LastIndexByte(line[:at], '[')
		}
		if open < 0 {
			return nil, nil, nil
		}
		return line[:open], line[open+1 : at-1], after
	}
}

// cutQuoted returns the quoted field at the start of text, or nil. A field that is cut short runs
// to the end.
func cutQuoted(text []byte) (field, rest []byte) {
	text = bytes.TrimLeft(text, " ")
	if len(text) == 0 || text[0] != '"' {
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

// firstAddress returns the client in a list of forwarded addresses.
func firstAddress(list []byte) []byte {
	first, _ := cutAt(list, ',')
	return first
}

// isClient reports whether text is an address or a host's name, with nothing glued to it.
func isClient(text []byte) bool {
	if bytes.IndexByte(text, ':') < 0 || string(text) == "unix:" {
		return true
	}
	_, err := netip.ParseAddr(asString(text))
	return err == nil
}

func notClient(text []byte) error {
	return ambiguity{optionErrorf("its client %.60q is more than an address; give the line's layout with {log-format}", string(text))}
}

func isCount(text []byte) bool {
	for _, c := range text {
		if c < '0' || c > '9' {
			return string(text) == "-"
		}
	}
	return len(text) > 0
}

var zeroSize = []byte("0")

// sizeOf reads the dash that Apache writes for a reply with no body.
func sizeOf(size []byte) []byte {
	if string(size) == "-" {
		return zeroSize
	}
	return size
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

func requestMethod(request []byte) []byte {
	method, _ := splitRequest(request)
	return method
}

func requestTarget(request []byte) []byte {
	_, target := splitRequest(request)
	return target
}

func targetPath(target []byte) []byte {
	path, _ := cutAt(target, '?')
	return path
}
