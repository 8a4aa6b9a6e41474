package blocks

import (
	"encoding/binary"
	"math"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
)

// A page's data is its values, in 8 bytes each, little endian.

func appendPage(data []byte, page *storev1.Page) []byte {
	for _, value := range page.GetValues() {
		data = binary.LittleEndian.AppendUint64(data, math.Float64bits(value))
	}
	return data
}

func decodePage(data []byte) *storev1.Page {
	page := &storev1.Page{Values: make([]float64, len(data)/8)}
	for i := range page.Values {
		page.Values[i] = math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:]))
	}
	return page
}
