package rows

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strconv"
	"unicode"
)

const (
	// MaxNumber bounds the size of a number.
	MaxNumber = 1e100
	maxBin    = 1e15

	lowerCaseBit = 'a' - 'A'
)

// Decimal says which mark starts the decimals of a number. The other may part its thousands.
type Decimal byte

// The zero Decimal is a point, but refuses 1,234.
const (
	DecimalPoint Decimal = '.'
	DecimalComma Decimal = ','

	// doubtedPoint refuses 1.234 too.
	doubtedPoint Decimal = '?'
)

var (
	errNotNumber     = errors.New("is not a number")
	errNumberComma   = ambiguity{optionErrorf("is not a number; for decimal commas use {decimal-comma}")}
	errNumberPoint   = optionErrorf("is not a number with {decimal-comma}, under which a point only separates thousands")
	errDoubtfulMark  = ambiguity{optionErrorf("has a mark that may start decimals or separate thousands; give {decimal-point} or {decimal-comma}")}
	errNumberAndText = optionErrorf("is not a number; write it in the digits 0-9, with any sign in front and no unit or other text, which {rewrite} can take off")
	errHugeNumber    = errors.New("is out of range; a number must be finite, up to 1e100 in size")
	errNoBin         = errors.New("has no bin; it must be within 1e15 bin widths of 0")
	errNotWeight     = errors.New("is not a weight; it must be a whole number from 0, under 2^63")

	missingWords = [][]byte{{}, []byte("-"), []byte("null"), []byte("n/a"), []byte("nan"), []byte("na"), []byte("#n/a"), []byte("none"), []byte(`\N`)}
	// spaceMarks part thousands whichever the decimal mark is.
	spaceMarks = []string{" ", "'", "\u00a0", "\u202f", "\u2009", "’"}
)

func (d Decimal) marks() (decimals, thousands byte) {
	if d == DecimalComma {
		return ',', '.'
	}
	return '.', ','
}

// ParseNumber reads a trimmed field. The error for one that stands for no number is ErrMissingNumber.
func (d Decimal) ParseNumber(text []byte) (float64, error) {
	var buffer [32]byte
	plain, ok := d.appendPlain(buffer[:0], text)
	switch {
	case !ok && isMissing(text):
		return 0, ErrMissingNumber
	case !ok:
		return 0, d.explain(text)
	case d == doubtedPoint && isDoubtful(text, '.'), d != DecimalPoint && d != DecimalComma && isDoubtful(text, ','):
		return 0, errDoubtfulMark
	}
	// The only error left is a size that comes back as infinity.
	number, _ := strconv.ParseFloat(string(plain), 64)
	if math.Abs(number) > MaxNumber {
		return 0, errHugeNumber
	}
	return number, nil
}

// parseSimpleNumber reads up to 15 digits with at most one point. Both they and the power of ten
// are exact in a float64, so one division rounds as strconv does, in a third of its time.
func parseSimpleNumber(text []byte) (float64, bool) {
	if len(text) == 0 || len(text) > 15 {
		return 0, false
	}
	digits, point := uint64(0), -1
	for i, c := range text {
		switch {
		case isDigit(c):
			digits = 10*digits + uint64(c-'0')
		case c == '.' && point < 0 && i > 0:
			point = i
		default:
			return 0, false
		}
	}
	if point < 0 {
		return float64(digits), true
	}
	return float64(digits) / math.Pow10(len(text)-1-point), true
}

func isMissing(text []byte) bool {
	return slices.ContainsFunc(missingWords, func(word []byte) bool { return len(text) == len(word) && bytes.EqualFold(text, word) })
}

// isDoubtful reports whether text is a number whichever the mark stands for, as 1,234 is.
func isDoubtful(text []byte, mark byte) bool {
	if at := len(text) - len(",234"); at < 1 || text[at] != mark {
		return false
	}
	_, digits := cutSign(text)
	whole, rest := cutAt(digits, mark)
	return isLeadingGroup(whole) && len(rest) == 3 && allDigits(rest)
}

func isLeadingGroup(digits []byte) bool {
	return len(digits) >= 1 && len(digits) <= 3 && digits[0] != '0' && allDigits(digits)
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func countDigits(text []byte) (n int) {
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

func allDigits(text []byte) bool { return countDigits(text) == len(text) }

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	rest, negative = bytes.CutPrefix(text, []byte("−"))
	return negative, rest
}

// appendPlain rewrites a number for strconv, with a point and no thousands marks. It reports false
// for all else, such as 0x1p4 and 1_000, which strconv would take.
func (d Decimal) appendPlain(plain, text []byte) ([]byte, bool) {
	negative, text := cutSign(text)
	if negative {
		plain = append(plain, '-')
	}
	digits := countDigits(text)
	plain = append(plain, text[:digits]...)
	grouped := isLeadingGroup(text[:digits])
	text = text[digits:]
	if grouped && len(text) >= len(",234") {
		mark := d.thousandsMark(text)
		for n := len(mark); n > 0 && bytes.HasPrefix(text, mark) && countDigits(text[n:]) == 3; text = text[n+3:] {
			plain = append(plain, text[n:n+3]...)
		}
	}
	if point, _ := d.marks(); len(text) > 0 && text[0] == point {
		decimals := countDigits(text[1:])
		plain = append(append(plain, '.'), text[1:1+decimals]...)
		text, digits = text[1+decimals:], digits+decimals
	}
	if len(text) > 0 && text[0]|lowerCaseBit == 'e' {
		negative, exponent := cutSign(text[1:])
		plain = append(plain, 'e')
		if negative {
			plain = append(plain, '-')
		}
		return append(plain, exponent...), digits > 0 && len(exponent) > 0 && allDigits(exponent)
	}
	return plain, digits > 0 && len(text) == 0
}

// thousandsMark returns the one at the start of text, if any.
func (d Decimal) thousandsMark(text []byte) []byte {
	if _, thousands := d.marks(); len(text) > 0 && text[0] == thousands {
		return text[:1]
	}
	for _, mark := range spaceMarks {
		if len(text) >= len(mark) && string(text[:len(mark)]) == mark {
			return text[:len(mark)]
		}
	}
	return nil
}

func (d Decimal) reads(text []byte) bool {
	var buffer [32]byte
	_, ok := d.appendPlain(buffer[:0], text)
	return ok
}

// explain says why text is no number.
func (d Decimal) explain(text []byte) error {
	_, unsigned := cutSign(text)
	switch {
	case DecimalComma.reads(text):
		return errNumberComma
	case d == DecimalComma && DecimalPoint.reads(text):
		return errNumberPoint
	case bytes.EqualFold(unsigned, []byte("inf")) || bytes.EqualFold(unsigned, []byte("infinity")):
		return errHugeNumber
	case bytes.ContainsFunc(text, unicode.IsDigit) && len(bytes.Trim(unsigned, "0123456789.,")) > 0:
		return errNumberAndText
	default:
		return errNotNumber
	}
}

// parseWeight also takes 3.0 and 1e6, as long as a float64 holds every whole number that large.
func (d Decimal) parseWeight(text []byte) (uint64, error) {
	number, err := d.ParseNumber(text)
	switch {
	case err != nil:
		return 0, err
	case number < 0 || number != math.Trunc(number):
		return 0, errNotWeight
	case number < 1<<53:
		return uint64(number), nil
	}
	plain, _ := d.appendPlain(nil, text)
	weight, err := strconv.ParseUint(string(plain), 10, 63)
	if err != nil {
		return 0, errNotWeight
	}
	return weight, nil
}

func checkBin(number, width float64) error {
	if math.Abs(math.Floor(number/width)) >= maxBin {
		return errNoBin
	}
	return nil
}
