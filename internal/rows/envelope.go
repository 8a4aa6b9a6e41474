package rows

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Envelope is what a logging system puts around each line of a program.
type Envelope string

var envelopes = map[Envelope]func(line []byte) (piece, error){"docker": openDocker, "cri": openCRI, "syslog": openSyslog}

func envelopeNames() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(envelopes)) {
		names = append(names, string(name))
	}
	return names
}

func parseEnvelope(name string) (Envelope, error) {
	if envelopes[Envelope(name)] == nil {
		return "", fmt.Errorf("the envelopes are %s", strings.Join(envelopeNames(), ", "))
	}
	return Envelope(name), nil
}

// piece is what one envelope holds: a line, or a part of a long one.
type piece struct {
	text, time []byte
	// stream is 1 for standard error, whose pieces may come between those of standard output.
	stream  int
	partial bool
}

const streams = 2

var (
	errNotDocker = optionErrorf(`it is not a line of Docker's json-file log, with the keys "log" and "stream"; check {unwrap}`)
	errNotCRI    = optionErrorf("it is not a line of a CRI log (TIME stdout F TEXT); check {unwrap}")
	errNotSyslog = optionErrorf("it is not a syslog line (TIME HOST PROGRAM: TEXT, or as in RFC 5424); check {unwrap}")
	errRepeats   = errors.New("it stands for several rows, which the syslog server folded; turn off its RepeatedMsgReduction")
	errTwoLines  = errors.New("its envelope holds more than one line")

	// The first group of each is the time. A sender on the same machine may leave out the host.
	bsdSyslog = regexp.MustCompile(`^(?:<\d{1,3}>)?([A-Z][a-z]{2} [ \d]?\d \d\d:\d\d:\d\d(?:\.\d+)?|\d{4}-\d\d-\d\dT\S+) (?:\S+ )??\S+:(?: |$)`)
	rfc5424   = regexp.MustCompile(`^(?:<\d{1,3}>)?1 (\S+) \S+ \S+ \S+ \S+ (?:-|(?:\[(?:[^\]"]|"(?:[^"\\]|\\.)*")*\])+)(?: |$)`)
	repeats   = regexp.MustCompile(`^message repeated \d+ times: \[`)
)

// openDocker takes text with no line end for a part, as Docker cuts lines at 16 KiB.
func openDocker(line []byte) (p piece, err error) {
	if isTooDeep(line) || !gjson.ValidBytes(line) {
		return p, errNotDocker
	}
	found := false
	gjson.Parse(asString(line)).ForEach(func(key, value gjson.Result) bool {
		switch {
		case key.Str == "log" && value.Type == gjson.String:
			text, ended := strings.CutSuffix(value.Str, "\n")
			p.text = []byte(text)
			p.partial = !ended
			found = true
		case key.Str == "stream" && value.Str == "stderr":
			p.stream = 1
		case key.Str == "time":
			p.time = []byte(value.Str)
		}
		return true
	})
	switch {
	case !found:
		return piece{}, errNotDocker
	case bytes.IndexByte(p.text, '\n') >= 0:
		return piece{}, errTwoLines
	}
	return p, nil
}

func openCRI(line []byte) (p piece, err error) {
	var stream, tags []byte
	p.time, line = cutAt(line, ' ')
	stream, line = cutAt(line, ' ')
	tags, p.text = cutAt(line, ' ')
	tag, _ := cutAt(tags, ':')
	if string(stream) == "stderr" {
		p.stream = 1
	}
	p.partial = string(tag) == "P"
	if p.stream == 0 && string(stream) != "stdout" || !p.partial && string(tag) != "F" {
		return piece{}, errNotCRI
	}
	return p, nil
}

func openSyslog(line []byte) (piece, error) {
	header := bsdSyslog.FindSubmatchIndex(line)
	if header == nil {
		header = rfc5424.FindSubmatchIndex(line)
	}
	switch {
	case header == nil:
		return piece{}, errNotSyslog
	case repeats.Match(line[header[1]:]):
		return piece{}, errRepeats
	}
	return piece{text: line[header[1]:], time: line[header[2]:header[3]]}, nil
}

// enveloped reads the line inside each envelope by another syntax. A line in parts is the record of its last one.
type enveloped struct {
	envelope Envelope
	inner    syntax
}

func (e enveloped) open(line []byte) (piece, error) {
	if !hasRow(line) {
		return piece{}, errNoRow
	}
	return envelopes[e.envelope](withoutMarks(line))
}

// whole ends text where neither stream is in the middle of a line.
func (e enveloped) whole(text []byte) int {
	if !e.mayHaveParts(text) {
		return len(text)
	}
	var unended [streams]bool
	whole, at := 0, 0
	for line := range bytes.Lines(text) {
		if p, err := e.open(bytes.TrimSuffix(line, []byte{'\n'})); err == nil {
			unended[p.stream] = p.partial
		}
		at += len(line)
		if unended == [streams]bool{} {
			whole = at
		}
	}
	return whole
}

// mayHaveParts spares most blocks from being opened twice.
func (e enveloped) mayHaveParts(text []byte) bool {
	switch e.envelope {
	case "docker":
		for line := range bytes.Lines(text) {
			if !bytes.HasPrefix(line, []byte(`{"log":"`)) || !endsDockerLine(line) {
				return true
			}
		}
		return false
	case "cri":
		return bytes.Contains(text, []byte(" P"))
	default:
		return false
	}
}

// endsDockerLine reports whether a line, as Docker itself writes it, surely has a line end in its text.
func endsDockerLine(line []byte) bool {
	before, _, found := bytes.Cut(line, []byte(`","stream":"`))
	return found && bytes.HasSuffix(before, []byte(`\n`)) && !bytes.HasSuffix(before, []byte(`\\n`))
}

func (e enveloped) split(text []byte, r *record) (int, error) {
	r.reset()
	line, length := firstLine(text)
	p, err := e.open(line)
	if err != nil {
		return length, err
	}
	if earlier := r.parts[p.stream]; p.partial || len(earlier) > 0 {
		p.text = append(earlier, p.text...)
		// A program's last line may have no end.
		if p.partial && e.goesOn(text[length:], p.stream) {
			r.parts[p.stream] = p.text
			return length, errNoRow
		}
		r.parts[p.stream] = p.text[:0]
	}
	r.envelopeTime = p.time
	_, err = e.inner.split(p.text, r)
	return length, err
}

func (e enveloped) goesOn(text []byte, stream int) bool {
	for line := range bytes.Lines(text) {
		if p, err := e.open(bytes.TrimSuffix(line, []byte{'\n'})); err == nil && p.stream == stream {
			return true
		}
	}
	return false
}
