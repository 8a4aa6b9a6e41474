package state

import (
	"bytes"
	"errors"
	"io"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/records"
)

var imageFormat = records.Format{Magic: "SUMMARYB", Version: 2, Name: "backup", Command: "backup"}

// imageWriter writes the entries of tables as a stream of records.
type imageWriter struct{ *records.Writer }

func newImageWriter(out io.Writer, nowMs int64) (imageWriter, error) {
	w, err := imageFormat.NewWriter(out)
	if err != nil {
		return imageWriter{}, err
	}
	return imageWriter{w}, w.Write(&storev1.BackupHeader{NowUnixMs: nowMs})
}

func (w imageWriter) Put(table string, key, value []byte) error {
	return w.Write(&storev1.Entry{Table: table, Key: key, Value: value})
}

func (w imageWriter) finish() error {
	if err := w.Write(&storev1.Entry{}); err != nil {
		return err
	}
	return w.Finish()
}

// ReadImage calls take with each entry of an image, and returns the image's time. The entries are
// known to be whole only once it has returned nil.
func ReadImage(in io.Reader, take func(*storev1.Entry) error) (nowMs int64, err error) {
	r, err := imageFormat.NewReader(in)
	if err != nil {
		return 0, err
	}
	var header storev1.BackupHeader
	if err := r.Next(&header, records.Small); err != nil {
		return 0, err
	}
	for {
		entry := &storev1.Entry{}
		if err := r.Next(entry, records.Large); err != nil {
			return 0, err
		}
		if entry.GetTable() == "" {
			return header.GetNowUnixMs(), r.Finish()
		}
		_, ofSummary := SummaryName(entry.GetTable())
		ofHome := entry.GetTable() == NodeTable && bytes.HasPrefix(entry.GetKey(), []byte(homeKey))
		if !ofSummary && !ofHome && entry.GetTable() != RequestsTable {
			return 0, r.Damaged(errors.New("it has an entry of an unknown table"))
		}
		if err := take(entry); err != nil {
			return 0, err
		}
	}
}
