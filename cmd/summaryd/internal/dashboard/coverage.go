package dashboard

import (
	"fmt"
	"net/url"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
	"github.com/summaryd/summaryd/internal/question"
)

// localQuery makes a page ask only this node.
const localQuery = "?cluster=false"

// coversPeers reads the parameter cluster, which on a page is true unless it says otherwise.
func coversPeers(values url.Values) (bool, error) {
	params := web.NewParams(url.Values{"cluster": values["cluster"]}.Encode())
	covers := params.Text("cluster") == "" || params.Question("", question.Nodes).Selection.Cluster
	return covers, params.Err()
}

// shareText says that a page leaves nodes out. It is empty if it does not.
func shareText(covered, known uint32) string {
	if covered == known {
		return ""
	}
	return fmt.Sprintf("This page covers %d of %d nodes.", covered, known)
}
