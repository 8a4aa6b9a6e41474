package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/summaryd/summaryd/internal/chart"
	"github.com/summaryd/summaryd/internal/printable"
)

// The chart of docs/cli.md.
//go:generate go run ../.. scan quantile ../../../../examples/requests.csv --value ms --label region --by region --plot ../../../../docs/images/latency.svg

var chartFiles = map[chart.Format]fileType{chart.SVG: svgFile, chart.PNG: pngFile}

// plotFlag is the value of --plot.
type plotFlag struct {
	file   destination
	format chart.Format
	flags  *pflag.FlagSet
}

// addPlotFlag gives a command --plot, which draws what it names, and --force. It takes the command's
// PreRunE, to refuse a file before the work is done.
func addPlotFlag(command *cobra.Command, what string) *plotFlag {
	f := &plotFlag{flags: command.Flags()}
	f.flags.Func("plot", "also draw "+what+" in `FILE`, which ends in .svg or .png", f.set)
	f.flags.BoolVar(&f.file.force, "force", false, "let --plot replace a file that is not a chart")
	command.PreRunE = func(*cobra.Command, []string) error {
		if f.file.path == "" {
			return nil
		}
		return f.file.check()
	}
	return f
}

// set finds a mistyped name before the work is done.
func (f *plotFlag) set(path string) error {
	format, known := chart.FormatOf(path)
	if !known {
		return errors.New("the name must end in .svg or .png")
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return fmt.Errorf("there is no directory %q", filepath.Dir(path))
	}
	f.format = format
	f.file.path = path
	f.file.fileType = chartFiles[format]
	return nil
}

// draw makes the chart, in the command's zone, and writes it, if the flag was given.
func (f *plotFlag) draw(build func(zone *time.Location) (*chart.Chart, error)) error {
	if f.file.path == "" {
		return nil
	}
	// A command with no --zone gets "", which is UTC.
	name, _ := f.flags.GetString("zone")
	zone, err := time.LoadLocation(name)
	if err != nil {
		return err
	}
	picture, err := build(zone)
	if err != nil {
		return fmt.Errorf("draw %s: %w", f.file.path, err)
	}
	return f.file.write(func(w io.Writer) error { return picture.Write(w, f.format) })
}

// inputTitle names some input files in a chart or a table.
func inputTitle(paths []string) string {
	title := filepath.Base(inputName(paths[0]))
	if len(paths) > 1 {
		title += " and " + printable.Plural(uint64(len(paths)-1), "more file")
	}
	return title
}
