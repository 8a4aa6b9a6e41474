package rows

import (
	"bytes"
	"math"
	"slices"
	"unicode"
)

var bothMarks = [...]Decimal{DecimalPoint, DecimalComma}

// readings has a number for each of bothMarks. It is NaN for a mark that the text rules out.
type readings [len(bothMarks)]float64

// sums has those of each field of some rows.
type sums struct {
	rows   int
	values []readings
}

func newSums(width int) sums { return sums{values: make([]readings, width)} }

func (s *sums) add(fields [][]byte) {
	s.rows++
	for i, field := range fields {
		if amount, ok := readAmount(field); ok {
			for mark, number := range amount.number {
				s.values[i][mark] += number
			}
		}
	}
}

// addsUp reports whether an amount is the sum of a field since a start, by either mark.
func (s *sums) addsUp(start sums, field int, amount claimedSum) bool {
	for mark, sum := range s.values[field] {
		// Each amount was rounded for display, and such errors grow with the root of their number.
		slack := amount.rounding[mark]*(1+math.Sqrt(float64(s.rows-start.rows))) + 1e-12*math.Abs(sum)
		if math.Abs(sum-start.values[field][mark]-amount.number[mark]) <= slack {
			return s.rows > start.rows || amount.isZero()
		}
	}
	return false
}

// claimedSum is an amount in a row that is named like totals.
type claimedSum struct {
	field            int
	number, rounding readings
}

func (c claimedSum) isZero() bool { return slices.Contains(c.number[:], 0) }

// parseAmounts returns a row's last run of amounts. A number before the label is a key, such as a rank.
func parseAmounts(fields [][]byte) (amounts []claimedSum) {
	afterText := false
	for i, field := range fields {
		amount, ok := readAmount(field)
		if !ok {
			afterText = afterText || !isMissing(trim(field))
			continue
		}
		if afterText {
			amounts, afterText = nil, false
		}
		amount.field = i
		amounts = append(amounts, amount)
	}
	return amounts
}

// readAmount reports false for a field that is no number by either mark.
func readAmount(field []byte) (amount claimedSum, isAmount bool) {
	for mark, decimal := range bothMarks {
		number, rounding, ok := parseAmount(field, decimal)
		if !ok {
			number = math.NaN()
		}
		amount.number[mark] = number
		amount.rounding[mark] = rounding
		isAmount = isAmount || ok
	}
	return amount, isAmount
}

// parseAmount reads a number as a spreadsheet shows it. The rounding is half its last decimal place, if it has one.
func parseAmount(field []byte, decimal Decimal) (number, rounding float64, ok bool) {
	field = trim(field)
	negative := len(field) > 0 && (field[0] == '(' || field[0] == '-')
	digits := bytes.TrimFunc(field, func(r rune) bool {
		return r == '(' || r == ')' || r == '%' || r == '-' || unicode.Is(unicode.Sc, r) || unicode.IsSpace(r)
	})
	if len(digits) == 0 || !isDigit(digits[len(digits)-1]) || !decimal.reads(digits) {
		return 0, 0, false
	}
	number, err := decimal.ParseNumber(digits)
	if negative || bytes.IndexByte(field[:bytes.Index(field, digits)], '-') >= 0 {
		number = -number
	}
	if _, decimals := cutAt(digits, byte(decimal)); len(decimals) > 0 {
		rounding = math.Pow10(-countDigits(decimals)) / 2
	}
	return number, rounding, err == nil
}
