package jetstream

import (
	"context"
	"fmt"

	js "github.com/nats-io/nats.go/jetstream"
)

// leastShare leaves each stream room for a few of the largest messages.
const leastShare = 2 << 20

// maxBytes is what all streams may hold together. Each has a share. Zero leaves them with no limit.
type maxBytes int64

func (total maxBytes) roster() int64 { return int64(total) / 64 }

func (total maxBytes) shared() int64 { return int64(total) * 3 / 64 }

func (total maxBytes) objects() int64 { return int64(total) * 9 / 16 }

func (total maxBytes) partition(count uint32) int64 { return int64(total) * 3 / 8 / int64(count) }

func (total maxBytes) check(partitions uint32) error {
	if total != 0 && total.partition(partitions) < leastShare {
		return refusal{fmt.Errorf("--nats-max-bytes is too small for %d partitions; give at least %d MiB", partitions, (int64(partitions)*leastShare*8/3)>>20+1)}
	}
	return nil
}

// grow raises the streams' limits to their shares. It lowers none, since NATS would drop the messages that no longer fit.
func (a *account) grow(ctx context.Context, total maxBytes) error {
	if total == 0 {
		return nil
	}
	wanted := map[string]int64{"KV_" + sharedBucket: total.shared(), "KV_" + rosterBucket: total.roster(), objectsStream: total.objects()}
	for number := range a.settings.GetPartitions() {
		wanted[streamName(number)] = total.partition(a.settings.GetPartitions())
	}
	var changed []js.StreamConfig
	for name, bytes := range wanted {
		stream, err := ledStream(ctx, a.api, name)
		if err != nil {
			return err
		}
		switch config := stream.CachedInfo().Config; {
		case config.MaxBytes < 0 || config.MaxBytes > bytes:
			return refusal{fmt.Errorf("--nats-max-bytes would shrink stream %s; give a size that is no smaller than before, or leave it out", name)}
		case config.MaxBytes < bytes:
			config.MaxBytes = bytes
			changed = append(changed, config)
		}
	}
	for _, config := range changed {
		if _, err := a.api.UpdateStream(ctx, config); err != nil {
			return err
		}
	}
	return nil
}
