package dashboard

import (
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/internal/question"
)

// The values of the parameter view.
const (
	answerView   = "answer"
	seriesView   = "series"
	outliersView = "outliers"
)

// scopes has the options of each view.
var scopes = map[string]question.Scope{
	answerView:   question.Selection | question.Query,
	seriesView:   question.Selection | question.Series,
	outliersView: question.Selection | question.Outliers,
}

// viewsOf returns the views of a summary, the one that suits it best first.
func viewsOf(spec *summaryv1.Spec) []string {
	views := []string{seriesView, answerView}
	switch {
	case spec.GetOutlier() != nil:
		return []string{outliersView, seriesView, answerView}
	case spec.GetBuckets() == nil:
		return []string{answerView}
	case kinds.Of(spec).Has(kinds.AnswersQuantiles | kinds.AnswersTop):
		views = []string{answerView, seriesView}
	}
	if spec.GetBucket() != nil {
		views = append(views, outliersView)
	}
	return views
}

// Tabs lead to the same selection in each view.
func (p *summaryPage) Tabs() (tabs []shortcut) {
	for _, view := range viewsOf(p.summary.GetSpec()) {
		tabs = append(tabs, shortcut{view, p.inView(view).link(), view == p.View})
	}
	return tabs
}

// inView returns the address of this selection in a view.
func (p *summaryPage) inView(view string) address {
	kept := p.address.shared(question.Selection).with("view", view)
	if view == outliersView || !kept.hasStart() {
		kept = kept.without("versus")
	}
	if p.View == outliersView && view != outliersView {
		return widenRange(kept, p.bucket())
	}
	return kept
}
