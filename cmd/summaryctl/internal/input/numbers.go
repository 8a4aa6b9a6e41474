package input

import (
	"bytes"
	"errors"
	"math"
	"strconv"
)

const (
	maxNumber = 1e100
	maxBin    = 1e15
)

var (
	errNotNumber   = errors.New("is not a number")
	errNumberComma = errors.New("is not a number; write it with a decimal point and no thousands marks")
	errHugeNumber  = errors.New("is out of range; a number must be finite, up to 1e100 in size")
	errNoBin       = errors.New("has no bin; it must be within 1e15 bin widths of 0")
	errNotWeight   = errors.New("is not a weight; it must be a whole number from 0, under 2^63")

	missingWords = [][]byte{{}, []byte("-"), []byte("null"), []byte("n/a"), []byte("nan")}
)

func parseNumber(text []byte) (float64, error) {
	if number, ok := parseShortDecimal(text); ok {
		return number, nil
	}
	for _, word := range missingWords {
		if len(text) == len(word) && bytes.EqualFold(text, word) {
			return 0, errMissingNumber
		}
	}
	switch number, err := strconv.ParseFloat(string(text), 64); {
	case err != nil && bytes.ContainsAny(text, ",' ") && bytes.ContainsAny(text, "0123456789"):
		return 0, errNumberComma
	// ParseFloat also reads Go's own forms, such as 0x1p4 and 1_000.
	case errors.Is(err, strconv.ErrSyntax) || bytes.ContainsAny(text, "xX_"):
		return 0, errNotNumber
	case math.Abs(number) > maxNumber:
		return 0, errHugeNumber
	default:
		return number, nil
	}
}

// parseShortDecimal reads up to 15 digits with a point. Their integer and its power of ten are then
// exact, so the quotient is rounded correctly.
func parseShortDecimal(text []byte) (float64, bool) {
	const maxDigits = 15
	sign := 1.0
	if len(text) > 0 && text[0] == '-' {
		sign, text = -1, text[1:]
	}
	var integer int64
	digits, decimals := len(text), 0
	for i, c := range text {
		switch {
		case c >= '0' && c <= '9':
			integer = integer*10 + int64(c-'0')
		case c == '.' && digits == len(text):
			digits, decimals = digits-1, len(text)-i-1
		default:
			return 0, false
		}
	}
	return sign * float64(integer) / math.Pow10(decimals), digits > 0 && digits <= maxDigits
}

// parseWeight also takes 3.0 and 1e6, as long as a float64 holds every whole number that large.
func parseWeight(text []byte) (uint64, error) {
	number, err := parseNumber(text)
	switch {
	case err != nil:
		return 0, err
	case number < 0 || number != math.Trunc(number):
		return 0, errNotWeight
	case number < 1<<53:
		return uint64(number), nil
	}
	weight, err := strconv.ParseUint(string(text), 10, 63)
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
