package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// The fields in which specs may differ and still pass a comparison.
var (
	everyField []protoreflect.Name
	// Only an outlier rule's bucket width shapes the cells.
	butRule = []protoreflect.Name{"outlier"}
	// Retention is each node's own, and levels belong to an origin.
	butAlterable = []protoreflect.Name{"outlier", "retain", "rollups"}
)

// Match refuses a spec whose cells would not merge with this one's. The message names the field
// and both values, calling the two sides by the names given.
func (s *Spec) Match(other *Spec, name, otherName string) error {
	return s.compare(other, name, otherName, butAlterable)
}

// Accepts checks the spec of an update against those that the summary, which is called name, has had.
// A median with no learning rate stands for one with any.
func (s *Spec) Accepts(asked *Spec, name string) error {
	return s.compareAll(asked, name, "the request", butRule)
}

// Same checks the spec of a create. It is Accepts that refuses another outlier rule too.
func (s *Spec) Same(asked *Spec, name, askedName string) error {
	return s.compareAll(asked, name, askedName, everyField)
}

func (s *Spec) compareAll(asked *Spec, name, askedName string, ignored []protoreflect.Name) error {
	asked = s.inherit(asked)
	err := s.compare(asked, name, askedName, ignored)
	if err != nil && slices.ContainsFunc(s.former, func(f formerSpec) bool { return f.compare(asked, name, askedName, ignored) == nil }) {
		return nil
	}
	return err
}

// inherit returns asked, with this spec's learning rate if it is a median that names none.
func (s *Spec) inherit(asked *Spec) *Spec {
	ours, theirs := s.message.GetMedian(), asked.message.GetMedian()
	if ours == nil || ours.LearningRate == nil || theirs == nil || theirs.LearningRate != nil {
		return asked
	}
	filled := *asked
	filled.Kind = s.Kind
	filled.message = asked.Proto()
	filled.message.Kind = s.message.GetKind()
	return &filled
}

func (s *Spec) compare(other *Spec, name, otherName string, ignored []protoreflect.Name) error {
	if s == other {
		return nil
	}
	field, ours, theirs := "kind", s.Kind.Name, other.Kind.Name
	if ours == theirs {
		field, ours, theirs = firstDifference(s.message.ProtoReflect(), other.message.ProtoReflect(), ignored)
	}
	if field == "" {
		return nil
	}
	cure := "use the same spec or another name"
	switch field {
	case "learning_rate":
		cure = "create both with the same --learning-rate, or both with none, or use another name"
	case "retain", "rollups":
		cure += ", or alter the summary"
	}
	return fault.New(fault.SpecMismatch, "the specs differ in %s: %s has %s, %s has %s; %s", field, name, ours, otherName, theirs, cure)
}

func firstDifference(a, b protoreflect.Message, ignored []protoreflect.Name) (name, inA, inB string) {
	fields := a.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		if a.Get(field).Equal(b.Get(field)) && a.Has(field) == b.Has(field) || slices.Contains(ignored, field.Name()) {
			continue
		}
		if oneof := field.ContainingOneof(); oneof != nil && oneof.Name() == "kind" {
			return firstDifference(a.Get(field).Message(), b.Get(field).Message(), ignored)
		}
		return string(field.Name()), fieldText(a, field), fieldText(b, field)
	}
	return "", "", ""
}

func fieldText(m protoreflect.Message, field protoreflect.FieldDescriptor) string {
	if !m.Has(field) {
		return "none"
	}
	switch value := m.Get(field).Interface().(type) {
	case protoreflect.List:
		texts := make([]string, value.Len())
		for i := range texts {
			texts[i] = elementText(value.Get(i))
		}
		return fmt.Sprint(texts)
	case protoreflect.Message:
		return DurationText(value.Interface().(*durationpb.Duration).AsDuration().Milliseconds())
	case protoreflect.EnumNumber:
		_, name, _ := strings.Cut(string(field.Enum().Values().ByNumber(value).Name()), "_")
		return strings.ToLower(name)
	default:
		return fmt.Sprint(value)
	}
}

func elementText(element protoreflect.Value) string {
	message, isRollup := element.Interface().(protoreflect.Message)
	if !isRollup {
		return strconv.Quote(element.String())
	}
	return printable.Rollup(message.Interface().(*summaryv1.Rollup))
}
