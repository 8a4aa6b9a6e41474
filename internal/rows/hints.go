package rows

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"strings"
)

// hint names the options for what a first line looks like. It goes into messages only.
type hint struct {
	line               *regexp.Regexp
	looksLike, options string
	// A plan with this format or envelope needs no such hint.
	format   Format
	envelope Envelope
}

var hints = []hint{
	{line: regexp.MustCompile(`^\{\s*"log":.*"stream":`), looksLike: "Docker's log", options: "{unwrap} docker", envelope: "docker"},
	{line: regexp.MustCompile(`^\S+ std(out|err) [FP]\b`), looksLike: "a container's log", options: "{unwrap} cri", envelope: "cri"},
	{line: bsdSyslog, looksLike: "syslog", options: "{unwrap} syslog", envelope: "syslog"},
	{line: rfc5424, looksLike: "syslog", options: "{unwrap} syslog", envelope: "syslog"},
	{line: regexp.MustCompile(`^#(Software|Version|Date|Fields):`), looksLike: "a W3C log", options: "{format} w3c", format: W3C},
	{line: regexp.MustCompile(`^\{\s*"`), looksLike: "JSON lines", options: "{format} jsonl", format: JSONLines},
	{line: regexp.MustCompile(`^\[\s*([{[]|$)`), looksLike: "a JSON array", options: "{format} json", format: JSON},
	{line: regexp.MustCompile(`^\S+:\d+ \[\S+\] \S+ \S+/\S+ [-\d/+]+ `), looksLike: "HAProxy's log", options: "{log-format} haproxy"},
	{line: regexp.MustCompile(`^\S+:\d+ \S+ \S+ \S+ \[.*\] "`), looksLike: "a log of virtual hosts", options: "{log-format} vhost_combined"},
	{line: regexp.MustCompile(`^[\w.]+=("[^"]*"|\S*) [\w.]+=`), looksLike: "key=value pairs", options: "{format} logfmt", format: Logfmt},
	{line: regexp.MustCompile(`^#[^,;\t]*$|^# `), looksLike: "text with comments", options: "{comment} '#'"},
	{line: regexp.MustCompile(`^// `), looksLike: "text with comments", options: "{comment} //"},
	{line: regexp.MustCompile("^" + fence), looksLike: "text in a Markdown fence", options: "{comment} '" + fence + "'"},
}

// fence stands above and below a block of code in Markdown.
const fence = "```"

// hintFor returns what would read an input whose first lines are text, or nil.
func (p *Plan) hintFor(text []byte, format Format) *hint {
	const longest = 32 << 10
	line, _ := firstLine(bytes.TrimSpace(text[:min(len(text), longest)]))
	for _, h := range hints {
		if !h.line.Match(trim(line)) {
			continue
		}
		if h.isFollowed(format, p.Unwrap) {
			return nil
		}
		return &h
	}
	return nil
}

// isFollowed reports whether an input is already read in a way that suits the hint.
func (h *hint) isFollowed(format Format, envelope Envelope) bool {
	switch {
	case h.envelope != "":
		return h.envelope == envelope
	// A log format or a pattern can read pairs, and the elements of an array are given as lines.
	case format == "" && h.format == Logfmt, format == JSON && h.format == JSONLines:
		return true
	default:
		return h.format == format
	}
}

// addTo adds the hint to an error that may come of a wrong format, unless that names its options. The hint may be nil.
func (h *hint) addTo(err error) error {
	if h == nil || err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if placed, ok := errors.AsType[*placedError](err); ok {
		return &placedError{placed.line, h.addTo(placed.error)}
	}
	if own, ok := errors.AsType[*optionError](err); ok && strings.Contains(own.format+" ", h.options+" ") {
		return err
	}
	return optionErrorf("%s; it looks like %s, for "+h.options, err, h.looksLike)
}
