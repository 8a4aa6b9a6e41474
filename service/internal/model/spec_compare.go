package model

import (
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/summaryd/summaryd/service/internal/fault"
)

// Match refuses a spec whose cells would not merge with this one's. The message names the field
// and both values, calling the two sides by the names given. Outlier rules may differ: only their
// bucket width shapes the cells.
func (s *Spec) Match(other *Spec, name, otherName string) error {
	return s.compare(other, name, otherName, false)
}

// Accepts checks the spec of an update against that of the summary, which is called name. It is
// Match, except that a median with no learning rate stands for one with any.
func (s *Spec) Accepts(asked *Spec, name string) error {
	return s.compare(s.inherit(asked), name, "the request", false)
}

// Same checks the spec of a create. It is Accepts that refuses another outlier rule too.
func (s *Spec) Same(asked *Spec, name, askedName string) error {
	return s.compare(s.inherit(asked), name, askedName, true)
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

func (s *Spec) compare(other *Spec, name, otherName string, withRule bool) error {
	if s == other {
		return nil
	}
	field, ours, theirs := "kind", s.Kind.Name, other.Kind.Name
	if ours == theirs {
		field, ours, theirs = firstDifference(s.message.ProtoReflect(), other.message.ProtoReflect(), withRule)
	}
	if field == "" {
		return nil
	}
	cure := "use the same spec or another name"
	if field == "learning_rate" {
		cure = "create both with the same --learning-rate, or both with none, or use another name"
	}
	return fault.New(fault.SpecMismatch, "the specs differ in %s: %s has %s, %s has %s; %s", field, name, ours, otherName, theirs, cure)
}

func firstDifference(a, b protoreflect.Message, withRule bool) (name, inA, inB string) {
	fields := a.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		if a.Get(field).Equal(b.Get(field)) && a.Has(field) == b.Has(field) || field.Name() == "outlier" && !withRule {
			continue
		}
		if oneof := field.ContainingOneof(); oneof != nil && oneof.Name() == "kind" {
			return firstDifference(a.Get(field).Message(), b.Get(field).Message(), withRule)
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
			texts[i] = strconv.Quote(value.Get(i).String())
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
