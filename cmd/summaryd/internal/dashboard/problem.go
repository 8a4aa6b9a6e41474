package dashboard

import (
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// problem is why a page has no answer, with the links that lead to one.
type problem struct {
	Message  string
	Remedies []shortcut
}

// remedies are the flags that the service's messages name, and the controls that stand for them.
var remedies = []struct{ flag, control, offer, param, value string }{
	{"--local", `"this node only"`, "Ask this node only", "cluster", "false"},
	{"--allow-partial", `"allow partial"`, "Allow a partial answer", "allow_partial", "true"},
}

func (v *visit) explain(err error) *problem {
	p := &problem{Message: status.Convert(err).Message()}
	if status.Code(err) == codes.InvalidArgument {
		return p // It may quote what was typed.
	}
	for _, r := range remedies {
		if strings.Contains(p.Message, r.flag) {
			p.Message = strings.ReplaceAll(p.Message, r.flag, r.control)
			p.Remedies = append(p.Remedies, shortcut{Name: r.offer, Link: v.address.with(r.param, r.value).link()})
		}
	}
	if len(v.Unreachable) > 0 {
		p.Remedies = append(p.Remedies, shortcut{Name: "See the peers", Link: "/peers"})
	}
	return p
}

type failurePage struct {
	Title, Hint string
	Problem     *problem
}

func (failurePage) templateName() string { return "failure.html" }

func newFailurePage(v *visit, err error) failurePage {
	p := failurePage{Title: "This page cannot be shown", Problem: v.explain(err)}
	switch status.Code(err) {
	case codes.NotFound:
		p.Title = "No such summary"
	case codes.Unauthenticated:
		p.Title = "This server needs a token"
		p.Hint = "Reload the page, and give the token as the password. Any user name will do."
	}
	return p
}
