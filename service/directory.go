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
		return nil, nil
	}
	if err := makeDirectory(config.DataDir); err != nil {
		return nil, err
	}
	return openFile(filepath.Join(config.DataDir, dataFile))
}

func openFile(path string) (catalog.Store, error) {
	db, err := storage.Open(path)
	if err != nil {
		return nil, err
	}
	return catalog.NewDirectory(db, path), nil
}

// findFile returns the path of the data file, which must be there.
func findFile(dataDir string) (string, error) {
	path := filepath.Join(dataDir, dataFile)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s is not a data directory: %w", dataDir, err)
	}
	return path, nil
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
	path, err := findFile(dataDir)
	if err != nil {
		return nil, err
	}
	store, err := storage.OpenReadOnly(path)
	if err != nil {
		return nil, err
	}
	summaries, err := catalog.Inspect(catalog.NewDirectory(store, path))
	// The file's own check could only repeat the damage of a summary, without its name.
	if err == nil && !slices.ContainsFunc(summaries, func(s *summaryv1.Summary) bool { return s.GetDamage() != "" }) {
		err = store.Check()
	}
	return summaries, errors.Join(err, store.Close())
}

// Compact rewrites a data directory that no service is using, so that its file has no unused space and no
// bytes of what was deleted. It keeps the origins and producers. It needs room for the new file beside the old.
func Compact(dataDir string) error {
	path, err := findFile(dataDir)
	if err != nil {
		return err
	}
	store, err := openFile(path)
	if err != nil {
		return err
	}
	if err := catalog.Clean(store); err != nil {
		return err
	}
	return storage.Compact(path)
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
	store, err := openFile(path)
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
