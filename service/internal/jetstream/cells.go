package jetstream

// Cells returns how many cells the node's partitions hold.
func (n *Node) Cells() (cells int) {
	for _, p := range n.partitions {
		cells += p.state().replica.Cells()
	}
	return cells
}
