package kinds

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/printable"
)

// Option is an optional double or uint32 in a kind's message. Kinds may share a name, and then a flag.
type Option struct {
	// Name is the flag's: the field's, with hyphens.
	Name string
	Help string
	// Default is not valid for an option that may stay unset.
	Default protoreflect.Value
}

// OptionField returns the field of the option with that flag name, or nil.
func (k *Kind) OptionField(name string) protoreflect.FieldDescriptor {
	return k.Field().Message().Fields().ByName(protoreflect.Name(strings.ReplaceAll(name, "-", "_")))
}

// Usage returns the help of an option's flag, with the kinds that have it and their defaults.
func Usage(name string) string {
	var usage, shared string
	var defaults []string
	for _, kind := range All {
		for _, option := range kind.Options {
			if option.Name != name {
				continue
			}
			shared = option.Help
			usage = kind.Name + ": " + option.Help
			if option.Default.IsValid() {
				usage += fmt.Sprintf(" (default %v)", option.Default)
				defaults = append(defaults, fmt.Sprintf("%s %v", kind.Name, option.Default))
			}
		}
	}
	if len(defaults) > 1 {
		return fmt.Sprintf("%s (default: %s)", shared, strings.Join(defaults, ", "))
	}
	return usage
}

// Fill sets the kind in filled, with the options that given has and the defaults of the others.
func (k *Kind) Fill(filled, given *summaryv1.Spec) {
	from := given.ProtoReflect().Get(k.Field()).Message()
	to := filled.ProtoReflect().Mutable(k.Field()).Message()
	for _, option := range k.Options {
		if field := k.OptionField(option.Name); from.Has(field) {
			to.Set(field, from.Get(field))
		} else if option.Default.IsValid() {
			to.Set(field, option.Default)
		}
	}
}

// Setting is an option that a spec has, as its flag would take it.
type Setting struct{ Name, Text string }

// Settings returns the options that are set in a spec of this kind.
func (k *Kind) Settings(spec *summaryv1.Spec) (settings []Setting) {
	options := spec.ProtoReflect().Get(k.Field()).Message()
	fields := options.Descriptor().Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); options.Has(field) {
			name := strings.ReplaceAll(string(field.Name()), "_", "-")
			settings = append(settings, Setting{name, text(field, options.Get(field))})
		}
	}
	return settings
}

func text(field protoreflect.FieldDescriptor, value protoreflect.Value) string {
	switch field.Kind() {
	case protoreflect.EnumKind:
		name := field.Enum().Values().ByNumber(value.Enum()).Name()
		return printable.Enum(protoreflect.ValueOfString(string(name)))
	case protoreflect.MessageKind:
		return printable.Duration(value.Message().Interface().(*durationpb.Duration).AsDuration())
	default:
		return value.String()
	}
}
