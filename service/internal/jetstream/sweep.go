package jetstream

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	js "github.com/nats-io/nats.go/jetstream"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
)

// sweep frees what deleted summaries and interrupted writes have left. It acts only on what leaders
// have told it.
func (n *Node) sweep(ctx context.Context) error {
	return errors.Join(n.dropDeleted(ctx), n.sweepObjects(ctx))
}

func (n *Node) dropDeleted(ctx context.Context) error {
	known := map[string]summary{}
	for _, p := range n.partitions {
		for _, held := range p.progress().replica.list() {
			name, id := held.Name, held.ID
			s, seen := known[name]
			if !seen {
				var err error
				if s, err = n.lookUp(ctx, name); err != nil {
					return err
				}
				known[name] = s
			}
			if !n.isGone(s.SharedSummary, id) {
				continue
			}
			if _, err := p.append(ctx, &storev1.PartitionRecord{Name: name, Summary: id, Drop: true}); err != nil {
				return err
			}
		}
	}
	return nil
}

// isGone reports whether the summary with an id went so long ago that no read of it is still starting.
func (n *Node) isGone(now *storev1.SharedSummary, id uint64) bool {
	deletedMs := now.GetDeletedUnixMs()
	return deletedMs != 0 && time.Since(time.UnixMilli(deletedMs)) > n.config.Tuning.SweepEvery &&
		(now.GetId() > id || (now.GetId() == id && now.GetSpec() == nil))
}

func (n *Node) sweepObjects(ctx context.Context) error {
	listed := time.Now()
	objects, err := n.listObjects(ctx)
	if err != nil {
		return err
	}
	used := map[string]bool{}
	for _, object := range objects {
		names, err := n.objectsUnder(ctx, keyOfObject(object.Name))
		if err != nil {
			return err
		}
		if used[object.Name] = slices.Contains(names, object.Name); !used[object.Name] && listed.Sub(object.ModTime) > n.config.Tuning.AbandonedAfter {
			n.discard(ctx, object.Name)
		}
	}
	n.merged.keepOnly(used)
	return n.sweepChunks(ctx, objects, listed)
}

// sweepChunks frees what a node had stored of an object when it died.
func (n *Node) sweepChunks(ctx context.Context, objects []*js.ObjectInfo, listed time.Time) error {
	ids, err := subjectsUnder(ctx, n.api, objectsStream, chunksPrefix)
	if err != nil {
		return err
	}
	stream, err := ledStream(ctx, n.api, objectsStream)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if slices.ContainsFunc(objects, func(object *js.ObjectInfo) bool { return object.NUID == id }) {
			continue
		}
		last, err := stream.GetLastMsgForSubject(ctx, chunksPrefix+id)
		if err == nil && listed.Sub(last.Time) > n.config.Tuning.AbandonedAfter {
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
	if !strings.HasPrefix(key, summaryPrefix) {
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
