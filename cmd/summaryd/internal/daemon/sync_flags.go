package daemon

import (
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/summaryd/summaryd/internal/notation"
	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/service"
)

func addSyncFlags(flags *pflag.FlagSet, config *service.Config) {
	sync := &config.Sync
	flags.StringArrayVar(&sync.Upstreams, "upstream", nil, "push the summaries to the node at `ADDR`; repeatable")
	flags.StringArrayVar(&sync.Patterns, "sync", nil, "push only the summaries whose names match `GLOB`; repeatable")
	addDuration(flags, &sync.Every, "sync-every", service.DefaultSyncEvery, "push what has changed every `D`")
	addDuration(flags, &sync.Hold, "sync-hold", service.DefaultSyncHold, "keep expired cells that an upstream lacks for up to `D`")
	addDuration(flags, &sync.Drain, "drain", service.DefaultDrain, "on stopping, push what is left for up to `D`")
	flags.StringVar(&config.NodeName, "node-name", "", "show `NAME` beside the origins that this node writes (default the host's)")
}

func addDuration(flags *pflag.FlagSet, to *time.Duration, name string, byDefault time.Duration, usage string) {
	flags.Func(name, fmt.Sprintf("%s (default %s)", usage, printable.Duration(byDefault)), func(text string) (err error) {
		*to, err = notation.Duration(text)
		return err
	})
}
