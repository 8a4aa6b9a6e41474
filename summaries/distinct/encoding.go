package distinct

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/axiomhq/hyperloglog"

	"github.com/summaryd/summaryd/summaries/internal/codec"
)

// After the header come the rows and the number of hashes, then the hashes in ascending order,
// little-endian. A sketch that has rows and no hashes goes on with the library's own encoding.
const kind = 'd'

// denseHeader starts the library's encoding: version 2, precision 14, no bias, dense, 2^14 registers.
var denseHeader = []byte{2, 14, 0, 0, 0, 0, 0x40, 0}

// MarshalBinary returns the sketch's bytes.
func (s *Sketch) MarshalBinary() ([]byte, error) { return s.AppendBinary(nil) }

// AppendBinary appends the bytes of MarshalBinary to b.
func (s *Sketch) AppendBinary(b []byte) ([]byte, error) {
	b = codec.AppendUints(codec.AppendHeader(b, kind), s.rows, uint64(len(s.hashes)))
	if s.registers != nil {
		return s.registers.AppendBinary(b)
	}
	for _, hash := range s.hashes {
		b = binary.LittleEndian.AppendUint64(b, hash)
	}
	return b, nil
}

// UnmarshalBinary replaces the sketch. An error changes nothing.
func (s *Sketch) UnmarshalBinary(data []byte) error {
	r := codec.NewReader(data, kind)
	decoded := Sketch{rows: r.Uint("count", maxRows)}
	if n := r.Len("number of hashes", int(min(decoded.rows, maxHashes))); n > 0 {
		decoded.hashes = readHashes(r, n)
	} else if decoded.rows > 0 {
		decoded.registers = readRegisters(r, decoded.rows)
	}
	if err := r.Finish(); err != nil {
		return fmt.Errorf("decode distinct sketch: %w", err)
	}
	*s = decoded
	return nil
}

func readHashes(r *codec.Reader, n int) []uint64 {
	encoded := r.Bytes("list of hashes", 8*n)
	hashes := make([]uint64, len(encoded)/8)
	for i := range hashes {
		hashes[i] = binary.LittleEndian.Uint64(encoded[8*i:])
		if i > 0 && hashes[i] <= hashes[i-1] {
			r.Failf("the hashes are out of order")
		}
	}
	return hashes
}

func readRegisters(r *codec.Reader, rows uint64) *hyperloglog.Sketch {
	encoded := r.Bytes("list of registers", len(denseHeader)+registerCount)
	values, dense := bytes.CutPrefix(encoded, denseHeader)
	used := uint64(len(values) - bytes.Count(values, []byte{0}))
	registers := new(hyperloglog.Sketch)
	if !dense {
		r.Failf("the registers are not in the dense form of precision 14")
	} else if rows <= maxHashes || used == 0 || used > rows {
		r.Failf("%d rows cannot lead to %d registers in use", rows, used)
	} else if err := registers.UnmarshalBinary(encoded); err != nil {
		r.Failf("%w", err)
	}
	return registers
}
