package dashboard

import (
	"errors"
	"time"

	"github.com/summaryd/summaryd/internal/notation"
)

const (
	defaultRefresh = 10 * time.Second
	minRefresh     = 100 * time.Millisecond
	// maxRefresh is well within what a browser's timer can count.
	maxRefresh = day
)

// parseRefresh returns 0 for a page that is paused.
func parseRefresh(text string) (time.Duration, error) {
	switch text {
	case "":
		return defaultRefresh, nil
	case "off":
		return 0, nil
	}
	refresh, err := notation.Duration(text)
	if err != nil || refresh < minRefresh || refresh > maxRefresh {
		return 0, errors.New("use off, or a duration from 100ms to 1d")
	}
	return refresh, nil
}

// AsOf is when the page was made.
func (v *visit) AsOf() string { return v.now.In(v.zone).Format("2006-01-02 15:04:05 MST") }

// RefreshMs is how long the script waits before it fetches the page again, or 0 if it does not.
func (v *visit) RefreshMs() int64 {
	if v.final {
		return 0
	}
	return v.refresh.Milliseconds()
}

// Toggle returns the link that stops the updates, or that starts them again.
func (v *visit) Toggle() *shortcut {
	switch {
	case v.final:
		return nil
	case v.refresh > 0:
		return &shortcut{Name: "Pause", Link: v.address.with("refresh", "off").query()}
	default:
		return &shortcut{Name: "Resume", Link: v.address.with("refresh", "").query()}
	}
}
