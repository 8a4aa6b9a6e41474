package model

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// MaxOrigins is the most origins with rows that a summary holds.
const MaxOrigins = 100_000

// MaxNodeName is the most bytes of a node's name.
const MaxNodeName = 255

// Origin names one writer's share of a summary.
type Origin [16]byte

// NewOrigin mints an origin.
func NewOrigin() (origin Origin) {
	_, _ = rand.Read(origin[:]) // It never fails.
	return origin
}

// OriginOf reads an origin's stored form.
func OriginOf(stored []byte) (Origin, error) {
	if len(stored) != len(Origin{}) {
		return Origin{}, fmt.Errorf("an origin has %d bytes, not %d", len(stored), len(Origin{}))
	}
	return Origin(stored), nil
}

// ParseOrigin reads what String writes.
func ParseOrigin(text string) (Origin, error) {
	stored, err := hex.DecodeString(text)
	if err != nil || len(stored) != len(Origin{}) {
		return Origin{}, fault.New(fault.InvalidRequest, "%.60q is not an origin: give its 32 hexadecimal digits, as describe lists them", text)
	}
	return Origin(stored), nil
}

func (o Origin) String() string { return hex.EncodeToString(o[:]) }

// Compare orders origins by their bytes.
func (o Origin) Compare(other Origin) int { return bytes.Compare(o[:], other[:]) }

// Run is one process's unbroken writing to an origin.
type Run struct{ ID, FirstVersion uint64 }

// History says how far an origin has been written, and by whom. Runs is only ever appended to, so
// a copy of a History stays valid.
type History struct {
	Origin Origin
	// Version is the number of rows written, so it does not depend on how they were batched.
	Version uint64
	Runs    []Run
	Writer  Writer
	// Levels are those that its summary had while it was written.
	Levels Levels
	// Node wrote its last row, at ChangedMs. Both are zero if that is not known.
	Node      string
	ChangedMs int64
}

// Is reports whether this is the history of an origin.
func (h History) Is(origin Origin) bool { return h.Origin == origin }

func (h *History) advance(run, rows uint64) {
	if rows == 0 {
		return
	}
	if len(h.Runs) == 0 || h.Runs[len(h.Runs)-1].ID != run {
		h.Runs = append(h.Runs, Run{ID: run, FirstVersion: h.Version + 1})
	}
	h.Version += rows
}

func (h History) runOf(version uint64) Run {
	for _, run := range slices.Backward(h.Runs) {
		if run.FirstVersion <= version {
			return run
		}
	}
	return Run{}
}

// CheckAgainst refuses two copies of an origin unless one is an earlier state of the other.
func (h History) CheckAgainst(other History) error {
	if lower := min(h.Version, other.Version); h.runOf(lower) != other.runOf(lower) || (lower > 0 && h.Levels != other.Levels) {
		return fault.New(fault.OriginDiverged,
			"two copies of origin %s (versions %d and %d) have diverged: a data directory was copied and both copies "+
				"were written to; keep one of them, and make copies with backup and restore", h.Origin, h.Version, other.Version)
	}
	return nil
}

// Proto returns the stored head of a contribution with that many cells.
func (h History) Proto(cells int) *storev1.Contribution {
	message := &storev1.Contribution{Origin: h.Origin[:], Version: h.Version, Cells: uint64(cells), Rollups: h.Levels.Rollups()}
	message.Node, message.ChangedUnixMs = h.Node, h.ChangedMs
	if h.Writer != (Writer{}) {
		message.Home = h.Writer.Home[:]
		message.NameHash = h.Writer.Name
	}
	for _, run := range h.Runs {
		message.Runs = append(message.Runs, &storev1.Run{Id: run.ID, FirstVersion: run.FirstVersion})
	}
	return message
}

var errImpossibleRuns = errors.New("its runs do not fit its version")

// HistoryOf reads the stored head of a contribution that has been written to.
func HistoryOf(message *storev1.Contribution) (History, error) {
	origin, err := OriginOf(message.GetOrigin())
	if err != nil {
		return History{}, err
	}
	history := History{Origin: origin, Version: message.GetVersion(), Node: message.GetNode(), ChangedMs: message.GetChangedUnixMs()}
	if len(history.Node) > MaxNodeName || Timestamp(history.ChangedMs).CheckValid() != nil {
		return History{}, fmt.Errorf("origin %s has a node's name or a time that no row can give it", origin)
	}
	if history.Levels, err = LevelsOf(message.GetRollups()); err != nil {
		return History{}, fmt.Errorf("origin %s: %w", origin, err)
	}
	if home := message.GetHome(); len(home) > 0 {
		history.Writer.Name = message.GetNameHash()
		if history.Writer.Home, err = OriginOf(home); err != nil {
			return History{}, err
		}
	}
	var previous uint64
	for _, run := range message.GetRuns() {
		if run.GetFirstVersion() <= previous || run.GetFirstVersion() > history.Version {
			return History{}, fmt.Errorf("origin %s: %w", origin, errImpossibleRuns)
		}
		previous = run.GetFirstVersion()
		history.Runs = append(history.Runs, Run{ID: run.GetId(), FirstVersion: previous})
	}
	if len(history.Runs) == 0 || history.Runs[0].FirstVersion != 1 {
		return History{}, fmt.Errorf("origin %s: %w", origin, errImpossibleRuns)
	}
	return history, nil
}
