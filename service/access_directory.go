package service

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
)

// othersBits are the permissions of all but a file's owner.
const othersBits fs.FileMode = 0o077

// keepPrivate closes a data directory that existed already to other users. One that has other uses
// keeps its mode, and only the data file is closed. A failure is a warning, since a mounted volume
// may belong to someone else.
func keepPrivate(dataDir string, logger *slog.Logger) {
	if runtime.GOOS == "windows" { // Its access lists are not modes.
		return
	}
	err := closeToOthers(filepath.Join(dataDir, dataFile))
	if isOnlyForData(dataDir) {
		err = errors.Join(err, closeToOthers(dataDir))
	} else if info, err := os.Stat(dataDir); err == nil && info.Mode()&othersBits != 0 {
		logger.Warn("the data directory has other uses, so it stays open to other users; give the data a directory of its own", "data", dataDir)
	}
	if err != nil {
		logger.Warn("the data could not be made private", "error", err)
	}
}

func closeToOthers(path string) error {
	info, err := os.Stat(path)
	if err != nil || info.Mode()&othersBits == 0 {
		return err
	}
	return os.Chmod(path, info.Mode()&^othersBits)
}

// isOnlyForData says whether a directory holds nothing but the data file, and is neither the working
// directory nor one that is marked as shared.
func isOnlyForData(dataDir string) bool {
	entries, listErr := os.ReadDir(dataDir)
	info, statErr := os.Stat(dataDir)
	working, workingErr := os.Stat(".")
	return errors.Join(listErr, statErr, workingErr) == nil &&
		len(entries) == 1 && !os.SameFile(info, working) && info.Mode()&fs.ModeSticky == 0
}
