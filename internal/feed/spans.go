package feed

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/summaryd/summaryd/internal/kinds"
)

// Spans are read in place, one at a time. Decoded whole, a request can take a hundred times its size.

// The numbers of the fields that are read, from opentelemetry/proto/trace/v1 and common/v1.
const (
	requestResourceSpans = 1

	resourceSpansResource, resourceSpansScopes = 1, 2
	resourceAttributes                         = 1
	scopeSpans                                 = 2

	spanName, spanKind, spanStart, spanEnd, spanAttributes, spanStatus = 5, 6, 7, 8, 9, 15
	statusCode                                                         = 3

	attributeKey, attributeValue                 = 1, 2
	valueString, valueBool, valueInt, valueFloat = 1, 2, 3, 4
)

const (
	spanTime = "time"
	// maxFieldBytes is over the limit of an item or a label, so a text that is cut there is still a bad one.
	maxFieldBytes = 8 << 10
)

var (
	spanFields  = []string{"service", "name", "kind", "status", "duration_ms", spanTime}
	kindNames   = []string{"unspecified", "internal", "server", "client", "producer", "consumer"}
	statusNames = []string{"unset", "ok", "error"}

	errMalformed = errors.New("it is not an OTLP request in protobuf")
)

func checkSpanFields(s *Summary) error {
	fields := "the fields of a span are " + strings.Join(spanFields, ", ") + ", attributes.KEY and resource.KEY"
	for _, column := range s.Plan.Columns() {
		if !slices.Contains(spanFields, column) && !strings.HasPrefix(column, "attributes.") && !strings.HasPrefix(column, "resource.") {
			return fmt.Errorf("there is no field %q; %s, and label-from gives a label another's", column, fields)
		}
	}
	switch kind := kinds.Of(s.Spec); {
	case kind.Has(kinds.TakesItems) && s.Plan.Item == "":
		return fmt.Errorf("it needs an item; %s", fields)
	case kind.Has(kinds.TakesValues) && !kind.Has(kinds.TakesBareRows) && s.Plan.Value == "":
		return fmt.Errorf("it needs a value; %s", fields)
	}
	return nil
}

// spanLines returns a request's spans as JSON lines that have the given fields. The caller must call stop.
func spanLines(request []byte, fields []string) (lines io.Reader, stop func()) {
	reader, writer := io.Pipe()
	w := &spanWriter{out: bufio.NewWriterSize(writer, 32<<10), fields: fields, wanted: map[string]map[string]int{"attributes": {}, "resource": {}}}
	w.shared, w.values = make([][]byte, len(fields)), make([][]byte, len(fields))
	for i, name := range fields {
		if group, key, dotted := strings.Cut(name, "."); dotted {
			w.wanted[group][key] = i
		}
	}
	go func() {
		w.each(request, requestResourceSpans, w.writeResource)
		if w.err == nil {
			w.err = w.out.Flush()
		}
		writer.CloseWithError(w.err)
	}()
	return reader, func() { reader.Close() }
}

type spanWriter struct {
	out    *bufio.Writer
	fields []string
	// wanted has the place in fields of each key of "attributes" and of "resource".
	wanted map[string]map[string]int
	// shared has the JSON of each field that the current resource gives, and values of each that the span does.
	shared, values [][]byte
	err            error
}

// field is a protobuf field, which has bytes or a number.
type field struct {
	id     protowire.Number
	bytes  []byte
	number uint64
}

// scan calls visit with each field of a message, until there is an error.
func (w *spanWriter) scan(message []byte, visit func(field)) {
	for len(message) > 0 && w.err == nil {
		id, wireType, tagSize := protowire.ConsumeTag(message)
		f, size := field{id: id}, -1
		switch rest := message[max(tagSize, 0):]; {
		case tagSize < 0:
		case wireType == protowire.BytesType:
			f.bytes, size = protowire.ConsumeBytes(rest)
		case wireType == protowire.VarintType:
			f.number, size = protowire.ConsumeVarint(rest)
		case wireType == protowire.Fixed64Type:
			f.number, size = protowire.ConsumeFixed64(rest)
		case wireType == protowire.Fixed32Type:
			_, size = protowire.ConsumeFixed32(rest)
		}
		if size < 0 {
			w.err = errMalformed
			return
		}
		visit(f)
		message = message[tagSize+size:]
	}
}

