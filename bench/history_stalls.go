package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const (
	smallName  = "small"
	smallPause = 5 * time.Millisecond
	// fullFileBytes is above the size of a log's segment, so that it is the data file that fills.
	fullFileBytes = 24 * mebibyte
)

func (l *lab) smallWriterTrial() error {
	const source = "source"
	h := l.week()
	_, err := l.withSummaryd(func(s *summaryd) error {
		writer, err := dial(l.ctx, s.addr)
		if err != nil {
			return err
		}
		defer writer.conn.Close()
		phases := []struct {
			name string
			work func() error
		}{
			{fmt.Sprintf("a load of %v, and its checkpoints", h), func() error { return h.load(s.client, source) }},
			{"a merge of them", func() error { return cmp.Or(s.mergeFrom(source), h.checkHeld(s.client, summaryName)) }},
			{"a backup", s.discardBackup},
			// The blocks are freed after the reply.
			{"a delete", func() error {
				defer time.Sleep(2 * time.Second)
				return cmp.Or(s.remove(source), s.remove(summaryName))
			}},
		}
		total := 0
		for _, phase := range phases {
			rows, longest, err := writer.writeDuring(phase.work)
			if err != nil {
				return fmt.Errorf("%s: %w", phase.name, err)
			}
			total += rows
			printFigure(smallWriterName, fmt.Sprintf("longest of %d writes during %s", rows, phase.name), longest.Seconds(), 0.25, formatSeconds)
		}
		result, err := writer.query(smallName)
		return cmp.Or(err, checkCount(result.GetCount(), total))
	})
	return err
}

// writeDuring writes single rows to smallName for as long as work runs.
func (c *client) writeDuring(work func() error) (rows int, longest time.Duration, err error) {
	ended := make(chan error, 1)
	go func() { ended <- work() }()
	for {
		wait, err := timed(func() error { return c.writeRow() })
		if err != nil {
			return 0, 0, errors.Join(err, <-ended)
		}
		rows++
		longest = max(longest, wait)
		select {
		case err := <-ended:
			return rows, longest, err
		case <-time.After(smallPause):
		}
	}
}

func (c *client) discardBackup() error {
	backup, err := summaryv1.NewAdminServiceClient(c.conn).Backup(c.ctx, &summaryv1.BackupRequest{})
	for err == nil {
		_, err = backup.Recv()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// fullDiskTrial stands a limit on the size of files in for a full disk, which takes privileges to make.
func (l *lab) fullDiskTrial() error {
	command, err := l.ours("summaryd")
	if err != nil {
		return err
	}
	launch := []string{"sh", "-c", fmt.Sprintf(`ulimit -f %d && exec "$0" "$@"`, fullFileBytes/512), command.Path}
	_, err = l.withLaunched(launch, func(s *summaryd) error {
		err := history{sets: 100, minutes: 100 * minutesPerDay}.load(s.client, summaryName)
		if code := status.Code(err); code != codes.Unavailable && code != codes.ResourceExhausted {
			return errors.Join(errors.New("the load was not refused for want of space"), err)
		}
		if err := s.remove(summaryName); err != nil {
			return err
		}
		start := time.Now()
		for s.writeRow() != nil && time.Since(start) < patience && l.ctx.Err() == nil {
			time.Sleep(smallPause)
		}
		wait := time.Since(start)
		// The clean stop shows that the data file takes the new rows, and not only the log.
		h := history{sets: 100, minutes: minutesPerDay / 2}
		err = cmp.Or(h.load(s.client, summaryName), s.restart(), h.checkHeld(s.client, summaryName))
		what := fmt.Sprintf("first write after `delete`, with the file at a limit of %s", formatBytes(fullFileBytes))
		printRow("`"+fullDiskName+"`", what, formatSeconds(wait.Seconds()), "resumes, with no restart", yesOrNo(err == nil))
		return err
	})
	return err
}
