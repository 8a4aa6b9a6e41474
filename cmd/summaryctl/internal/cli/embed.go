package cli

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/storage"
)

// embed runs the service in this process.
func (a *app) embed(config service.Config) (*connection, error) {
	config.Logger = slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	embedded, err := service.Open(config)
	if errors.Is(err, storage.ErrLocked) {
		return nil, fmt.Errorf("%s is in use by a server or another summaryctl; reach a server with --addr in place of --data", config.DataDir)
	}
	if err != nil {
		return nil, err
	}
	a.closers = append(a.closers, embedded)
	conn, err := embedded.Dial()
	if err != nil {
		return nil, err
	}
	return a.adopt(conn), nil
}
