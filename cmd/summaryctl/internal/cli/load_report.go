package cli

import (
	"errors"
	"fmt"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/load"
	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/internal/rows"
)

// reportLoad notes the rows of a load that were left out, and returns its error, if any, with the
// number that were counted.
func (a *app) reportLoad(result load.Result, err error) error {
	var firstBad string
	if result.Skipped.FirstBad != nil {
		firstBad = withFlags(result.Skipped.FirstBad)
	}
	for _, group := range []struct {
		rows uint64
		why  string
	}{
		{result.Skipped.MissingNumber, "with a missing number"},
		{result.Skipped.EmptyItem, "with an empty item"},
		{result.Skipped.Header, "repeating the header"},
		{result.Skipped.Totals.Rows, "of totals, " + placeText(result.Skipped.Totals) + " (--keep-totals counts such rows)"},
		{result.Skipped.Bad, "as bad, starting with " + firstBad},
		{result.Totals.GetExpired(), "older than the summary retains"},
	} {
		if group.rows > 0 {
			a.notef("Skipped %s %s.", rowsText(group.rows), group.why)
		}
	}
	a.reportDoubts(result.Doubts)
	a.reportUnchanged(result.Unchanged)
	if _, badRow := errors.AsType[*rows.RowError](err); badRow {
		err = fmt.Errorf("%w (--skip-bad skips such rows)", err)
	}
	if err != nil {
		return fmt.Errorf("%w\n%s", err, countedText(result))
	}
	return nil
}

func (a *app) reportDoubts(doubts rows.Doubts) {
	if totals := doubts.Totals; totals.Rows > 0 {
		a.notef("Took %s named like totals for data, %s, as no amount there is a sum and more rows follow; --keep-totals confirms that.",
			rowsText(totals.Rows), placeText(totals))
	}
}

func (a *app) reportUnchanged(files []string) {
	switch others := len(files) - 1; {
	case others == 0:
		a.notef("%s: it is counted already, and has no new rows (--again counts it once more).", files[0])
	case others > 0:
		a.notef("%s and %s are counted already, and have no new rows (--again counts them once more).",
			files[0], printable.Plural(uint64(others), "other file"))
	}
}

func placeText(finding rows.Finding) string {
	if finding.Rows > 1 {
		return fmt.Sprintf("first at %s:%d", finding.File, finding.Line)
	}
	return fmt.Sprintf("at %s:%d", finding.File, finding.Line)
}

// countedText says where a load that failed leaves the summary.
func countedText(result load.Result) string {
	text := "Counted " + rowsText(result.Totals.GetAccepted()) + " before that."
	switch {
	case result.Totals.GetAccepted() == 0:
		text = "No rows were counted."
	case result.Gaps:
		text = "Counted " + rowsText(result.Totals.GetAccepted()) + ", which need not be the first ones: the other nodes kept their shares."
	}
	if result.InDoubt > 0 {
		text += " The server may also have " + rowsText(result.InDoubt) + " that it did not acknowledge."
	}
	return text
}

func rowsText(n uint64) string { return printable.Plural(n, "row") }
