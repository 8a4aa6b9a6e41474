package model

import (
	"slices"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
)

// maxReceipts is how many copies of one origin are remembered. One that is forgotten sends all again.
const maxReceipts = 32

// Receipt is the state of one node's copy of an origin. Another node keeps it once it has had all of that.
type Receipt struct {
	Copy, Stamp, Version uint64
	// Alterations are those of the keeper's spec. After another it may keep rows that it passed over.
	Alterations int
}

// ReceiptOf reads a receipt's stored form.
func ReceiptOf(message *storev1.Receipt) Receipt {
	return Receipt{message.GetCopy(), message.GetStamp(), message.GetVersion(), int(message.GetAlterations())}
}

// Proto returns the receipt's stored form.
func (r Receipt) Proto() *storev1.Receipt {
	return &storev1.Receipt{Copy: r.Copy, Stamp: r.Stamp, Version: r.Version, Alterations: uint32(r.Alterations)}
}

// InSight returns the receipt of a node that has had only the cells that had not expired on the other.
func (r Receipt) InSight() Receipt {
	r.Copy = ^r.Copy
	return r
}

// Receipts are those of one origin, oldest first. They never change.
type Receipts []Receipt

// ReceiptsOf reads the stored form of some receipts.
func ReceiptsOf(messages []*storev1.Receipt) (receipts Receipts) {
	for _, message := range messages {
		receipts = append(receipts, ReceiptOf(message))
	}
	return receipts
}

// Protos returns the stored form of each.
func (r Receipts) Protos() (messages []*storev1.Receipt) {
	for _, receipt := range r {
		messages = append(messages, receipt.Proto())
	}
	return messages
}

// Under returns those that still hold under a spec.
func (r Receipts) Under(spec *Spec) Receipts {
	return slices.DeleteFunc(slices.Clone(r), func(receipt Receipt) bool { return receipt.Alterations != spec.Alterations() })
}

// Find returns the receipt for a copy, or the zero one.
func (r Receipts) Find(id uint64) Receipt {
	if i := slices.IndexFunc(r, func(receipt Receipt) bool { return receipt.Copy == id }); i >= 0 {
		return r[i]
	}
	return Receipt{}
}

// After returns the receipts once some deltas have been merged under a spec.
func (r Receipts) After(deltas []Delta, spec *Spec) Receipts {
	r = r.Under(spec)
	for _, delta := range deltas {
		delta.Until.Alterations = spec.Alterations()
		r = append(slices.DeleteFunc(r, func(receipt Receipt) bool { return receipt.Copy == delta.Until.Copy }), delta.Until)
	}
	return r[max(len(r)-maxReceipts, 0):]
}

// Delta says that an offer has what changed in a copy between two states: the cells with a later stamp
// than Since, and the places of its version or a later one.
type Delta struct{ Since, Until Receipt }
