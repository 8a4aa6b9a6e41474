// Package codec reads and writes the fields of the top-n sketches' binary formats. Every value has
// one spelling, so equal sketches have equal bytes.
package codec

import (
	"encoding/binary"
	"fmt"
	"math"
)

const version = 1

// AppendHeader starts an encoding with the format's version and a letter for the kind of sketch.
func AppendHeader(b []byte, kind byte) []byte {
	return append(b, version, kind)
}

// AppendUints appends each value as a varint.
func AppendUints[T int | uint64](b []byte, values ...T) []byte {
	for _, v := range values {
		b = binary.AppendUvarint(b, uint64(v))
	}
	return b
}

// AppendFloat appends eight bytes, little-endian.
func AppendFloat(b []byte, v float64) []byte {
	return binary.LittleEndian.AppendUint64(b, math.Float64bits(v))
}

// Reader takes fields off an encoding. It keeps the first error, and from then on reads zeros.
type Reader struct {
	data []byte
	at   int
	err  error
}

// NewReader checks the header and returns a reader of what follows it.
func NewReader(data []byte, kind byte) *Reader {
	r := &Reader{data: data}
	switch header := r.Bytes("header", 2); {
	case r.err != nil:
	case header[0] != version:
		r.Failf("format version is %d, but this build reads only version %d", header[0], version)
	case header[1] != kind:
		r.Failf("kind is %q, not %q: the bytes are of another kind of sketch", header[1], kind)
	}
	return r
}

// Replace overwrites a sketch with a zero one that decode has filled. After an error it is unchanged.
func Replace[S any](sketch *S, name string, data []byte, decode func(*S, []byte) error) error {
	var decoded S
	if err := decode(&decoded, data); err != nil {
		return fmt.Errorf("decode %s sketch: %w", name, err)
	}
	*sketch = decoded
	return nil
}

// Failf records an error at the current place, unless there is one already.
func (r *Reader) Failf(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("at byte %d: %w", r.at, fmt.Errorf(format, args...))
	}
}

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Finish returns the first error, counting unread bytes as one.
func (r *Reader) Finish() error {
	if r.left() > 0 {
		r.Failf("%d trailing bytes", r.left())
	}
	return r.err
}

// Uint reads a varint that may be at most limit.
func (r *Reader) Uint(name string, limit uint64) uint64 {
	if r.err != nil {
		return 0
	}
	// Most numbers take one byte.
	if r.at < len(r.data) {
		if v := uint64(r.data[r.at]); v < 0x80 && v <= limit {
			r.at++
			return v
		}
	}
	v, n := binary.Uvarint(r.data[r.at:])
	switch {
	case n == 0:
		r.Failf("%s is cut short", name)
	case n < 0, n > 1 && r.data[r.at+n-1] == 0:
		r.Failf("%s is not a well-formed number", name)
	case v > limit:
		r.Failf("%s is %d, but can be at most %d", name, v, limit)
	default:
		r.at += n
		return v
	}
	return 0
}

// Int reads a varint that fits an int on every platform.
func (r *Reader) Int(name string) int {
	return int(r.Uint(name, math.MaxInt32))
}

// Len reads the length of a list. It is never more than limit or the bytes that are left, so it is
// safe to allocate by.
func (r *Reader) Len(name string, limit int) int {
	n := int(r.Uint(name, uint64(limit)))
	if n > r.left() {
		r.Failf("%s is %d, but only %d bytes are left", name, n, r.left())
		return 0
	}
	return n
}

// Float reads what AppendFloat wrote.
func (r *Reader) Float(name string) float64 {
	b := r.Bytes(name, 8)
	if r.err != nil {
		return 0
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(b))
}

// Bytes reads n bytes. The result aliases the encoding.
func (r *Reader) Bytes(name string, n int) []byte {
	if n > r.left() {
		r.Failf("%s is cut short", name)
	}
	if r.err != nil {
		return nil
	}
	r.at += n
	return r.data[r.at-n : r.at]
}

func (r *Reader) left() int { return len(r.data) - r.at }
