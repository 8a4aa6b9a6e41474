package cli

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/load"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/rows"
)

// valueCheck keeps a forgotten --value from raising a summary's count and not its sum.
type valueCheck struct {
	job       load.Job
	countRows bool
	// valueless is set once the summary is known to have no values.
	valueless bool
}

func (c *valueCheck) check(ctx context.Context, file *rows.Reader) error {
	switch {
	case c.countRows && file.ReadsValues():
		return errors.New("--count-rows is for a stats or outlier summary, and for rows with columns; a file of lines gives values")
	case c.countRows || c.valueless || !file.CountsOnly():
		return nil
	}
	for _, node := range c.job.Servers() {
		answer, err := node.Client.Query(ctx, &summaryv1.QueryRequest{Name: c.job.Name})
		if err != nil && status.Code(err) != codes.NotFound {
			return err
		}
		for _, result := range answer.GetResults() {
			if result.GetStats() != nil {
				return errors.New("the summary has values, and these rows would add to its count but not to its sum; " +
					"name their column with --value, or give --count-rows")
			}
		}
	}
	c.valueless = true
	return nil
}
