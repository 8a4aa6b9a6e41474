package model

import (
	"encoding"
	"errors"
	"fmt"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// Sketch is the content of a cell. Only the Kind that made it knows more of it.
type Sketch interface {
	encoding.BinaryAppender
	Count() uint64
	MemoryBytes() int
}

// The features that the service asks a kind about.
const (
	TakesValues      = kinds.TakesValues
	TakesItems       = kinds.TakesItems
	TakesWeights     = kinds.TakesWeights
	TakesBareRows    = kinds.TakesBareRows
	AnswersQuantiles = kinds.AnswersQuantiles
	AnswersTop       = kinds.AnswersTop
	AnswersStats     = kinds.AnswersStats
	AnswersMedian    = kinds.AnswersMedian
	AnswersDistinct  = kinds.AnswersDistinct
	KeepsValues      = kinds.KeepsValues
)

// Ask is a valid question for a sketch.
type Ask struct {
	Quantiles []float64
	Below     []float64
	Top       int
	CountOf   []string
}

// Kind adapts one algorithm, with its options, to the cell table.
type Kind struct {
	*kinds.Kind
	// MaxWeight is the most that a summary's rows may weigh together.
	MaxWeight uint64

	empty Sketch
	clone func(Sketch) Sketch
	// add applies some admitted rows, in order.
	add    func(Sketch, []row) error
	decode func([]byte) (Sketch, error)
	merge  func([]Sketch) (Sketch, error)
	// absorb, if set, merges an encoded sketch into another without making it.
	absorb func(Sketch, []byte) error
	answer func(Sketch, Ask, *summaryv1.Result) error
}

// builder makes the Kind for a spec that has its defaults.
type builder func(*summaryv1.Spec) (*Kind, error)

var builders = map[string]builder{}

// register is called by each adapter's file, with a name from the table of kinds.
func register(name string, build builder) { builders[name] = build }

// newKind builds the adapter for a spec's kind, and sets the kind in filled with its defaults.
func newKind(given, filled *summaryv1.Spec) (*Kind, error) {
	kind := kinds.Of(given)
	if kind == nil {
		return nil, errors.New(`no kind is set; give one, such as "quantile": {}`)
	}
	kind.Fill(filled, given)
	if kind.Has(kinds.Judges) {
		filled.Kind = &summaryv1.Spec_Outlier{Outlier: withDefaults(given.GetOutlier())}
	}
	return builders[kind.Name](filled)
}

// CheckWeight refuses a total weight that the kind cannot hold.
func (k *Kind) CheckWeight(weight uint64) error {
	if weight <= k.MaxWeight {
		return nil
	}
	return fault.New(fault.WeightOverflow, "the total weight would pass %d, the most that kind %s holds; use smaller weights or a new summary",
		k.MaxWeight, k.Name)
}

// Merge combines sketches, all at once and in the order given. The result may be one of them, so
// it is only to be read.
func (k *Kind) Merge(sketches []Sketch) (Sketch, error) {
	switch len(sketches) {
	case 0:
		return k.empty, nil
	case 1:
		return sketches[0], nil
	default:
		return k.merge(sketches)
	}
}

// Answer sets the count of a result and the fields that belong to the kind.
func (k *Kind) Answer(sketch Sketch, ask Ask, result *summaryv1.Result) error {
	result.Count = sketch.Count()
	return k.answer(sketch, ask, result)
}

// librarySketch is what every package under summaries gives: a pointer to its sketch type T.
type librarySketch[T any] interface {
	*T
	Sketch
	encoding.BinaryUnmarshaler
	Clone() *T
}

// adapter describes a kind in the library's own types.
type adapter[T any, S librarySketch[T]] struct {
	name      string
	maxWeight uint64 // 0 for the usual limit
	empty     S
	// fits reports whether a decoded sketch has the spec's options. Nil for a kind with none.
	fits   func(S) bool
	add    func(S, []row) error
	merge  func(...S) (S, error)
	absorb func(S, []byte) error // may be nil
	answer func(S, Ask, *summaryv1.Result) error
}

func (a adapter[T, S]) kind() *Kind {
	if a.maxWeight == 0 {
		a.maxWeight = 1<<63 - 1
	}
	kind := &Kind{
		Kind: kinds.Named(a.name), MaxWeight: a.maxWeight, empty: a.empty,
		clone:  func(s Sketch) Sketch { return S(s.(S).Clone()) },
		add:    func(s Sketch, rows []row) error { return a.add(s.(S), rows) },
		answer: func(s Sketch, ask Ask, result *summaryv1.Result) error { return a.answer(s.(S), ask, result) },
		decode: a.decode,
		merge:  a.mergeSketches,
	}

	if a.absorb != nil {
		kind.absorb = func(s Sketch, data []byte) error { return a.absorb(s.(S), data) }
	}
	return kind
}

func (a adapter[T, S]) decode(data []byte) (Sketch, error) {
	sketch := S(new(T))
	if err := sketch.UnmarshalBinary(data); err != nil {
		return nil, err
	}
	if a.fits != nil && !a.fits(sketch) {
		return nil, fmt.Errorf("the options of a %s sketch are not the spec's", a.name)
	}
	return sketch, nil
}

func (a adapter[T, S]) mergeSketches(sketches []Sketch) (Sketch, error) {
	typed := make([]S, len(sketches))
	for i, sketch := range sketches {
		typed[i] = sketch.(S)
	}
	return a.merge(typed...)
}
