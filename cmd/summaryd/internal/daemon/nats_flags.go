package daemon

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/summaryd/summaryd/service"
)

const maxStreamBytes = 1 << 56

// natsFlags are the flags of a node on JetStream.
type natsFlags struct {
	config               service.NATSConfig
	partitions, maxBytes string
}

func addNATSFlags(flags *pflag.FlagSet) *natsFlags {
	f := &natsFlags{}
	// StringSliceVar would quote a malformed list in its error, password and all.
	flags.StringArrayVar(&f.config.URLs, "nats", nil, "keep the summaries in the NATS JetStream cluster at these `URLS`")
	flags.StringArrayVar(&f.config.Monitors, "nats-monitor", nil, "check at these `URLS`, the monitoring ports of all NATS servers, that each syncs its writes")
	flags.BoolVar(&f.config.Unverified, "nats-unverified", false, "start with no --nats-monitor; unless NATS syncs each write, a power cut loses acknowledged rows")
	flags.StringVar(&f.maxBytes, "nats-max-bytes", "", "let one copy of all streams take at most `SIZE`; it can only be raised (default no limit)")
	flags.StringVar(&f.partitions, "partitions", "", "read the partitions in `LIST`, such as 0-3,8 (default all)")
	flags.IntVar(&f.config.PartitionCount, "partition-count", 0, "have `N` partitions; the first node fixes it (default 16)")
	flags.IntVar(&f.config.Replicas, "replicas", 0, "keep `N` copies in JetStream; the first node fixes it (default 3)")
	flags.StringVar(&f.config.Advertise, "advertise", "", "tell the other nodes to reach this one at `ADDR` (default as --listen)")
	flags.StringVar(&f.config.CredentialsFile, "nats-creds", "", "sign in to NATS with the credentials in `FILE`")
	return f
}

// build returns nil for a node that is not on JetStream.
func (f *natsFlags) build(flags *pflag.FlagSet) (_ *service.NATSConfig, err error) {
	if len(f.config.URLs) == 0 {
		return nil, nil
	}
	f.config.URLs = strings.Split(strings.Join(f.config.URLs, ","), ",")
	if slices.Contains(f.config.URLs, "") {
		return nil, errors.New("--nats has an empty URL")
	}
	if flags.Changed("nats-monitor") {
		f.config.Monitors = strings.Split(strings.Join(f.config.Monitors, ","), ",")
	}
	if flags.Changed("nats-max-bytes") {
		bytes, err := humanize.ParseBytes(f.maxBytes)
		if err != nil || bytes == 0 || bytes > maxStreamBytes {
			return nil, fmt.Errorf("--nats-max-bytes %q is not a size such as 512MiB or 8GiB", f.maxBytes)
		}
		f.config.MaxBytes = int64(bytes)
	}
	if flags.Changed("partitions") {
		if f.config.Partitions, err = parsePartitions(f.partitions); err != nil {
			return nil, fmt.Errorf("--partitions %q is not a list such as 0-3,8", f.partitions)
		}
	}
	return &f.config, nil
}

func parsePartitions(list string) (numbers []int, err error) {
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(item), "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 16)
		last, lastErr := strconv.ParseUint(to, 10, 16)
		if firstErr != nil || lastErr != nil || first > last {
			return nil, errors.New("malformed")
		}
		for number := first; number <= last; number++ {
			numbers = append(numbers, int(number))
		}
	}
	return numbers, nil
}
