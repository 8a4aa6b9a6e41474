package model

import (
	"fmt"
	"math"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func decimal(t *rapid.T, digits int64, exponent int) float64 {
	value, err := strconv.ParseFloat(fmt.Sprintf("%de%d", digits, exponent), 64)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestBinsStartAtTheDecimalMultiplesOfTheirWidth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		digits, exponent := rapid.Int64Range(1, 999).Draw(t, "digits"), rapid.IntRange(-12, 6).Draw(t, "exponent")
		bin := rapid.Int64Range(-1e6, 1e6).Draw(t, "bin")
		grid, start := binGrid(decimal(t, digits, exponent)), decimal(t, bin*digits, exponent)
		at, _ := grid.BinAt(start)
		below, _ := grid.BinAt(math.Nextafter(start, math.Inf(-1)))
		if grid.BinStart(bin) != start || at != bin || below != bin-1 {
			t.Fatalf("bin %d starts at %v; %v is in bin %d, and the number below in %d", bin, grid.BinStart(bin), start, at, below)
		}
	})
}

func TestEveryNumberLiesInItsBinAtAnyWidth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		grid := binGrid(rapid.Float64Range(minBinWidth, MaxValue).Draw(t, "width"))
		value := grid.BinWidth * rapid.Float64Range(2-maxBin, maxBin-2).Draw(t, "widths")
		if bin, ok := grid.BinAt(value); !ok || !grid.holds(bin) || value < grid.BinStart(bin) || value >= grid.BinStart(bin+1) {
			t.Fatalf("%v is put in bin %d (%v), from %v to %v", value, bin, ok, grid.BinStart(bin), grid.BinStart(bin+1))
		}
	})
}
