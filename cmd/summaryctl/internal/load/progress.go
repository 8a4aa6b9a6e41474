package load

import (
	"io"
	"os"
)

// Progress is how far a load has read.
type Progress struct {
	Rows uint64
	// Bytes and TotalBytes count the files as they lie on disk, packed or not. TotalBytes is 0 if
	// one of them is a pipe.
	Bytes, TotalBytes int64
}

// meter measures progress by the position in the open file, so reading pays nothing for it.
type meter struct {
	Progress
	// finished counts the bytes of the files before the current one.
	finished int64
	unsized  bool
}

// expect adds a file that will be read. Nil is one of which nothing is known.
func (m *meter) expect(info os.FileInfo) {
	m.unsized = m.unsized || info == nil || !info.Mode().IsRegular()
	if m.unsized {
		m.TotalBytes = 0
	} else {
		m.TotalBytes += info.Size()
	}
}

// advance counts rows that were read from a file.
func (m *meter) advance(file io.Reader, rows int) Progress {
	m.Rows += uint64(rows)
	if seeker, ok := file.(io.Seeker); ok && !m.unsized {
		if position, err := seeker.Seek(0, io.SeekCurrent); err == nil {
			// A file may grow while it is read.
			m.Bytes = min(m.finished+position, m.TotalBytes)
		}
	}
	return m.Progress
}

// finishFile counts all of a file, even one that had no new rows.
func (m *meter) finishFile(file io.Reader) { m.finished = m.advance(file, 0).Bytes }
