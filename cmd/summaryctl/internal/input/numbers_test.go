package input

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
		if got, err := parseNumber(text); got != want || (err == nil) != (wantErr == nil) {
			t.Fatalf("%s: got %v, %v; want %v, %v", text, got, err, want, wantErr)
		}
	}
}

func TestWhatIsNoNumber(t *testing.T) {
	for text, want := range map[string]error{
		"": errMissingNumber, "-": errMissingNumber, "NULL": errMissingNumber, "N/A": errMissingNumber, "NaN": errMissingNumber,
		"Inf": errHugeNumber, "-1e101": errHugeNumber, "1e999": errHugeNumber,
		"1,234": errNumberComma, "0x1p4": errNotNumber, "1_000": errNotNumber, ".": errNotNumber, "12ms": errNotNumber,
	} {
		if got, err := parseNumber([]byte(text)); !errors.Is(err, want) {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestWeights(t *testing.T) {
	for text, want := range map[string]uint64{"0": 0, "3.0": 3, "1e6": 1e6, "9007199254740993": 1<<53 + 1, "9223372036854775807": 1<<63 - 1} {
		if got, err := parseWeight([]byte(text)); got != want || err != nil {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"-1", "0.5", "9223372036854775808"} {
		if got, err := parseWeight([]byte(text)); !errors.Is(err, errNotWeight) {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
}
