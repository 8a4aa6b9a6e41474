package cli

import (
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/printable"
)

// print writes a command's result: the reply with --json, else the tables. A command calls it once.
func (a *app) print(reply proto.Message, tables ...*render.Table) error {
	if a.json {
		return render.WriteJSON(a.stdout, reply)
	}
	return a.printTables(tables...)
}

// printFields is print for a result that is no reply of the service.
func (a *app) printFields(fields map[string]any, tables ...*render.Table) error {
	if a.json {
		return render.WriteFields(a.stdout, fields)
	}
	return a.printTables(tables...)
}

func (a *app) printTables(tables ...*render.Table) error {
	if a.csv {
		return render.WriteCSV(a.stdout, onTerminal(a.stdout), tables...)
	}
	return render.WriteTables(a.stdout, tables...)
}

// answerTables lays out the answer to a query, and notes what the tables cannot show.
func (a *app) answerTables(request *summaryv1.QueryRequest, answer *summaryv1.QueryResponse) []*render.Table {
	a.warnPartial("answer", answer.GetUnreachable())
	if len(answer.GetResults()) == 0 {
		a.notef("No rows match.")
	} else if last := answer.GetResults()[len(answer.GetResults())-1]; last.Earlier != nil && last.GetEnd().AsTime().After(time.Now()) {
		a.notef("The range is still filling until %s, so its counts and sums are short beside the earlier ones.", last.GetEnd().AsTime().Format(time.RFC3339))
	}
	a.noteLimit(request.GetLimit(), answer.GetGroups())
	switch {
	case a.json:
		return nil
	case a.csv:
		return render.Answer(request, answer, render.Flat)
	case a.bars:
		return render.Answer(request, answer, render.WithBars)
	}
	return render.Answer(request, answer, render.Plain)
}

func (a *app) noteLimit(limit, groups uint32) {
	if groups > limit {
		a.notef("These are the first %d of %s groups.", limit, printable.Count(int(groups)))
	}
}

// warnPartial names the peers, if any, that an answer or a merge leaves out.
func (a *app) warnPartial(what string, unreachable []string) {
	if len(unreachable) > 0 {
		a.notef("Warning: the %s is partial. Unreachable: %s.", what, strings.Join(unreachable, ", "))
	}
}

// notef tells the user something that is not a result, on standard error, and ends the line.
func (a *app) notef(format string, args ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		fmt.Fprintln(a.stderr, printable.Escape(strings.ReplaceAll(line, "\t", "  ")))
	}
}
