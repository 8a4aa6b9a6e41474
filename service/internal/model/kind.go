package model

import (
	"encoding"
	"errors"
	"fmt"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// Sketch is the content of a cell. Only the Kind that made it knows more of it.
type Sketch interface {
	encoding.BinaryAppender
	Count() uint64
	MemoryBytes() int
}

// Feature is a set of things that a kind takes or answers.
type Feature uint16

// What a kind takes, then what it answers.
const (
	TakesValues Feature = 1 << iota
	TakesItems
	TakesWeights
	// TakesBareRows marks a kind for which a row needs no value.
	TakesBareRows

	AnswersQuantiles
	AnswersTop
	// AnswersStats marks a kind whose results have the figures of stats.
	AnswersStats
	AnswersMedian
	AnswersDistinct
	// KeepsValues marks a kind whose cells are stored in pages, and are too large to send for a query.
	KeepsValues
)

// Ask is a valid question for a sketch.
type Ask struct {
	Quantiles []float64
	Top       int
	CountOf   []string
}

// Kind adapts one algorithm, with its options, to the cell table.
type Kind struct {
	Name string
	// MaxWeight is the most that a summary's rows may weigh together.
	MaxWeight uint64

	features Feature
	empty    Sketch
	clone    func(Sketch) Sketch
	// add applies rows [from, to) of an admitted batch. The version is the origin's before them: each
	// row that weighs something takes the next.
	add    func(sketch Sketch, batch *Batch, from, to int, version uint64) error
	decode func([]byte) (Sketch, error)
	merge  func([]Sketch) (Sketch, error)
	answer func(Sketch, Ask, *summaryv1.Result) error
}

// newKind builds the adapter for a spec's kind, and sets the kind in filled with its defaults.
func newKind(given, filled *summaryv1.Spec) (*Kind, error) {
	switch kind := given.GetKind().(type) {
	case *summaryv1.Spec_Median:
		return medianKind(kind.Median, filled)
	case *summaryv1.Spec_Quantile:
		return quantileKind(kind.Quantile, filled)
	case *summaryv1.Spec_Exact:
		filled.Kind = &summaryv1.Spec_Exact{Exact: &summaryv1.ExactOptions{}}
		return exactKind(), nil
	case *summaryv1.Spec_Cms:
		return cmsKind(kind.Cms, filled)
	case *summaryv1.Spec_Spacesaving:
		return spaceSavingKind(kind.Spacesaving, filled)
	case *summaryv1.Spec_Hybrid:
		return hybridKind(kind.Hybrid, filled)
	case *summaryv1.Spec_Distinct:
		filled.Kind = &summaryv1.Spec_Distinct{Distinct: &summaryv1.DistinctOptions{}}
		return distinctKind(), nil
	case *summaryv1.Spec_Outlier:
		filled.Kind = &summaryv1.Spec_Outlier{Outlier: withDefaults(kind.Outlier)}
		return statsKind("outlier"), nil
	case *summaryv1.Spec_Stats:
		filled.Kind = &summaryv1.Spec_Stats{Stats: &summaryv1.StatsOptions{}}
		return statsKind("stats"), nil
	default:
		return nil, errors.New(`no kind is set; give one, such as "quantile": {}`)
	}
}

// Has reports whether the kind has any of the features.
func (k *Kind) Has(features Feature) bool { return k.features&features != 0 }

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
	features  Feature
	maxWeight uint64 // 0 for the usual limit
	empty     S
	// fits reports whether a decoded sketch has the spec's options. Nil for a kind with none.
	fits   func(S) bool
	add    func(sketch S, batch *Batch, from, to int, version uint64) error
	merge  func(...S) (S, error)
	answer func(S, Ask, *summaryv1.Result) error
}

func (a adapter[T, S]) kind() *Kind {
	if a.maxWeight == 0 {
		a.maxWeight = 1<<63 - 1
	}
	return &Kind{
		Name: a.name, MaxWeight: a.maxWeight, features: a.features, empty: a.empty,
		clone: func(s Sketch) Sketch { return S(s.(S).Clone()) },
		add: func(s Sketch, batch *Batch, from, to int, version uint64) error {
			return a.add(s.(S), batch, from, to, version)
		},
		answer: func(s Sketch, ask Ask, result *summaryv1.Result) error { return a.answer(s.(S), ask, result) },
		decode: a.decode,
		merge:  a.mergeSketches,
	}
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
	inputs := make([]S, len(sketches))
	for i, sketch := range sketches {
		inputs[i] = sketch.(S)
	}
	return a.merge(inputs...)
}

// option returns an option of a spec, or its default.
func option[Given uint32 | float64, T int | float64](given *Given, byDefault T) T {
	if given == nil {
		return byDefault
	}
	return T(*given)
}
