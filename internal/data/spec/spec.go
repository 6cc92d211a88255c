// Package spec reads the file that --spec names: which features of a record to
// keep, and their shapes and types. Start at Parse. A Spec never changes once
// it is made, and is safe for concurrent use.
package spec

import "github.com/arrayfs/arrayfs/internal/data/dtype"

// A Spec holds a rule for each of some features.
type Spec struct {
	// Source names the file that the rules come from.
	Source string
	// Rules is keyed by the feature's stored name.
	Rules map[string]*Rule
}

// A Rule turns a feature into an array, by its fields in order. The zero Rule
// keeps a feature as it is.
type Rule struct {
	// Inflate is set where each bytes value is a zlib stream.
	Inflate bool
	// Raw, unless nil, reads each bytes value as packed numbers.
	Raw *dtype.Type
	// Tensor reads each bytes value as a TensorProto.
	Tensor bool
	// Shape, unless nil, is the new shape. One length may be -1.
	Shape []int64
	// Each gives Shape to each bytes value, and stacks them even if there is
	// one. Where Shape has a -1 they may differ, and so always stay a list.
	Each bool
	// Type, unless nil, is the type to cast to.
	Type *dtype.Type
}

// Unpacks reports whether the rule reads bytes as numbers.
func (r *Rule) Unpacks() bool { return r.Raw != nil || r.Tensor }

// Keeps reports whether the rule leaves a feature as it is.
func (r *Rule) Keeps() bool { return !r.Unpacks() && r.Shape == nil && r.Type == nil }
