package input

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"
	// pzstd starts a file with a frame for readers to skip.
	pzstdMagic = "\x50\x2a\x4d\x18"
)

// Unpack returns the bytes of a file, which may be packed with gzip, zstd or bzip2.
func Unpack(file io.Reader) io.Reader {
	r := bufio.NewReader(file)
	var packed packedReader
	switch _, err := r.Peek(1); {
	case err != nil:
		return failedReader{err}
	case startsWith(r, gzipMagic):
		packed.format = "gzip"
		packed.text, packed.err = gzip.NewReader(r)
	case startsWith(r, zstdMagic) || startsWith(r, pzstdMagic):
		// With no goroutines of its own, the decoder needs no closing.
		packed.format = "zstd"
		packed.text, packed.err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	case isBzip2(r):
		packed.format, packed.text = "bzip2", bzip2.NewReader(r)
	default:
		return r
	}
	return &packed
}

// isBzip2 looks past the magic, which is plain letters, for that of a block or of the stream's end.
func isBzip2(r *bufio.Reader) bool {
	if !startsWith(r, "BZh") {
		return false
	}
	start, _ := r.Peek(len("BZh91AY&SY"))
	return bytes.HasSuffix(start, []byte("1AY&SY")) || bytes.HasSuffix(start, []byte("\x17rE8P\x90"))
}

// startsWith waits for no more bytes than it takes to tell.
func startsWith(r *bufio.Reader, magic string) bool {
	for n := 1; n <= len(magic); n++ {
		if start, _ := r.Peek(n); string(start) != magic[:n] {
			return false
		}
	}
	return true
}

// packedReader puts a decompressor's errors in plain words.
type packedReader struct {
	format string
	text   io.Reader
	err    error
}

func (r *packedReader) Read(buffer []byte) (n int, err error) {
	if r.err == nil {
		n, r.err = r.text.Read(buffer)
	}
	if r.err == nil || errors.Is(r.err, io.EOF) {
		return n, r.err
	}
	if errors.Is(r.err, zstd.ErrWindowSizeExceeded) || errors.Is(r.err, zstd.ErrDecoderSizeExceeded) {
		return n, errors.New("it was packed by zstd --long with a window over 512 MiB; pipe it in through zstd -dc --long=31")
	}
	return n, fmt.Errorf("its %s data is cut short or damaged (%w); get a whole copy", r.format, r.err)
}

// failedReader repeats an error that bufio.Reader gives only once.
type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }
