package chart

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"io"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/summaryd/summaryd/internal/printable"
)

// The three families have the same widths, so text fits where it was measured to.
const svgRoot = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %g %g" role="img" aria-label="%s" ` +
	`font-family="Arial, Helvetica, 'Liberation Sans', sans-serif" stroke-linejoin="round" xml:space="preserve">`

// writeInline writes a drawing in a form that suits a web page as well as a file. What vgsvg writes
// has a prologue, a fixed size, a font that few systems have, and style attributes, which a content
// security policy blocks.
func writeInline(w io.Writer, canvas *vgsvg.Canvas, label string) error {
	var drawn, out bytes.Buffer
	if _, err := canvas.WriteTo(&drawn); err != nil {
		return err
	}
	for decoder := xml.NewDecoder(&drawn); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			_, err = out.WriteTo(w)
			return err
		} else if err != nil {
			return fmt.Errorf("rewrite the SVG: %w", err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			if token.Name.Local == "svg" {
				width, height := canvas.Size()
				fmt.Fprintf(&out, svgRoot, width, height, html.EscapeString(printable.Escape(label)))
			} else {
				writeTag(&out, token)
			}
		case xml.CharData:
			out.WriteString(html.EscapeString(strings.Trim(string(token), "\n")))
		case xml.EndElement:
			fmt.Fprintf(&out, "</%s>\n", token.Name.Local)
		}
	}
}

func writeTag(out *bytes.Buffer, tag xml.StartElement) {
	attribute := func(name, value string) { fmt.Fprintf(out, ` %s="%s"`, name, html.EscapeString(value)) }
	out.WriteString("<" + tag.Name.Local)
	for _, attr := range tag.Attr {
		if attr.Name.Local != "style" {
			attribute(attr.Name.Local, attr.Value)
			continue
		}
		for property := range strings.SplitSeq(attr.Value, ";") {
			name, value, _ := strings.Cut(property, ":")
			if !slices.Contains([]string{"", "font-family", "font-variant"}, name) && value != "normal" {
				attribute(name, value)
			}
		}
	}
	out.WriteString(">")
}
