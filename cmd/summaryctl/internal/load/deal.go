package load

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"
)

// newDeal returns the deal for a file that starts at this turn.
func (r *reader) newDeal() deal {
	nodes := r.Servers()
	if len(nodes) == 1 {
		return deal{Shares: 1}
	}
	var ids []string
	for _, node := range nodes {
		ids = append(ids, node.ID)
	}
	slices.Sort(ids)
	return deal{Shares: uint32(len(nodes)), Turn: r.turn, Nodes: xxh3.HashString(fmt.Sprintf("%q", ids)), Reading: xxh3.HashString(r.Reading)}
}

// beginDeal gives each node a share of a new place.
func (r *reader) beginDeal(p *place) {
	p.Deal = r.newDeal()
	for node := range r.Servers() {
		p.shares = append(p.shares, &share{number: node, node: node})
	}
}

// resumeDeal finds the node of each share of a place, and returns the cursor that is furthest behind.
// A share stays with the node that holds it, whose id a restore may have changed.
func (r *reader) resumeDeal(p *place) (behind cursor, _ error) {
	now := r.newDeal()
	if p.Deal.Shares != now.Shares {
		return behind, fmt.Errorf("it was loaded onto %s, and this load goes to %s; load it as before, or with --again to count all its rows once more",
			nodesText(p.Deal.Shares), nodesText(now.Shares))
	}
	shares := make([]*share, now.Shares)
	taken := make([]bool, now.Shares)
	for _, s := range p.shares {
		if s.offset > 0 && s.stored.Deal.Turn != p.Deal.Turn {
			return behind, errors.New("two loads scattered it at once, and dealt its rows differently; delete the summary on each node, and load it again")
		}
		if s.number < len(shares) && shares[s.number] == nil && !taken[s.node] {
			shares[s.number], taken[s.node] = s, true
		}
	}
	for number, s := range shares {
		if s != nil {
			continue
		}
		if p.Deal.Nodes != now.Nodes && !r.Resume {
			return behind, errors.New("it was scattered over other nodes; load it over those, " +
				"or give --resume if the rows of those that are gone are lost, to send their shares to the new ones")
		}
		node := slices.Index(taken, false)
		shares[number], taken[node] = &share{number: number, node: node}, true
	}
	behind = slices.MinFunc(shares, func(a, b *share) int { return cmp.Compare(a.stored.Mark.Length, b.stored.Mark.Length) }).stored
	if behind.Rows == p.Rows {
		behind = p.cursor
	}
	// Other flags could skip other rows, and so number the rest differently.
	if behind.Mark != p.Mark && p.Deal.Reading != now.Reading {
		return behind, errors.New("its scattered load broke off with some nodes ahead of others; first run it again with the flags that it had")
	}
	p.shares = shares
	p.Deal.Nodes, p.Deal.Reading = now.Nodes, now.Reading
	return behind, nil
}

func nodesText(n uint32) string {
	if n == 1 {
		return "one node"
	}
	return fmt.Sprintf("%d nodes with --scatter", n)
}
