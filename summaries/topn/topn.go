// Package topn holds the answers that the cms, spacesaving and hybrid sketches have in common.
package topn

// Item is what a sketch knows of one item's total weight.
type Item struct {
	Item string
	// Estimate is the sketch's best figure. It lies between Low and High.
	Estimate uint64
	// Low and High enclose the true weight, always: they are not a confidence interval.
	Low, High uint64
	// Certain means that no item missing from the list weighs more than this one.
	Certain bool
}

// List is the leading items of a sketch.
type List struct {
	// Items go by falling Estimate, ties by the item's bytes.
	Items []Item
	// UnlistedHigh bounds the true weight of every item that is not in Items.
	UnlistedHigh uint64
}
