package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// WriteJSON writes a reply as protobuf JSON with its defaults written out.
func WriteJSON(w io.Writer, reply proto.Message) error {
	loose, err := protojson.MarshalOptions{EmitUnpopulated: true}.Marshal(reply)
	if err != nil {
		return fmt.Errorf("encode the reply as JSON: %w", err)
	}
	// protojson varies its white space from build to build, on purpose.
	var stable bytes.Buffer
	if err := json.Indent(&stable, loose, "", "  "); err != nil {
		return fmt.Errorf("indent the reply: %w", err)
	}
	stable.WriteByte('\n')
	_, err = stable.WriteTo(w)
	return err
}
