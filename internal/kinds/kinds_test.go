package kinds

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func TestTheTableAgreesWithTheProto(t *testing.T) {
	if len(All) != len(Names()) {
		t.Errorf("the table has %d kinds, and Spec.kind has %v", len(All), Names())
	}
	types := map[string]protoreflect.Kind{}
	for _, name := range Names() {
		kind := Named(name)
		if kind == nil {
			t.Fatalf("the table lacks %s", name)
		}
		if fields := kind.Field().Message().Fields().Len(); fields != len(kind.Options) && !kind.Has(Judges) {
			t.Errorf("%s has %d fields and %d options", name, fields, len(kind.Options))
		}
		for _, option := range kind.Options {
			field := kind.OptionField(option.Name)
			if field == nil || !field.HasPresence() || field.Kind() != protoreflect.DoubleKind && field.Kind() != protoreflect.Uint32Kind {
				t.Fatalf("%s has no optional double or uint32 for --%s", name, option.Name)
			}
			if other, shared := types[option.Name]; shared && other != field.Kind() {
				t.Errorf("--%s is both %v and %v", option.Name, other, field.Kind())
			}
			types[option.Name] = field.Kind()
		}
		spec := new(summaryv1.Spec)
		kind.Fill(spec, nil)
		if Of(spec) != kind {
			t.Errorf("the default spec of %s is %v", name, spec)
		}
	}
}

func TestFillKeepsAGivenZero(t *testing.T) {
	given := &summaryv1.Spec{Kind: &summaryv1.Spec_Cms{Cms: &summaryv1.CmsOptions{Counters: proto.Uint32(0)}}}
	filled := new(summaryv1.Spec)
	Of(given).Fill(filled, given)
	want := []Setting{{"counters", "0"}, {"error", "0.001"}, {"confidence", "0.99"}}
	if got := Of(filled).Settings(filled); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestHaving(t *testing.T) {
	if got := Having(Judges); got != "outlier" {
		t.Errorf("one kind: %q", got)
	}
	if got := Having(Judges | KeepsValues | AnswersDistinct); got != "exact, distinct and outlier" {
		t.Errorf("three kinds: %q", got)
	}
}

func TestUsage(t *testing.T) {
	for name, want := range map[string]string{
		"error":    "cms: the overestimate, as a share of the total weight (default 0.001)",
		"counters": "how many items are tracked (default: hybrid 256, cms 100, spacesaving 1024)",
	} {
		if got := Usage(name); got != want {
			t.Errorf("--%s: got %q, want %q", name, got, want)
		}
	}
}
