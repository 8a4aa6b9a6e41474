package catalog

import (
	"io"
	"log/slog"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/clock"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

// restoreBytes is how much one transaction of a restore writes, and so holds in memory.
const restoreBytes = 16 << 20

// Restore fills an empty store from a backup. Every summary gets a new origin to write to: peers may
// hold later versions of the old one. After an error the store is to be thrown away.
func Restore(backup io.Reader, store Store) error {
	var (
		waiting []*storev1.Entry
		bytes   int
	)
	flush := func() error {
		defer func() { waiting, bytes = nil, 0 }()
		return store.Write(func(w storage.Writer) error { return putRestored(w, waiting) })
	}
	_, err := state.ReadImage(backup, func(entry *storev1.Entry) error {
		if waiting, bytes = append(waiting, entry), bytes+proto.Size(entry); bytes < restoreBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	waiting = append(waiting, &storev1.Entry{Table: state.NodeTable, Key: []byte(behindPrefix + anyName), Value: behindValue})
	return flush()
}

func putRestored(w state.Putter, entries []*storev1.Entry) (err error) {
	for _, entry := range entries {
		var header storev1.SummaryHeader
		if state.IsHeader(entry) && proto.Unmarshal(entry.GetValue(), &header) == nil {
			own := model.NewOrigin()
			header.Home = state.HomeOf(&header)
			header.OwnOrigin = own[:]
			err = state.Put(w, entry.GetTable(), entry.GetKey(), &header)
		} else {
			err = w.Put(entry.GetTable(), entry.GetKey(), entry.GetValue())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Inspect reads all of a store as Open would, writes nothing, and describes its summaries.
func Inspect(store Store) ([]*summaryv1.Summary, error) {
	c := newCatalog(Config{Store: store, Logger: slog.New(slog.DiscardHandler), Clock: clock.System})
	if _, err := c.load(); err != nil {
		return nil, err
	}
	var all []*summaryv1.Summary
	for _, name := range c.Names() {
		all = append(all, c.Entry(name))
	}
	return all, nil
}
