package render

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/summaryd/summaryd/internal/printable"
)

// WriteJSON writes a reply as protobuf JSON with its defaults written out.
func WriteJSON(w io.Writer, reply proto.Message) error {
	loose, err := Message{reply}.MarshalJSON()
	if err != nil {
		return fmt.Errorf("encode the reply as JSON: %w", err)
	}
	return writeIndented(w, loose)
}

// Message lets a reply be a field for WriteFields.
type Message struct{ proto.Message }

// MarshalJSON gives protobuf JSON with its defaults written out.
func (m Message) MarshalJSON() ([]byte, error) {
	return protojson.MarshalOptions{EmitUnpopulated: true}.Marshal(m.Message)
}

// WriteUnion writes the fields of some replies as one object. Of two with one name it has the first.
func WriteUnion(w io.Writer, replies ...proto.Message) error {
	fields := map[string]json.RawMessage{}
	for _, reply := range slices.Backward(replies) {
		document, err := Message{reply}.MarshalJSON()
		if err == nil {
			err = json.Unmarshal(document, &fields)
		}
		if err != nil {
			return fmt.Errorf("encode the reply as JSON: %w", err)
		}
	}
	return WriteFields(w, fields)
}

// WriteFields writes an object as JSON.
func WriteFields[T any](w io.Writer, fields map[string]T) error {
	document, err := json.Marshal(fields)
	if err != nil {
		return fmt.Errorf("encode the results as JSON: %w", err)
	}
	return writeIndented(w, document)
}

// writeIndented gives JSON one layout, where protojson varies its white space on purpose. It also
// escapes the control characters that JSON allows as they are, which changes no value.
func writeIndented(w io.Writer, document []byte) error {
	var stable bytes.Buffer
	if err := json.Indent(&stable, document, "", "  "); err != nil {
		return fmt.Errorf("indent the reply: %w", err)
	}
	out := bufio.NewWriter(w)
	// The writer keeps its first error for Flush.
	for _, r := range stable.String() + "\n" {
		if r != '\n' && r <= 0xffff && printable.Unsafe(r) {
			fmt.Fprintf(out, `\u%04x`, r)
		} else {
			_, _ = out.WriteRune(r)
		}
	}
	return out.Flush()
}
