package deltajob

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"strings"

	"github.com/summaryd/summaryd/summaries/outlier"
)

var errInterrupted = errors.New("interrupted")

// Report says what came of one alias.
type Report struct {
	Alias, File string
	// Rows were judged. Skipped had no number in the alias's column.
	Rows, Skipped     uint64
	Windows, Episodes uint64
}

// Run reads the input once, and makes the directory outDir with a file for each alias. If it fails
// there is no such directory.
func Run(ctx context.Context, config *Config, input, outDir string) ([]Report, error) {
	if _, err := os.Lstat(outDir); err == nil {
		return nil, fmt.Errorf("%s exists already; remove it, or name another output directory", outDir)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	j := &job{config: config}
	for _, a := range config.aliases {
		j.tallies = append(j.tallies, &tally{
			alias: a, categories: map[string]map[int64]total{}, whole: outlier.Span{From: math.MaxInt64},
		})
	}
	if err := j.readPath(ctx, input); err != nil {
		return nil, err
	}
	return j.write(ctx, outDir)
}

type job struct {
	config  *Config
	tallies []*tally
}

func (j *job) addRow(row fields) error {
	seconds, err := row.seconds(j.config.timeColumn)
	for i := 0; i < len(j.tallies) && err == nil; i++ {
		err = j.tallies[i].add(row, seconds)
	}
	return err
}

// tally is the cells of one alias.
type tally struct {
	alias
	categories    map[string]map[int64]total
	whole         outlier.Span
	rows, skipped uint64
}

// total is one cell. lost is what rounding has taken from sum.
type total struct {
	rows      uint64
	sum, lost float64
}

func (t total) plus(value float64) total {
	sum := t.sum + value
	taken := sum - t.sum
	return total{t.rows + 1, sum, t.lost + ((t.sum - (sum - taken)) + (value - taken))}
}

func (t *tally) add(row fields, seconds int64) error {
	category, err := row.text(t.categoryColumn)
	if err != nil {
		return err
	}
	var value float64
	if t.valueColumn != noColumn {
		var present bool
		if value, present, err = row.value(t.valueColumn); !present {
			t.skipped++
			return err
		}
	}
	at, cells := seconds/t.cellSeconds, t.categories[category]
	if cells == nil {
		cells = map[int64]total{}
		t.categories[strings.Clone(category)] = cells
	}
	cells[at] = cells[at].plus(value)
	t.rows, t.whole = t.rows+1, outlier.Span{From: min(t.whole.From, at), To: max(t.whole.To, at+1)}
	return nil
}
