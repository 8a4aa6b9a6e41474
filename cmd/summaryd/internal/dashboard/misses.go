package dashboard

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/question"
)

// showMisses warns of each value in a label's field that no row has, with links to what may be meant.
func (p *summaryPage) showMisses(ctx context.Context, selection *summaryv1.Selection) {
	values := proto.CloneOf(selection)
	values.Match = nil
	misses, _ := question.Misses(ctx, p.summaries, p.Name, values, p.hasRows) // The answer stands without advice.
	for _, miss := range misses {
		warning := problem{Message: fmt.Sprintf("No row in this range has %.220q as its %s. Did you mean:", miss.Value, miss.Label)}
		field := wherePrefix + miss.Label
		if miss.Match != "" {
			target := p.address.with(field, "")
			target["match"] = slices.Concat(target["match"], []string{miss.Match})
			warning.Remedies = []shortcut{{Name: miss.Match, Link: target.link()}}
		}
		for _, value := range miss.Near {
			warning.Remedies = append(warning.Remedies, shortcut{Name: filterText(value), Link: p.address.with(field, filterText(value)).link()})
		}
		p.Misses = append(p.Misses, warning)
	}
}
