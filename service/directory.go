package service

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/catalog"
	"github.com/summaryd/summaryd/storage"
)

const dataFile = "summaryd.db"

func openStore(config Config) (catalog.Store, error) {
	if config.InMemory == (config.DataDir != "") {
		return nil, errors.New("set one of DataDir and InMemory")
	}
	if config.InMemory {
		return catalog.Discard, nil
	}
	if err := makeDirectory(config.DataDir); err != nil {
		return nil, err
	}
	return storage.Open(filepath.Join(config.DataDir, dataFile))
}

func makeDirectory(dataDir string) error {
	if err := storage.MakeDirectory(dataDir); err != nil {
		return fmt.Errorf("make the data directory: %w", err)
	}
	return nil
}

// Check reads all of a data directory that no service is using, and describes its summaries. One that
// is damaged says so in its Damage. Damage to what they share is an error. Check changes nothing.
func Check(dataDir string) ([]*summaryv1.Summary, error) {
	path := filepath.Join(dataDir, dataFile)
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("%s is not a data directory: %w", dataDir, err)
	}
	store, err := storage.OpenReadOnly(path)
	if err != nil {
		return nil, err
	}
	summaries, err := catalog.Inspect(store)
	// The file's own check could only repeat the damage of a summary, without its name.
	if err == nil && !slices.ContainsFunc(summaries, func(s *summaryv1.Summary) bool { return s.GetDamage() != "" }) {
		err = store.Check()
	}
	return summaries, errors.Join(err, store.Close())
}

// Restore makes a data directory from what AdminService.Backup sent, and describes its summaries.
// The directory must hold no data yet, and holds none after an error. The restored summaries keep their
// rows under the old origins and write to new ones, so they merge safely with their earlier selves.
func Restore(backup io.Reader, dataDir string) ([]*summaryv1.Summary, error) {
	path := filepath.Join(dataDir, dataFile)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(err, fmt.Errorf("%s holds data already; restore to a new directory, or move this one away", dataDir))
	}
	if err := makeDirectory(dataDir); err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(dataDir, "restoring-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	restored := filepath.Join(scratch, dataFile)
	summaries, err := restoreFile(backup, restored)
	if err != nil {
		return nil, err
	}
	return summaries, storage.Move(restored, path)
}

func restoreFile(backup io.Reader, path string) (summaries []*summaryv1.Summary, err error) {
	store, err := storage.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	if err := catalog.Restore(backup, store); err != nil {
		return nil, err
	}
	if summaries, err = catalog.Inspect(store); err != nil {
		return nil, fmt.Errorf("the backup is damaged: %w", err)
	}
	for _, summary := range summaries {
		if summary.GetDamage() != "" {
			return nil, fmt.Errorf("the backup is damaged: summary %s: %s", summary.GetName(), summary.GetDamage())
		}
	}
	return summaries, nil
}
