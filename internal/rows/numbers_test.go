package rows

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestNumbersMatchStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 200_000 {
		text := make([]byte, 2+random.IntN(19))
		for i := range text {
			text[i] = byte('0' + random.IntN(10))
		}
		text[random.IntN(len(text))] = ".-0"[random.IntN(3)]
		text[random.IntN(len(text))] = '.'
		want, wantErr := strconv.ParseFloat(string(text), 64)
		if got, err := Decimal(0).ParseNumber(text); got != want || (err == nil) != (wantErr == nil) {
			t.Fatalf("%s: got %v, %v; want %v, %v", text, got, err, want, wantErr)
		}
	}
}

func TestNumbersWithMarks(t *testing.T) {
	for decimal, cases := range map[Decimal]map[string]float64{
		0: {
			"1,234.5": 1234.5, "-1,234,567": -1234567, "1 234": 1234, "1'234.5": 1234.5, "12\u202f345\u202f678": 12345678, "1.234": 1.234,
			"−7.5": -7.5, "+1.5E+3": 1500, "1,234e2": 123400, ".5": 0.5, "0.12345678901234567": 0.12345678901234567,
		},
		DecimalPoint: {"1,234": 1234, "1.234": 1.234},
		DecimalComma: {"1,234": 1.234, "1.234": 1234, "-1.234.567,5": -1234567.5, "1\u00a0234,5": 1234.5, "1,5e3": 1500, "12": 12},
		doubtedPoint: {"0.234": 0.234, "1234.567": 1234.567, "1.23": 1.23},
	} {
		for text, want := range cases {
			if got, err := decimal.ParseNumber([]byte(text)); got != want || err != nil {
				t.Errorf("%q with mark %q: got %v, %v; want %v", text, decimal, got, err, want)
			}
		}
	}
}

func TestWhatIsNoNumber(t *testing.T) {
	for decimal, cases := range map[Decimal]map[error][]string{
		0: {
			ErrMissingNumber: {"", "-", "NULL", "N/A", "NaN"},
			errHugeNumber:    {"Inf", "-Infinity", "-1e101", "1e999"},
			errDoubtfulMark:  {"1,234", "-123,456"},
			errNumberComma:   {"1,5", "0,234", "1234,567", "1.234,5", "1.234.567", "1 234,567"},
			errNumberAndText: {"0x1p4", "1_000", "12ms", "$5", "(5)", "5-", "1e", "12 34", "1,234 567.5"},
			errNotNumber:     {".", "fast", "1,23,4", "1.2.3"},
		},
		DecimalComma: {errNumberPoint: {"1.5", "0.234", "1,234.5"}},
		doubtedPoint: {errDoubtfulMark: {"1.234", "-12.345", "1,234"}},
	} {
		for want, texts := range cases {
			for _, text := range texts {
				if got, err := decimal.ParseNumber([]byte(text)); !errors.Is(err, want) {
					t.Errorf("%q with mark %q: got %v, %v; want %v", text, decimal, got, err, want)
				}
			}
		}
	}
}

func TestWeights(t *testing.T) {
	for text, want := range map[string]uint64{"0": 0, "3.0": 3, "1e6": 1e6, "9,007,199,254,740,993": 1<<53 + 1, "9223372036854775807": 1<<63 - 1} {
		if got, err := Decimal(0).parseWeight([]byte(text)); got != want || err != nil {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"-1", "0.5", "9223372036854775808"} {
		if got, err := Decimal(0).parseWeight([]byte(text)); !errors.Is(err, errNotWeight) {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
}
