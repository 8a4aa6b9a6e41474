package deltajob

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/summaries/outlier"
)

const partName = "part-r-00000"

// write fills a directory beside outDir, and gives it that name once it is whole.
func (j *job) write(ctx context.Context, outDir string) ([]Report, error) {
	outDir = filepath.Clean(outDir)
	temporary := filepath.Join(filepath.Dir(outDir), ".summaryctl-"+rand.Text())
	defer os.RemoveAll(temporary)
	reports := make([]Report, len(j.tallies))
	for i, t := range j.tallies {
		reports[i] = Report{Alias: t.name, File: filepath.Join(outDir, t.name, partName), Rows: t.rows, Skipped: t.skipped}
		if err := t.writePart(ctx, filepath.Join(temporary, t.name), &reports[i]); err != nil {
			return nil, fmt.Errorf("write %s: %w", reports[i].File, err)
		}
	}
	return reports, os.Rename(temporary, outDir)
}

func (t *tally) writePart(ctx context.Context, dir string, report *Report) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(dir, partName), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	return errors.Join(t.writeWindows(ctx, out, report), out.Flush(), file.Sync(), file.Close())
}

// writeWindows leaves a failure to write with out, which must remember it.
func (t *tally) writeWindows(ctx context.Context, out io.Writer, report *Report) error {
	if t.rows == 0 {
		return nil
	}
	detector, err := outlier.New(t.rule, t.whole)
	if err != nil {
		return err
	}
	for _, category := range slices.Sorted(maps.Keys(t.categories)) {
		var cells []outlier.Cell
		for at, cell := range t.categories[category] {
			cells = append(cells, outlier.Cell{At: at, Rows: cell.rows, Values: cell.rows, Sum: cell.sum + cell.lost})
		}
		for episode := range detector.Episodes(cells) {
			report.Episodes, report.Windows = report.Episodes+1, report.Windows+uint64(episode.Count)
			for w := range episode.Windows() {
				if ctx.Err() != nil {
					return errInterrupted
				}
				fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\n",
					printable.Escape(category), t.timeText(w.Start), t.timeText(w.End), numberText(w.Value), numberText(w.Baseline))
			}
		}
	}
	return nil
}

func (t *tally) timeText(at int64) string {
	return time.Unix(at*t.cellSeconds, 0).UTC().Format(time.RFC3339)
}

func numberText(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
