package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/storage"
)

func newCheckCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "check --data DIR",
		Short: "Look for damage in a data directory",
		Long: `Read all of a data directory that no server is using, and list its summaries with any
damage. It changes nothing. The exit status is 1 if anything is damaged.`,
		Example: "  summaryctl check --data summaryd-data",
		RunE: func(*cobra.Command, []string) error {
			if a.dataDir == "" {
				return usagef("check works with no server; name the directory with --data DIR")
			}
			summaries, err := service.Check(a.dataDir)
			if err != nil {
				return a.explainLock(err)
			}
			if a.warnDamaged(summaries) {
				a.exitStatus = exitFailure
			} else {
				a.notef("No damage found in %s.", a.dataDir)
			}
			return a.print(&summaryv1.ListSummariesResponse{Summaries: summaries}, render.Summaries(summaries))
		},
	}
}

// explainLock is for the commands that need the data directory to themselves.
func (a *app) explainLock(err error) error {
	if errors.Is(err, storage.ErrLocked) {
		return fmt.Errorf("%s is in use by a server or another summaryctl; stop that first", a.dataDir)
	}
	return err
}

// warnDamaged names each damaged summary with its cause, and reports whether there is any.
func (a *app) warnDamaged(summaries []*summaryv1.Summary) (found bool) {
	for _, summary := range summaries {
		if damage := summary.GetDamage(); damage != "" {
			a.notef("Warning: summary %s is damaged: %s.", summary.GetName(), damage)
			found = true
		}
	}
	return found
}
