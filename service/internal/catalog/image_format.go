package catalog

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

// readImage calls take with each entry of an image, and returns the image's time. The entries are
// known to be whole only once it has returned nil.
func readImage(in io.Reader, take func(*storev1.Entry) error) (nowMs int64, err error) {
	var header storev1.BackupHeader
	err = imageFormat.Read(in, func(r *records.Reader) error {
		if err := r.Next(&header, records.Small); err != nil {
			return err
		}
		for {
			entry := &storev1.Entry{}
			if err := r.Next(entry, records.Large); err != nil || entry.GetTable() == "" {
				return err
			}
			_, ofSummary := summaryName(entry.GetTable())
			ofHome := entry.GetTable() == nodeTable && bytes.HasPrefix(entry.GetKey(), []byte(homeKey))
			if !ofSummary && !ofHome && entry.GetTable() != requestsTable {
				return errors.New("it has an entry of an unknown table")
			}
			if err := take(entry); err != nil {
				return r.Stop(err)
			}
		}
	})
	return header.GetNowUnixMs(), err
}
