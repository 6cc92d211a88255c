package tfds

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/source"
	"github.com/arrayfs/arrayfs/internal/spec"
)

const (
	featuresName = "features.json"
	// maxNameBytes bounds the names of all features together, which repeat their parents'.
	maxNameBytes = 64 << 20
)

// A feature is a Feature of tensorflow_datasets/core/proto/feature.proto. The
// kinds left out, such as text and images, are stored as they should be shown.
type feature struct {
	PythonClassName string

	FeaturesDict *struct{ Features map[string]feature }
	Sequence     *struct{ Feature feature }
	Tensor       *tensor
	BoundingBox  *tensor
	ClassLabel   *struct{}
	Audio        *tensor
}

type tensor struct {
	Shape           struct{ Dimensions []json.Number }
	Dtype, Encoding string
	// LazyDecode marks audio that is stored as a file.
	LazyDecode bool
}

// readFeatures turns features.json into rules.
func readFeatures(dir source.Dir) (*spec.Spec, error) {
	root, err := readJSON[feature](dir, featuresName)
	if err != nil {
		return nil, err
	}
	c := converter{types: &spec.Spec{Source: dir.Name() + "/" + featuresName, Rules: map[string]*spec.Rule{}}}
	if root.PythonClassName == "" {
		return nil, fault.Unsupportedf("%s is in the form of an old release of TensorFlow Datasets", c.types.Source)
	}
	if c.add("", root, 0); c.nameBytes > maxNameBytes {
		return nil, fault.Unsupportedf("%s: its names are past the limit of %d bytes", c.types.Source, maxNameBytes)
	}
	return c.types, nil
}

type converter struct {
	types     *spec.Spec
	nameBytes int
}

// add makes the rules of a feature that lies in some sequences.
func (c *converter) add(name string, f feature, sequences int) {
	if c.nameBytes += len(name); c.nameBytes > maxNameBytes {
		return
	}
	switch {
	case f.FeaturesDict != nil:
		if name != "" {
			name += "/"
		}
		for child, f := range f.FeaturesDict.Features {
			c.add(name+child, f, sequences)
		}
	case f.Sequence != nil:
		c.add(name, f.Sequence.Feature, sequences+1)
	case f.ClassLabel != nil:
		c.addTensor(name, &tensor{Dtype: "int64"}, sequences)
	case f.Tensor != nil || f.BoundingBox != nil:
		c.addTensor(name, cmp.Or(f.Tensor, f.BoundingBox), sequences)
	case f.Audio != nil && !f.Audio.LazyDecode:
		c.addTensor(name, f.Audio, sequences)
	}
}

func (c *converter) addTensor(name string, t *tensor, sequences int) {
	itemType, err := dtype.Parse(t.Dtype)
	if err != nil || !spec.IsNumber(itemType) {
		return
	}
	shape, unknown := []int64{}, 0
	for _, dimension := range t.Shape.Dimensions {
		n, err := dimension.Int64()
		if err != nil || n < 0 {
			n, unknown = -1, unknown+1
		}
		shape = append(shape, n)
	}
	rule := &spec.Rule{Type: &itemType}
	encoding := strings.ToLower(t.Encoding)
	if encoding == "bytes" || encoding == "zlib" {
		rule = &spec.Rule{Raw: &itemType, Inflate: encoding == "zlib", Each: sequences > 0}
	}
	switch {
	case unknown > 1:
		// The numbers are stored flat, beside NAME/shape.
		name, rule.Shape = name+"/value", []int64{-1}
	case sequences == 0 || rule.Each:
		rule.Shape = shape
	case unknown == 0:
		rule.Shape = slices.Concat([]int64{-1}, shape)
	}
	if sequences > 1 {
		// The innermost items are stored end to end, beside NAME/ragged_row_lengths_N.
		name += "/ragged_flat_values"
	}
	c.types.Rules[name] = rule
}
