// Command bench times summaryd beside its peers, on loopback, and prints Markdown tables.
// docs/performance.md says what each row compares.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
)

type options struct {
	run         *regexp.Regexp
	repetitions int
	scale       float64
	dir, bin    string
	released    string
	redisConfig string
}

func main() {
	o := options{run: regexp.MustCompile("")}
	flag.Func("run", "run only the rows whose names match `REGEXP`", func(text string) (err error) {
		o.run, err = regexp.Compile(text)
		return err
	})
	flag.IntVar(&o.repetitions, "reps", 3, "take the median of `N` repetitions")
	flag.Float64Var(&o.scale, "scale", 1, "multiply the rows and calls of every run by `X`")
	flag.StringVar(&o.dir, "dir", ".", "keep inputs and data in a temporary directory under `DIR`, which should be on a real disk")
	flag.StringVar(&o.bin, "bin", "", "take summaryd and summaryctl from `DIR` instead of building them")
	flag.StringVar(&o.released, "released", "", "compare reads of history with the first release's summaryd, in `DIR`")
	flag.StringVar(&o.redisConfig, "redis-config", os.DevNull, "start Redis from the settings in `FILE`, such as one that loads modules")
	emptyServer := flag.Bool(emptyServerFlag, false, "be the empty gRPC server that the unary row starts")
	flag.Parse()
	if flag.NArg() > 0 || o.repetitions < 1 || !(o.scale > 0 && o.scale <= 100) {
		fmt.Fprintln(os.Stderr, "bench takes no arguments, -reps from 1, and -scale above 0 and up to 100")
		flag.Usage()
		os.Exit(2)
	}
	var err error
	if *emptyServer {
		err = serveEmpty()
	} else {
		err = run(o)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	l, err := newLab(ctx, o)
	if err != nil {
		return err
	}
	defer l.close()

	comparisons := slices.Concat(l.streamComparisons(), l.rollupComparisons(), l.fileComparisons(), l.sketchComparisons(), l.callComparisons(), l.jetStreamComparisons())
	comparisons = slices.Concat(comparisons, l.feedComparisons(), l.recorderComparisons())
	comparisons = slices.DeleteFunc(comparisons, func(c comparison) bool { return !o.run.MatchString(c.name) })
	jobs := slices.DeleteFunc(l.growthJobs(), func(j growthJob) bool { return !o.run.MatchString(j.name) })
	trials := slices.DeleteFunc(slices.Concat(l.historyTrials(), l.rollupTrials(), l.syncTrials(), l.questionTrials(), l.promQLTrials(), l.memoryTrials(), l.recorderTrials()), func(t trial) bool { return !slices.ContainsFunc(t.names, o.run.MatchString) })
	endless := o.run.MatchString(endlessName)
	if len(comparisons) == 0 && len(jobs) == 0 && len(trials) == 0 && !endless {
		return fmt.Errorf("no row matches %q; docs/performance.md lists their names", o.run)
	}

	fmt.Println(l.describe())
	err = errors.Join(l.reportComparisons(comparisons), l.reportGrowth(jobs), l.reportTrials(trials))
	if endless {
		err = errors.Join(err, l.reportEndless())
	}
	return err
}
