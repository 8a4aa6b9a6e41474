package rows

import (
	"bytes"
	"strings"
	"time"
)

// shape is what a log's variable can hold.
type shape struct {
	// pattern is read with the flags s and U, so it takes as little as it can.
	pattern string
	// holds is a quick test. It may refuse what the pattern takes, but not the reverse.
	holds func([]byte) bool
	// width is the length of every value, or 0.
	width int
	// isText is set if a visitor can choose the value, so that in quotes it may be anything.
	isText bool
	// startsClearly is set if a value can follow another with nothing between.
	startsClearly bool
	// part, if set, makes the value into the variable's column.
	part func([]byte) []byte
}

const (
	escapedText = `(?:[^"\\]|\\.)*`
	// nginx joins the values of several upstreams with commas, and of several groups with colons.
	listSeparator = `(?:, ?| : )`
	wordList      = `[^\s,"]+(?:` + listSeparator + `[^\s,"]+)*`
	timeLocal     = "00/aaa/0000:00:00:00 +0000"
)

var (
	// Apache writes an empty user name as "".
	textShape   = &shape{pattern: escapedText + `|""`, holds: isEscapedText, isText: true}
	quotedShape = &shape{pattern: escapedText, holds: func(text []byte) bool { return !endsInBackslash(text) }, isText: true}
	rawShape    = &shape{pattern: `.*`, holds: func([]byte) bool { return true }, isText: true}
	wordShape   = &shape{pattern: `[^\s"]*`, holds: lacks(" \t\f\r\""), isText: true}
	pathShape   = &shape{pattern: `(?:[-/*]` + escapedText + `)??`, holds: isPath, isText: true, startsClearly: true}
	// An ident that could be an address would let a log with one more field in front pass.
	identShape   = &shape{pattern: `[^\s".:]+`, holds: isWordWithout(" \t\f\r\".:")}
	clientShape  = &shape{pattern: wordList, holds: isWordWithout(" \t\f\r\","), part: firstAddress}
	listShape    = &shape{pattern: wordList + "|" + escapedText, holds: isWordWithout(" \t\f\r\","), isText: true}
	requestShape = &shape{pattern: `[A-Z]+ [^\s"]+ HTTP/[\d.]+|` + escapedText, holds: never, isText: true}

	countShape = &shape{pattern: `[-+]?\d*`, holds: isCount}
	sizeShape  = &shape{pattern: countShape.pattern, holds: isCount, part: sizeOf}
	// HAProxy writes -1 for a step that was not reached.
	timerShape     = &shape{pattern: countShape.pattern, holds: isCount, part: reachedTime}
	secondsShape   = &shape{pattern: `[-\d.]*`, holds: isDecimal}
	upstreamShape  = &shape{pattern: `[-\d.]*(?:` + listSeparator + `[-\d.]+)*`, holds: isDecimal}
	timeLocalShape = &shape{pattern: `\d\d/[A-Za-z]{3}/\d{4}:\d\d:\d\d:\d\d [-+]\d{4}`, holds: isTimeLocal, width: len(timeLocal)}
)

// newVariable knows nginx's variables. Any other is text.
func newVariable(name string) variable {
	v := variable{name: name, shape: textShape}
	switch name {
	case "remote_addr":
		v.shape = clientShape
	case "remote_ident":
		v.shape = identShape
	case "time_local":
		v.shape = timeLocalShape
	case "request":
		v.shape = requestShape
	case "request_uri", "uri", "document_uri":
		v.shape = pathShape
	case "body_bytes_sent", "bytes_sent":
		v.shape = sizeShape
	case "status", "request_length", "bytes_received", "connection", "connection_requests", "remote_port", "server_port", "pid":
		v.shape = countShape
	case "msec":
		v.shape = secondsShape
	case "request_time", "session_time", "connection_time":
		v.shape = secondsShape
		v.unit = fieldUnit{written: time.Second}
	case "upstream_response_time", "upstream_connect_time", "upstream_header_time", "upstream_queue_time", "upstream_first_byte_time", "upstream_session_time":
		v.shape = upstreamShape
		v.unit = fieldUnit{written: time.Second, wanted: time.Second}
	case "time_iso8601", "host", "server_name", "server_addr", "scheme", "request_method", "server_protocol", "request_id",
		"ssl_protocol", "ssl_cipher", "upstream_cache_status", "pipe", "gzip_ratio":
		v.shape = wordShape
	case "http_x_forwarded_for", "proxy_add_x_forwarded_for", "upstream_addr", "upstream_status",
		"upstream_response_length", "upstream_bytes_received", "upstream_bytes_sent":
		v.shape = listShape
	}
	return v
}

func never([]byte) bool { return false }

func endsInBackslash(text []byte) bool { return len(text) > 0 && text[len(text)-1] == '\\' }

func isEscapedText(text []byte) bool { return bytes.IndexByte(text, '"') < 0 && !endsInBackslash(text) }

func isPath(text []byte) bool { return len(text) > 0 && text[0] == '/' && isEscapedText(text) }

func lacks(characters string) func([]byte) bool {
	var listed [256]bool
	for _, c := range []byte(characters) {
		listed[c] = true
	}
	return func(text []byte) bool {
		for _, c := range text {
			if listed[c] {
				return false
			}
		}
		return true
	}
}

func isWordWithout(characters string) func([]byte) bool {
	lacksThem := lacks(characters)
	return func(text []byte) bool { return len(text) > 0 && lacksThem(text) }
}

func isDecimal(text []byte) bool {
	for _, c := range text {
		if !isDigit(c) && c != '.' && c != '-' {
			return false
		}
	}
	return true
}

func isTimeLocal(t []byte) bool {
	if len(t) != len(timeLocal) {
		return false
	}
	isLetter := func(c byte) bool { return (c|lowerCaseBit)-'a' < 26 }
	highest := max(t[0]-'0', t[1]-'0', t[7]-'0', t[8]-'0', t[9]-'0', t[10]-'0', t[12]-'0', t[13]-'0', t[15]-'0', t[16]-'0', t[18]-'0', t[19]-'0',
		t[22]-'0', t[23]-'0', t[24]-'0', t[25]-'0')
	return highest <= 9 && isLetter(t[3]) && isLetter(t[4]) && isLetter(t[5]) && t[2] == '/' && t[6] == '/' &&
		t[11] == ':' && t[14] == ':' && t[17] == ':' && t[20] == ' ' && (t[21] == '+' || t[21] == '-')
}

func reachedTime(timer []byte) []byte {
	if strings.HasPrefix(asString(timer), "-") {
		return nil
	}
	return timer
}
