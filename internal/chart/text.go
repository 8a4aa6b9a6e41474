package chart

import (
	"fmt"
	"image/color"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"codeberg.org/go-fonts/liberation/liberationsansbold"
	"codeberg.org/go-fonts/liberation/liberationsansregular"
	xfont "golang.org/x/image/font"
	"golang.org/x/image/font/opentype"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"

	"github.com/summaryd/summaryd/internal/printable"
)

var (
	regular = loadFace(liberationsansregular.TTF, xfont.WeightNormal)
	bold    = loadFace(liberationsansbold.TTF, xfont.WeightBold)

	titleType   = textStyle{font: bold, size: 16, colour: ink}
	headingType = textStyle{font: bold, size: 12, colour: ink}
	labelType   = textStyle{font: regular, size: 11.5, colour: ink}
	noteType    = textStyle{font: regular, size: 11, colour: muted}
)

func loadFace(ttf []byte, weight xfont.Weight) func() font.Face {
	return sync.OnceValue(func() font.Face {
		parsed, err := opentype.Parse(ttf)
		if err != nil {
			panic(fmt.Errorf("parse a built-in font: %w", err))
		}
		return font.Face{Font: font.Font{Weight: weight}, Face: parsed}
	})
}

type textStyle struct {
	font   func() font.Face
	size   vg.Length
	colour color.Color
	// anchor is the share of the text that lies left of its point.
	anchor vg.Length
}

func (s textStyle) centred() textStyle { s.anchor = 0.5; return s }
func (s textStyle) right() textStyle   { s.anchor = 1; return s }

func (s textStyle) face() font.Face {
	face := s.font()
	face.Font.Size = s.size
	return face
}

// width allows a letter that the font lacks the room of an emoji, the widest that a viewer is
// likely to put there.
func (s textStyle) width(text string) (width vg.Length) {
	known := strings.Map(func(r rune) rune {
		if hasGlyph(r) {
			return r
		}
		width += 1.2 * s.size
		return -1
	}, text)
	face := s.face()
	return width + face.Width(known)
}

// hasGlyph leaves out Hebrew, which the rasterizer would set from left to right.
func hasGlyph(r rune) bool {
	if r <= unicode.MaxASCII {
		return true
	}
	index, err := regular().Face.GlyphIndex(nil, r)
	return err == nil && index != 0 && !unicode.Is(unicode.Hebrew, r)
}

// typesetter prepares text for one format.
type typesetter struct {
	raster    bool
	pageWidth vg.Length
}

// inner is the width between the margins.
func (t typesetter) inner() vg.Length { return t.pageWidth - 2*margin }

// maxLines is the most that one note is wrapped to.
const maxLines = 3

// wrap breaks notes into lines that fit between the margins.
func (t typesetter) wrap(notes ...string) (lines []string) {
	for _, note := range notes {
		words := strings.Split(note, " ")
		for left := maxLines; len(words) > 0; left-- {
			n := 1
			for n < len(words) && (left == 1 || noteType.width(t.escape(strings.Join(words[:n+1], " "))) <= t.inner()) {
				n++
			}
			lines, words = append(lines, t.fit(noteType, strings.Join(words[:n], " "), t.inner())), words[n:]
		}
	}
	return lines
}

// maxLetters is more than fit across the page.
const maxLetters = 300

// fit makes any text safe to write, and no wider than room. It cuts the middle, since items such as
// URLs often differ only at their ends.
func (t typesetter) fit(style textStyle, text string, room vg.Length) string {
	letters := strings.Split(text, "")
	for keep := min(len(letters), maxLetters); ; keep -= 1 + keep/50 {
		if keep < len(letters) {
			text = strings.Join(letters[:keep-keep/3], "") + "…" + strings.Join(letters[len(letters)-keep/3:], "")
		}
		if safe := t.escape(text); keep == 0 || style.width(safe) <= room {
			return safe
		}
	}
}

func (t typesetter) escape(text string) string {
	var safe strings.Builder
	for _, r := range printable.Escape(text) {
		if t.raster && !hasGlyph(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
