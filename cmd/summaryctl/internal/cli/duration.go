package cli

import (
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/summaryd/summaryd/internal/notation"
	"github.com/summaryd/summaryd/internal/printable"
)

// durationFlag is the value of a flag that takes a duration. It is nil until the flag is given.
type durationFlag struct{ value *durationpb.Duration }

func (f *durationFlag) Type() string { return "D" }

func (f *durationFlag) String() string {
	if f.value == nil {
		return ""
	}
	return printable.Duration(f.value.AsDuration())
}

func (f *durationFlag) Set(text string) error {
	duration, err := notation.Duration(text)
	f.value = durationpb.New(duration)
	return err
}
