package rows

import (
	"bytes"
	"errors"
)

// otherFiles are known by their first bytes.
var otherFiles = []struct {
	magic string
	err   error
}{
	{"\xfd7zXZ\x00", optionErrorf("it is packed with xz; pipe it in through xz -dc, and give its {format}")},
	{"\x04\x22\x4d\x18", optionErrorf("it is packed with lz4; pipe it in through lz4 -dc, and give its {format}")},
	{"7z\xbc\xaf\x27\x1c", optionErrorf("it is a 7z archive; unpack it first")},
	{"PK\x03\x04", optionErrorf("it is a zip archive, or a workbook such as .xlsx; unpack the archive, or export the sheet as CSV")},
	{"\xd0\xcf\x11\xe0", optionErrorf("it is an Excel workbook; export the sheet as CSV")},
	{"PAR1\x15", errParquet},
	{"PAR1\x00", errParquet},
	{"SQLite format 3\x00", optionErrorf("it is an SQLite database; export a table with sqlite3 -csv -header")},
}

var (
	errParquet   = errors.New("it is a Parquet file; export it as CSV or JSON lines, with DuckDB for instance")
	errZeroBytes = optionErrorf("it has zero bytes, so it is not UTF-8 text; " +
		"export a workbook as CSV, unpack an archive, or give {encoding}, such as utf-16le")
	errZeroByte = optionErrorf("has a zero byte (NUL), which is no text; take such bytes out with tr -d '\\000' or {rewrite}")
)

// checkIsText refuses an input by its first bytes. A stray zero byte makes only its own row bad.
func checkIsText(start []byte) error {
	for _, other := range otherFiles {
		if hasPrefix(start, other.magic) {
			return other.err
		}
	}
	start = start[:min(len(start), 512)]
	if zeros := bytes.Count(start, []byte{0}); zeros > 1 && 8*zeros > len(start) {
		return &placedError{1 + countLines(start[:bytes.IndexByte(start, 0)]), errZeroBytes}
	}
	return nil
}
