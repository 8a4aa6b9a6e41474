// Package model is the data of a summary: its spec, its cells by origin, and their encodings.
// It does no I/O of its own, reads no clock and takes no lock.
package model

import (
	"regexp"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

const maxLabels = 8

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)

const maxNameBytes = 200

// A label name is free text, as column headers are, less what flags use to separate names.
var labelPattern = regexp.MustCompile(`^[^\pC=,]+$`)

// CheckName refuses what is not the name of a summary.
func CheckName(name string) error {
	if len(name) <= maxNameBytes && namePattern.MatchString(name) {
		return nil
	}
	return fault.New(fault.InvalidRequest,
		"%.220q is not a summary name: use 1 to 200 of A-Z a-z 0-9 _ . -, starting with a letter or digit", name)
}

// Spec is a valid spec with its defaults filled in. It never changes.
type Spec struct {
	Kind   *Kind
	Labels []string
	Grid   Grid
	retention

	message *summaryv1.Spec
	// former is what a summary that has this spec had before, oldest first.
	former []formerSpec
}

// NewSpec checks a spec and fills in its defaults.
func NewSpec(given *summaryv1.Spec) (*Spec, error) {
	message := &summaryv1.Spec{Labels: slices.Clone(given.GetLabels())}
	kind, err := newKind(given, message)
	if err != nil {
		return nil, fault.New(fault.InvalidSpec, "spec: %w", err)
	}
	spec := &Spec{Kind: kind, Labels: message.GetLabels(), message: message}
	if err := checkLabelNames(spec.Labels); err != nil {
		return nil, err
	}
	if err := spec.setGrid(given); err != nil {
		return nil, err
	}
	if err := spec.fitRule(); err != nil {
		return nil, fault.New(fault.InvalidSpec, "spec: %w", err)
	}
	if err := spec.setRetention(given); err != nil {
		return nil, fault.New(fault.InvalidSpec, "spec: %w", err)
	}
	return spec, nil
}

func checkLabelNames(names []string) error {
	if len(names) > maxLabels {
		return fault.New(fault.InvalidSpec, "spec: %d labels are too many; the limit is %d", len(names), maxLabels)
	}
	for i, name := range names {
		if !labelPattern.MatchString(name) || utf8.RuneCountInString(name) > 200 {
			return fault.New(fault.InvalidSpec,
				"spec: %.220q is not a label name: use 1 to 200 printable characters other than = and ,", name)
		}
		if slices.Contains(names[:i], name) {
			return fault.New(fault.InvalidSpec, "spec: label %q is named twice", name)
		}
	}
	return nil
}

func (s *Spec) setGrid(given *summaryv1.Spec) error {
	switch buckets := given.GetBuckets().(type) {
	case *summaryv1.Spec_Bucket:
		ms, err := Millis(buckets.Bucket, maxBucketWidth)
		if err != nil {
			return fault.New(fault.InvalidSpec, "spec: bucket %w", err)
		}
		s.setBucketWidth(ms)
	case *summaryv1.Spec_Bin:
		if !(buckets.Bin >= minBinWidth && buckets.Bin <= MaxValue) {
			return fault.New(fault.InvalidSpec, "spec: bin is %v; it must be from %v to %v", buckets.Bin, minBinWidth, MaxValue)
		}
		s.Grid = binGrid(buckets.Bin)
		s.message.Buckets = &summaryv1.Spec_Bin{Bin: buckets.Bin}
	}
	return nil
}

func (s *Spec) setBucketWidth(ms int64) {
	s.Grid = Grid{WidthMs: ms}
	s.message.Buckets = &summaryv1.Spec_Bucket{Bucket: Duration(ms)}
}

// Proto returns a copy of the spec as a message.
func (s *Spec) Proto() *summaryv1.Spec { return proto.CloneOf(s.message) }
