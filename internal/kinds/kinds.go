// Package kinds says what each kind of summary takes and answers, and what options it has.
package kinds

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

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
	// Judges marks a kind whose options are an outlier rule. It always has time buckets.
	Judges
)

// Kind is a row of the table.
type Kind struct {
	// Name is that of its field in Spec.kind, whose message holds its options.
	Name     string
	Help     string
	Features Feature
	Options  []Option
}

var oneof = new(summaryv1.Spec).ProtoReflect().Descriptor().Oneofs().ByName("kind")

// Named returns the kind of that name, or nil.
func Named(name string) *Kind {
	at := slices.IndexFunc(All, func(k *Kind) bool { return k.Name == name })
	if at < 0 {
		return nil
	}
	return All[at]
}

// Of returns a spec's kind. It is nil if the spec has none that this program knows.
func Of(spec *summaryv1.Spec) *Kind {
	field := spec.ProtoReflect().WhichOneof(oneof)
	if field == nil {
		return nil
	}
	return Named(string(field.Name()))
}

// Has reports whether the kind has any of the features. A nil kind has none.
func (k *Kind) Has(features Feature) bool { return k != nil && k.Features&features != 0 }

// Field returns the kind's field in a spec.
func (k *Kind) Field() protoreflect.FieldDescriptor {
	return oneof.Fields().ByName(protoreflect.Name(k.Name))
}

// Names returns the names of the kinds, in the order of their fields.
func Names() []string {
	names := make([]string, oneof.Fields().Len())
	for i := range names {
		names[i] = string(oneof.Fields().Get(i).Name())
	}
	return names
}

// Having lists the kinds that have a feature, for a message: "hybrid, cms and spacesaving".
func Having(feature Feature) string {
	var names []string
	for _, kind := range All {
		if kind.Has(feature) {
			names = append(names, kind.Name)
		}
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}
