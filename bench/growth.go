package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const (
	growthFactor = 10
	endlessName  = "endless"
	// The endless ingest is measured after each of its stretches.
	endlessStretches      = 5
	endlessStretchBatches = 10_000
)

// growthJob is a load that is run at its usual size, and at growthFactor times that.
type growthJob struct {
	name  string
	usual int
	plan  func(size int) plan
}

// plan is a load whose requests are encoded, and a query of all that it wrote, with its check.
type plan struct {
	load, ask func(*client) error
}

// cost is what a plan took, in seconds and bytes.
type cost struct {
	load, ask, memory, file, restart float64
}

func (l *lab) growthJobs() []growthJob {
	return []growthJob{
		{"growth/rows", l.scaled(500) * batchRows, func(rows int) plan {
			return streamPlan(hybridSpec, usualItems(rows).feed())
		}},
		{"growth/label-sets", l.scaled(200), func(sets int) plan {
			return streamPlan(labelled(quantileSpec), newValues(sets*batchRows).feed().withLabels(sets))
		}},
		{"growth/buckets", l.scaled(200), func(buckets int) plan {
			return streamPlan(byMinute(hybridSpec), usualItems(buckets*batchRows).feed().withTimes(time.Minute))
		}},
		{"growth/summaries", l.scaled(100), summariesPlan},
		// A summary holds at most 1,024 origins.
		{"growth/origins", min(l.scaled(30), 100), originsPlan},
	}
}

func streamPlan(spec *summaryv1.Spec, f feed) plan {
	requests, check := f.encode(), f.check
	return plan{
		load: func(c *client) error {
			if err := c.create(summaryName, spec); err != nil {
				return err
			}
			return c.stream(requests, len(requests))
		},
		ask: func(c *client) error { return c.verify(check) },
	}
}

// oneSummaryEach returns requests that each create a summary of their own, and the names of those.
func oneSummaryEach(f feed) (requests []encoded, names []string) {
	for i, batch := range f.batches {
		names = append(names, fmt.Sprint("part-", i))
		update := &summaryv1.UpdateRequest{Name: names[i], Spec: hybridSpec, Batch: batch}
		requests = append(requests, encode(&summaryv1.UpdateStreamRequest{Update: update}))
	}
	return requests, names
}

func summariesPlan(summaries int) plan {
	requests, names := oneSummaryEach(usualItems(summaries * batchRows).feed())
	return plan{
		load: func(c *client) error { return c.stream(requests, len(requests)) },
		ask: func(c *client) error {
			for _, name := range names {
				result, err := c.query(name)
				if err := cmp.Or(err, checkCount(result.GetCount(), batchRows)); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

func originsPlan(origins int) plan {
	f := usualItems(origins * batchRows).feed()
	requests, names := oneSummaryEach(f)
	return plan{
		load: func(c *client) error {
			err := c.stream(requests, len(requests))
			for i := 0; i < len(names) && err == nil; i++ {
				err = c.mergeFrom(names[i])
			}
			return err
		},
		ask: func(c *client) error { return c.verify(f.check) },
	}
}

// mergeFrom merges a summary's snapshot into summaryName.
func (c *client) mergeFrom(name string) error { return c.merge(name, summaryName) }

func (c *client) merge(name, target string) error {
	snapshot, err := c.Serialize(c.ctx, &summaryv1.SerializeRequest{Name: name})
	if err != nil {
		return err
	}
	merge, err := c.Merge(c.ctx)
	if err != nil {
		return err
	}
	next := &summaryv1.MergeRequest{Part: &summaryv1.MergeRequest_Header{Header: &summaryv1.MergeHeader{Name: target}}}
	// After a failed Send, CloseAndRecv gives the cause.
	for merge.Send(next) == nil {
		piece, err := snapshot.Recv()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		next = &summaryv1.MergeRequest{Part: &summaryv1.MergeRequest_Chunk{Chunk: piece.GetChunk()}}
	}
	_, err = merge.CloseAndRecv()
	return err
}

// measure runs a plan, kills the server, and checks that a new one gives the right answer too.
func (p plan) measure(s *summaryd) (cost, error) {
	load, err := timed(func() error { return p.load(s.client) })
	if err != nil {
		return cost{}, err
	}
	ask, err := timed(func() error { return p.ask(s.client) })
	if err != nil {
		return cost{}, err
	}
	memory := peakBytes(s.process)
	file, err := s.fileBytes()
	if err != nil {
		return cost{}, err
	}
	restart, err := s.crash()
	if err != nil {
		return cost{}, err
	}
	return cost{load.Seconds(), ask.Seconds(), float64(memory), float64(file), restart.Seconds()}, p.ask(s.client)
}

// costs measures a plan on a new server for each repetition.
func (l *lab) costs(p plan) ([]cost, error) {
	costs := make([]cost, l.repetitions)
	for i := range costs {
		if _, err := l.withSummaryd(func(s *summaryd) (err error) { costs[i], err = p.measure(s); return err }); err != nil {
			return nil, err
		}
	}
	return costs, nil
}

var costColumns = []struct {
	title  string
	figure func(cost) float64
	format func(float64) string
}{
	{"load", func(c cost) float64 { return c.load }, formatSeconds},
	{"query", func(c cost) float64 { return c.ask }, formatSeconds},
	{"peak memory", func(c cost) float64 { return c.memory }, formatBytes},
	{"file", func(c cost) float64 { return c.file }, formatBytes},
	{"start after `kill -9`", func(c cost) float64 { return c.restart }, formatSeconds},
}

func printCostHeader(titles ...string) {
	for _, column := range costColumns {
		titles = append(titles, column.title)
	}
	printHeader(titles...)
}

func (l *lab) reportGrowth(jobs []growthJob) error {
	if len(jobs) > 0 {
		printCostHeader("row", "size")
	}
	for _, job := range jobs {
		usual, err := l.costs(job.plan(job.usual))
		if err != nil {
			return fmt.Errorf("%s: %w", job.name, err)
		}
		large, err := l.costs(job.plan(job.usual * growthFactor))
		if err != nil {
			return fmt.Errorf("%s, enlarged: %w", job.name, err)
		}
		cells := []string{"`" + job.name + "`", fmt.Sprintf("%d → %d", job.usual, job.usual*growthFactor)}
		for _, column := range costColumns {
			from, to := medianOf(usual, column.figure), medianOf(large, column.figure)
			cells = append(cells, fmt.Sprintf("%s → %s (%.1f x)", column.format(from), column.format(to), to/from))
		}
		printRow(cells...)
	}
	return nil
}

// reportEndless feeds one hybrid cell stretch after stretch, on one data directory.
func (l *lab) reportEndless() error {
	requests, batches := usualItems(ingestBatches*batchRows).feed().encode(), l.scaled(endlessStretchBatches)
	printCostHeader("`" + endlessName + "`: rows so far")
	_, err := l.withSummary(hybridSpec, func(s *summaryd) error {
		for stretch := 1; stretch <= endlessStretches; stretch++ {
			rows := stretch * batches * batchRows
			c, err := plan{
				load: func(c *client) error { return c.stream(requests, batches) },
				ask:  func(c *client) error { return c.verify(hasCount(rows)) },
			}.measure(s)
			if err != nil {
				return fmt.Errorf("%s: %w", endlessName, err)
			}
			cells := []string{fmt.Sprintf("%g M", float64(rows)/1e6)}
			for _, column := range costColumns {
				cells = append(cells, column.format(column.figure(c)))
			}
			printRow(cells...)
		}
		return nil
	})
	return err
}
