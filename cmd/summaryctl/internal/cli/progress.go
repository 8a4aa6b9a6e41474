package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/load"
)

// progressDelay keeps a short load from showing a bar.
const progressDelay = time.Second

// load runs a job, and shows its progress.
func (a *app) load(ctx context.Context, job load.Job) (load.Result, error) {
	defer a.showProgress(&job)()
	return load.Run(ctx, job)
}

// showProgress has a long job show a bar, if standard error is a terminal that the rows are not being typed into.
func (a *app) showProgress(job *load.Job) (clearBar func()) {
	if typed := slices.Contains(job.Paths, "-") && onTerminal(a.stdin); typed || !onTerminal(a.stderr) {
		return func() {}
	}
	p := &progressLine{terminal: a.stderr, start: time.Now(), note: job.Notef}
	job.Progress, job.Notef = p.show, p.notef
	return p.clear
}

func onTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// progressLine is a bar on the last line of a terminal. It makes way for notes.
type progressLine struct {
	terminal io.Writer
	start    time.Time
	note     func(format string, args ...any)

	mutex sync.Mutex
	bar   *progressbar.ProgressBar
}

// show and clear ignore errors, since a bar that cannot be drawn must not stop a load.
func (p *progressLine) show(progress load.Progress) {
	if time.Since(p.start) < progressDelay {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.bar == nil {
		p.bar = newBar(p.terminal, progress)
	}
	_ = p.bar.Set64(progress.Bytes)
	p.bar.Describe(rowsText(progress.Rows))
}

// newBar returns a spinner if the total is not known.
func newBar(terminal io.Writer, first load.Progress) *progressbar.ProgressBar {
	return progressbar.NewOptions64(cmp.Or(first.TotalBytes, -1),
		progressbar.OptionSetDescription(rowsText(first.Rows)),
		progressbar.OptionSetWriter(terminal),
		progressbar.OptionSetWidth(30),
		progressbar.OptionThrottle(100*time.Millisecond),
		// Its clock would start late, and its timer would draw over notes.
		progressbar.OptionSetPredictTime(false),
		progressbar.OptionSetElapsedTime(false),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionClearOnFinish(),
	)
}

func (p *progressLine) notef(format string, args ...any) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.clear()
	p.note(format, args...)
}

func (p *progressLine) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
