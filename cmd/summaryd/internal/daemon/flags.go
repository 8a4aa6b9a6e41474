package daemon

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/summaryd/summaryd/internal/version"
	"github.com/summaryd/summaryd/service"
)

const usage = `summaryd keeps named, mergeable summaries of data streams, and serves them over gRPC.
Talk to it with summaryctl.

Usage:
  summaryd [flags]

Flags:
`

// httpOff is the value of --http that serves no HTTP.
const httpOff = "off"

type options struct {
	listen, http string
	service      service.Config
	access       accessFlags
}

// parseFlags returns pflag.ErrHelp once it has printed the help or the version.
func parseFlags(args []string, help io.Writer) (options, error) {
	var o options
	flags := pflag.NewFlagSet("summaryd", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.Usage = func() { fmt.Fprint(help, usage, flags.FlagUsages()) }
	flags.StringVar(&o.listen, "listen", "127.0.0.1:7470", "serve gRPC at `ADDR`")
	flags.StringVar(&o.http, "http", "127.0.0.1:7471", "serve HTTP at `ADDR`, or off")
	flags.StringVar(&o.service.DataDir, "data", "summaryd-data", "keep the summaries in `DIR`")
	flags.StringVar(&o.service.FeedFile, "feeds", "", "take events for the feeds in `FILE`; SIGHUP reads it again, with the tokens and certificates")
	flags.StringArrayVar(&o.service.Peers, "peer", nil, "read the cluster from the node at `ADDR` too; repeatable")
	flags.StringVar(&o.service.PeerDNS, "peer-dns", "", "take every address of `NAME:PORT` for a peer; needs --cluster-size")
	flags.IntVar(&o.service.ClusterSize, "cluster-size", 0, "fail a cluster read that finds fewer than `N` nodes, this one included")
	flags.IntVar(&o.service.MaxCells, "max-cells", service.DefaultMaxCells, "let one summary hold at most `N` cells in memory; idle cells of time buckets move to disk")
	maxMemory := flags.String("max-memory", "4GiB", "keep the cells in memory within `SIZE`: move time buckets to disk, and refuse rows if that is not enough; 0 is no limit")
	addSyncFlags(flags, &o.service)
	nats := addNATSFlags(flags)
	addAccessFlags(flags, &o)
	showVersion := flags.Bool("version", false, "print the version")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if *showVersion {
		fmt.Fprintln(help, "summaryd version", version.String())
		return o, pflag.ErrHelp
	}
	bytes, err := humanize.ParseBytes(*maxMemory)
	if err != nil || bytes > math.MaxInt64 {
		return o, fmt.Errorf("--max-memory %q is not a size such as 512MiB or 8GiB", *maxMemory)
	}
	o.service.MaxMemory = int64(bytes)
	if o.service.NATS, err = nats.build(flags); err != nil {
		return o, err
	}
	if err := o.service.CheckSync(); err != nil {
		return o, err
	}
	for _, peer := range o.service.Peers {
		if _, _, err := net.SplitHostPort(peer); err != nil {
			return o, fmt.Errorf("--peer %q is not of the form HOST:PORT", peer)
		}
	}
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q; commands belong to summaryctl", withoutPassword(flags.Arg(0)))
	case o.service.DataDir == "":
		return o, errors.New("--data needs a directory")
	case o.service.ClusterSize < 0:
		return o, fmt.Errorf("--cluster-size is %d; it must be at least 1", o.service.ClusterSize)
	case o.service.PeerDNS != "" && o.service.ClusterSize == 0:
		return o, errors.New("--peer-dns needs --cluster-size, since a dead peer can vanish from DNS")
	case o.service.MaxCells < 1:
		return o, fmt.Errorf("--max-cells is %d; it must be at least 1", o.service.MaxCells)
	case !flags.Changed("max-cells"):
		o.service.MaxCells = 0 // A node on NATS then takes the cluster's.
	}
	return o, checkAccessFlags(flags, o)
}
