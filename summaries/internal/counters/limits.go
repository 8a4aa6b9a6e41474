package counters

import (
	"errors"
	"fmt"
	"math"
	"unicode/utf8"
)

const (
	// MaxTotal is the greatest total weight of a sketch. The sum of two totals cannot wrap.
	MaxTotal = math.MaxInt64
	// MaxItemBytes is the length of the longest item.
	MaxItemBytes = 4096
	// MaxCapacity is the greatest number of counters in a table.
	MaxCapacity = 100_000
)

// CheckItem refuses an item that is too long or is not UTF-8.
func CheckItem(item string) error {
	const notASCII = 0x8080808080808080
	if isShort(item) && (word(item)|word(item[len(item)-8:]))&notASCII == 0 {
		return nil
	}
	if len(item) > MaxItemBytes {
		return fmt.Errorf("item is %d bytes long; the limit is %d", len(item), MaxItemBytes)
	}
	if !utf8.ValidString(item) {
		return fmt.Errorf("item %.40q is not valid UTF-8", item)
	}
	return nil
}

// isShort reports whether two overlapping words cover s, so that it can be read with no loop or call.
func isShort(s string) bool { return len(s) >= 8 && len(s) <= 16 }

// word compiles to one load.
func word[T string | []byte](s T) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// OverflowError describes a weight that would take the total past MaxTotal.
func OverflowError(total, weight uint64) error {
	return fmt.Errorf("weight %d on top of %d passes the limit of %d for the total weight", weight, total, uint64(MaxTotal))
}

// CheckRange refuses a whole-number option that is not from 1 to limit.
func CheckRange(option string, value, limit int) error {
	if value < 1 || value > limit {
		return fmt.Errorf("%s is %d; it must be from 1 to %d", option, value, limit)
	}
	return nil
}

// CheckSame refuses an option that differs between two sketches.
func CheckSame[T int | float64](option string, a, b T) error {
	if a != b {
		return fmt.Errorf("%s is %v in one sketch and %v in another; only sketches with equal options merge", option, a, b)
	}
	return nil
}

// Sketch is what StartMerge needs of a sketch with options O.
type Sketch[O any] interface {
	comparable
	Options() O
	Count() uint64
}

// StartMerge checks that the inputs can be merged. It returns an empty sketch with their options,
// and their total weight.
func StartMerge[O any, S Sketch[O]](inputs []S, newSketch func(O) (S, error), checkSame func(a, b O) error) (merged S, total uint64, err error) {
	var none S
	if len(inputs) == 0 {
		return none, 0, errors.New("no sketches given; at least one is needed")
	}
	for i, input := range inputs {
		if input == none {
			return none, 0, fmt.Errorf("sketch %d of %d is nil", i+1, len(inputs))
		}
		if err := checkSame(inputs[0].Options(), input.Options()); err != nil {
			return none, 0, err
		}
		if input.Count() > MaxTotal-total {
			return none, 0, OverflowError(total, input.Count())
		}
		total += input.Count()
	}
	merged, err = newSketch(inputs[0].Options())
	return merged, total, err
}
