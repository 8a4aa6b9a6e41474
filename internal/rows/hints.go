package rows

import (
	"bytes"
	"regexp"
)

// lineHints name the options for what a first line looks like. They go into messages only.
var lineHints = []struct {
	looks *regexp.Regexp
	// A plan with this format or envelope needs no such hint.
	format   Format
	envelope Envelope
	hint     error
}{
	{looks: regexp.MustCompile(`^\{\s*"log":.*"stream":`), envelope: "docker", hint: optionErrorf("it looks like Docker's log, for {unwrap} docker")},
	{looks: regexp.MustCompile(`^\S+ std(out|err) [FP]\b`), envelope: "cri", hint: optionErrorf("it looks like a container's log, for {unwrap} cri")},
	{looks: bsdSyslog, envelope: "syslog", hint: optionErrorf("it looks like syslog, for {unwrap} syslog")},
	{looks: rfc5424, envelope: "syslog", hint: optionErrorf("it looks like syslog, for {unwrap} syslog")},
	{looks: regexp.MustCompile(`^#(Software|Version|Date|Fields):`), format: W3C, hint: optionErrorf("it looks like a W3C log, for {format} w3c")},
	{looks: regexp.MustCompile(`^\{\s*"`), format: JSONLines, hint: optionErrorf("it looks like JSON lines, for {format} jsonl")},
	{looks: regexp.MustCompile(`^\[\s*(\{|$)`), format: JSON, hint: optionErrorf("it looks like a JSON array, for {format} json")},
	{looks: regexp.MustCompile(`^\S+:\d+ \[\S+\] \S+ \S+/\S+ [-\d/+]+ `), hint: optionErrorf("it looks like HAProxy's log, for {log-format} haproxy")},
	{looks: regexp.MustCompile(`^\S+:\d+ \S+ \S+ \S+ \[.*\] "`), hint: optionErrorf("it has a virtual host first, for {log-format} vhost_combined")},
	{looks: regexp.MustCompile(`^[\w.]+=("[^"]*"|\S*) [\w.]+=`), format: Logfmt, hint: optionErrorf("it looks like key=value pairs, for {format} logfmt")},
	{looks: regexp.MustCompile(`^#[^,;\t]*$|^# `), hint: optionErrorf("to skip comments, give {comment} '#'")},
	{looks: regexp.MustCompile(`^// `), hint: optionErrorf("to skip comments, give {comment} //")},
	{looks: regexp.MustCompile("^```"), hint: optionErrorf("it is in a Markdown fence, which {comment} '```' skips")},
}

// hintFor returns what would read an input whose first lines are text, or nil.
func (p *Plan) hintFor(text []byte, format Format) error {
	const longest = 32 << 10
	line, _ := firstLine(bytes.TrimSpace(text[:min(len(text), longest)]))
	for _, h := range lineHints {
		switch {
		case !h.looks.Match(trim(line)):
		case h.format == format || h.format == JSONLines && format == JSON || h.envelope != "" && h.envelope == p.Unwrap,
			format == "" && h.format == Logfmt:
			return nil
		default:
			return h.hint
		}
	}
	return nil
}

// otherFiles are known by their first bytes.
var otherFiles = []struct {
	magic string
	err   error
}{
	{"\xfd7zXZ\x00", optionErrorf("it is packed with xz; pipe it in through xz -dc, and give its {format}")},
	{"\x04\x22\x4d\x18", optionErrorf("it is packed with lz4; pipe it in through lz4 -dc, and give its {format}")},
	{"7z\xbc\xaf\x27\x1c", optionErrorf("it is a 7z archive; unpack it first")},
	{"PK\x03\x04", optionErrorf("it is a zip archive, or a workbook such as .xlsx; unpack the archive, or export the sheet as CSV")},
	{"\xd0\xcf\x11\xe0", optionErrorf("it is an Excel workbook; export the sheet as CSV")},
	{"PAR1\x15", optionErrorf("it is a Parquet file; export it as CSV or JSON lines, with DuckDB for instance")},
	{"PAR1\x00", optionErrorf("it is a Parquet file; export it as CSV or JSON lines, with DuckDB for instance")},
	{"SQLite format 3\x00", optionErrorf("it is an SQLite database; export a table with sqlite3 -csv -header")},
}

var (
	errZeroBytes = optionErrorf("it has zero bytes, so it is not UTF-8 text; " +
		"export a workbook as CSV, unpack an archive, or give {encoding}, such as utf-16le")
	errZeroByte = optionErrorf("has a zero byte (NUL), which is no text; take such bytes out with tr -d '\\000' or {rewrite}")
)

// checkIsText refuses an input by its first bytes. A stray zero byte makes only its own row bad.
func checkIsText(start []byte) error {
	for _, other := range otherFiles {
		if hasPrefix(start, other.magic) {
			return other.err
		}
	}
	start = start[:min(len(start), 512)]
	if zeros := bytes.Count(start, []byte{0}); zeros > 1 && 8*zeros > len(start) {
		return &placedError{1 + countLines(start[:bytes.IndexByte(start, 0)]), errZeroBytes}
	}
	return nil
}
