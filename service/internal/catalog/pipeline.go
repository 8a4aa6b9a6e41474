package catalog

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/summaryd/summaryd/service/internal/fault"
)

const (
	queueLength = 1024
	// maxGroupBytes ends a group even though more is waiting, so that the summaries are kept busy.
	maxGroupBytes = 4 << 20
)

// job is a turn in the queue: writes that go into one record, or a function that runs between two records.
type job struct {
	writes  []*write
	between func()
}

// committer admits and logs the writes.
type committer struct {
	// intake is held for reading while a write is queued, so that none is once closed is set.
	intake sync.RWMutex
	closed bool
	queue  chan job

	// group is the writes that are admitted and not yet on disk. Only the commit loop touches it.
	group      []*write
	groupBytes int

	// log is nil until the first record, so that a catalog that only reads writes nothing.
	log Log
	// nextRecord is the number of the log's next record.
	nextRecord atomic.Uint64
	logBytes   atomic.Int64
	logFailing atomic.Bool
}

var errShuttingDown = fault.New(fault.ShuttingDown, "the server is shutting down; try again once it is back")

func (c *Catalog) enqueue(ctx context.Context, j job) error {
	c.intake.RLock()
	defer c.intake.RUnlock()
	if c.closed {
		return errShuttingDown
	}
	select {
	case c.queue <- j:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Catalog) commitLoop() {
	for first := range c.queue {
		c.Requests.Trim(c.Now().TrustedMs)
		c.take(first)
		for taken := 1; len(c.queue) > 0 && taken < queueLength && c.groupBytes < maxGroupBytes; taken++ {
			c.take(<-c.queue)
		}
		c.commit()
	}
}

func (c *Catalog) take(j job) {
	if j.between != nil {
		c.commit()
		j.between()
		return
	}
	if len(j.writes) > 1 {
		c.admitAll(j.writes)
		return
	}
	w := j.writes[0]
	if err := c.admit(w); err != nil {
		c.fail(w, err)
		return
	}
	c.addToGroup(w)
}

func (c *Catalog) admit(w *write) error {
	if err := cmp.Or(c.haltedBy(), w.summary.damage()); err != nil {
		return err
	}
	return c.Admit(w.Write, func() { c.drain(w.summary) })
}

func (c *Catalog) addToGroup(w *write) {
	c.group = append(c.group, w)
	c.groupBytes += len(w.Batch)
}

// takeBack fails the writes that were admitted last.
func (c *Catalog) takeBack(writes []*write, err error) {
	for _, w := range slices.Backward(writes) {
		w.TakeBack()
		c.fail(w, err)
	}
}

// drain returns once every admitted write of a summary is applied or has failed.
func (c *Catalog) drain(s *summary) {
	c.commit()
	drained := make(chan struct{})
	s.turns.add(func() { close(drained) })
	s.turns.runFirst()
	<-drained
}

// commit logs the group, and passes each write to its summary.
func (c *Catalog) commit() {
	group := c.group
	if len(group) == 0 {
		return
	}
	c.group, c.groupBytes = nil, 0
	if err := c.logGroup(group); err != nil {
		c.takeBack(group, err)
		return
	}
	var idle []*summary
	for _, w := range group {
		s := w.summary
		s.durable.Store(true)
		if s.turns.add(func() { c.apply(w) }) && !slices.Contains(idle, s) {
			idle = append(idle, s)
		}
	}
	for _, s := range idle {
		go s.turns.run()
	}
}

func (c *Catalog) apply(w *write) {
	response := c.Apply(w.Write)
	response.Created = w.creates
	if c.owes(1) {
		c.askForCheckpoint()
	}
	c.finish(w, response, nil)
}

func (c *Catalog) fail(w *write, err error) {
	if w.Chain != nil {
		w.Chain.Broken = true
	}
	c.finish(w, nil, err)
}

// cut calls atCut between two records of the log. It then calls each with every summary, at the moment
// when that has applied just the records before. The caller must keep the queue from being closed.
func (c *Catalog) cut(atCut func(), each func(*summary)) []*summary {
	var pending sync.WaitGroup
	listed := make(chan []*summary)
	c.queue <- job{between: func() {
		atCut()
		summaries := c.durableSummaries()
		pending.Add(len(summaries))
		for _, s := range summaries {
			s.turns.add(func() {
				defer pending.Done()
				each(s)
			})
		}
		listed <- summaries
	}}
	summaries := <-listed
	for _, s := range summaries {
		s.turns.runFirst()
	}
	pending.Wait()
	return summaries
}