// each calls visit with the content of each field of one number.
func (w *spanWriter) each(message []byte, id protowire.Number, visit func([]byte)) {
	w.scan(message, func(f field) {
		if f.id == id {
			visit(f.bytes)
		}
	})
}

func (w *spanWriter) writeResource(message []byte) {
	clear(w.shared)
	service := map[string]int{}
	if at := slices.Index(w.fields, "service"); at >= 0 {
		service["service.name"] = at
	}
	w.each(message, resourceSpansResource, func(resource []byte) {
		w.each(resource, resourceAttributes, func(attribute []byte) {
			w.readAttribute(attribute, w.wanted["resource"], w.shared)
			w.readAttribute(attribute, service, w.shared)
		})
	})
	w.each(message, resourceSpansScopes, func(scope []byte) { w.each(scope, scopeSpans, w.writeSpan) })
}

// readAttribute puts a wanted attribute in its place. A list, a map or bytes is no value.
func (w *spanWriter) readAttribute(attribute []byte, wanted map[string]int, into [][]byte) {
	at, isWanted := 0, false
	w.each(attribute, attributeKey, func(key []byte) { at, isWanted = wanted[string(key)] })
	if !isWanted {
		return
	}
	w.each(attribute, attributeValue, func(value []byte) {
		w.scan(value, func(f field) {
			switch out := into[at][:0]; f.id {
			case valueString:
				into[at] = appendString(out, f.bytes)
			case valueBool:
				into[at] = strconv.AppendBool(out, f.number != 0)
			case valueInt:
				into[at] = strconv.AppendInt(out, int64(f.number), 10)
			case valueFloat:
				into[at] = append(strconv.AppendFloat(append(out, '"'), math.Float64frombits(f.number), 'g', -1, 64), '"')
			}
		})
	})
}

// span is the fields that every span has.
type span struct {
	name                     []byte
	kind, status, start, end uint64
}

func (w *spanWriter) writeSpan(message []byte) {
	for i, value := range w.shared {
		w.values[i] = append(w.values[i][:0], value...)
	}
	s := w.readSpan(message)
	line := append(w.out.AvailableBuffer(), '{')
	for i, name := range w.fields {
		if i > 0 {
			line = append(line, ',')
		}
		line = append(appendString(line, name), ':')
		switch {
		case len(w.values[i]) > 0:
			line = append(line, w.values[i]...)
		case name == "name":
			line = appendString(line, s.name)
		case name == "kind":
			line = appendEnum(line, kindNames, s.kind)
		case name == "status":
			line = appendEnum(line, statusNames, s.status)
		case name == "duration_ms" && s.start > 0 && s.end >= s.start:
			line = strconv.AppendFloat(line, float64(s.end-s.start)/1e6, 'f', -1, 64)
		case name == spanTime && s.start > 0:
			line = append(time.UnixMilli(int64(s.start/1e6)).UTC().AppendFormat(append(line, '"'), time.RFC3339Nano), '"')
		default:
			line = append(line, "null"...)
		}
	}
	if w.err == nil {
		_, w.err = w.out.Write(append(line, "}\n"...))
	}
}

func (w *spanWriter) readSpan(message []byte) (s span) {
	wanted := w.wanted["attributes"]
	w.scan(message, func(f field) {
		switch f.id {
		case spanName:
			s.name = f.bytes
		case spanKind:
			s.kind = f.number
		case spanStart:
			s.start = f.number
		case spanEnd:
			s.end = f.number
		case spanAttributes:
			w.readAttribute(f.bytes, wanted, w.values)
		case spanStatus:
			w.scan(f.bytes, func(f field) {
				if f.id == statusCode {
					s.status = f.number
				}
			})
		}
	})
	return s
}

func appendEnum(out []byte, names []string, number uint64) []byte {
	if number < uint64(len(names)) {
		return appendString(out, names[number])
	}
	return strconv.AppendUint(out, number, 10)
}

// appendString writes a JSON string. It leaves bytes that are not UTF-8 as they are, to be found bad.
func appendString[Text string | []byte](out []byte, text Text) []byte {
	out = append(out, '"')
	for i := range min(len(text), maxFieldBytes) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' {
			out = fmt.Appendf(out, `\u%04x`, c)
		} else {
			out = append(out, c)
		}
	}
	return append(out, '"')
}
