package jetstream

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	js "github.com/nats-io/nats.go/jetstream"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

// sweep frees what deleted summaries, expiry, erases and interrupted writes have left. It acts only on
// what leaders have told it.
func (n *Node) sweep(ctx context.Context) error {
	errs := []error{n.tidy(ctx)}
	for _, p := range n.partitions {
		errs = append(errs, p.scrub(ctx))
	}
	return errors.Join(append(errs, n.sweepObjects(ctx))...)
}

// tidy frees the memory of deleted summaries, and of the cells that have expired since their partition's last record.
func (n *Node) tidy(ctx context.Context) error {
	known := map[string]summary{}
	var errs []error
	for _, p := range n.partitions {
		for _, held := range p.progress().replica.list() {
			s, seen := known[held.Name]
			if !seen {
				var err error
				if s, err = n.lookUp(ctx, held.Name); err != nil {
					return err
				}
				known[held.Name] = s
			}
			if s.outdates(held.ID) {
				p.drop(held.Name, held.ID)
			} else if s.GetId() == held.ID && p.progress().lost == nil && hasExpired(held, s.spec, n.now().TrustedMs) {
				// Expiry decides what fits, so all readers must do it at the same record.
				_, err := p.append(ctx, s.record())
				errs = append(errs, err)
			}
		}
	}
	return cmp.Or(errs...)
}

func hasExpired(held *state.Summary, spec *model.Spec, trustedMs int64) bool {
	cells := held.Size().Cells
	kept, err := held.CaptureUnder(spec, model.Filter{}, trustedMs).Holding()
	for _, part := range kept.Parts {
		cells -= part.Size.Cells
	}
	return err == nil && cells > 0
}

// drop needs no record, and so no room: nothing reads a deleted summary, so readers need not agree on it.
func (p *partition) drop(name string, id uint64) {
	p.turn.Lock()
	defer p.turn.Unlock()
	p.stale = p.progress().replica.drop(name, id) || p.stale
}

func (n *Node) sweepObjects(ctx context.Context) error {
	abandoned := time.UnixMilli(n.now().TrustedMs).Add(-n.config.Tuning.AbandonedAfter)
	objects, err := n.listObjects(ctx)
	if err != nil {
		return err
	}
	byKey := map[string][]*js.ObjectInfo{}
	for _, object := range objects {
		key := keyOfObject(object.Name)
		byKey[key] = append(byKey[key], object)
	}
	used := map[string]bool{}
	for key, stored := range byKey {
		names, err := n.objectsUnder(ctx, key)
		if err != nil {
			return err
		}
		for _, name := range names {
			used[name] = true
		}
		var unused []string
		for _, object := range stored {
			if !used[object.Name] && object.ModTime.Before(abandoned) {
				unused = append(unused, object.Name)
			}
		}
		// While a key dangles, an object that it does not point to may be the only copy of some rows.
		if len(unused) > 0 && n.checkKey(ctx, key, names) == nil {
			n.discard(ctx, unused...)
		}
	}
	n.merged.keepOnly(used)
	return n.sweepChunks(ctx, objects, abandoned)
}

// checkKey makes sure that what a key points to is whole, and for a checkpoint that its stream goes on from there.
func (n *Node) checkKey(ctx context.Context, key string, objects []string) error {
	if partition, isCheckpoint := partitionOfKey(key); isCheckpoint {
		var checkpoint storev1.PartitionCheckpoint
		if _, err := n.shared.get(ctx, key, &checkpoint); err != nil {
			return err
		}
		stream, err := n.stream(ctx, partition)
		if err != nil {
			return err
		}
		if checkpoint.GetObject() != objects[0] {
			return errOvertaken
		}
		return n.checkCheckpoint(ctx, &checkpoint, stream.CachedInfo().State)
	}
	for _, name := range objects {
		if err := n.checkObject(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// sweepChunks frees what a node had stored of an object when it died.
func (n *Node) sweepChunks(ctx context.Context, objects []*js.ObjectInfo, abandoned time.Time) error {
	ids, err := subjectsUnder(ctx, n.api, objectsStream, chunksPrefix)
	if err != nil {
		return err
	}
	stream, err := ledStream(ctx, n.api, objectsStream)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if strings.HasPrefix(id, reservePrefix) || slices.ContainsFunc(objects, func(object *js.ObjectInfo) bool { return object.NUID == id }) {
			continue
		}
		last, err := stream.GetLastMsgForSubject(ctx, chunksPrefix+id)
		if err == nil && last.Time.Before(abandoned) {
			err = n.purgeObjects(ctx, chunksPrefix+id)
		}
		if err != nil && !errors.Is(err, js.ErrMsgNotFound) {
			return err
		}
	}
	return nil
}

// objectsUnder returns the objects that a key points to.
func (n *Node) objectsUnder(ctx context.Context, key string) (names []string, err error) {
	if _, isCheckpoint := partitionOfKey(key); isCheckpoint {
		var checkpoint storev1.PartitionCheckpoint
		_, err := n.shared.get(ctx, key, &checkpoint)
		return []string{checkpoint.GetObject()}, err
	}
	var s storev1.SharedSummary
	_, err = n.shared.get(ctx, key, &s)
	return objectsOf(&s), err
}

func objectsOf(s *storev1.SharedSummary) (names []string) {
	for _, merged := range s.GetMerged() {
		names = append(names, merged.GetObject())
	}
	if s.GetMarks() != "" {
		names = append(names, s.GetMarks())
	}
	return names
}
