package tfds

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/spec"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	featuresName = "features.json"
	// maxWork bounds the bytes of all names, which repeat their parents', and of
	// the JSON that older forms have parsed again at each level.
	maxWork = 256 << 20
)

// A feature is a Feature of tensorflow_datasets/core/proto/feature.proto. The
// kinds left out, such as text and images, are stored as they should be shown.
type feature struct {
	PythonClassName string
	olderForm

	FeaturesDict *featuresDict
	Sequence     *struct{ Feature feature }
	Tensor       *tensor
	BoundingBox  *tensor
	ClassLabel   *struct{}
	Audio        *tensor
	Image        *struct{ Dtype string }
	Video        *struct{}
	Translation  *translation
}

type translation struct {
	Languages                   []string
	VariableLanguagesPerExample bool
}

type featuresDict struct{ Features map[string]feature }

type shape struct{ Dimensions []json.Number }

type tensor struct {
	Shape           shape
	Dtype, Encoding string
	// LazyDecode marks audio that is stored as a file.
	LazyDecode bool
}

// readFeatures turns features.json into rules. It warns of each feature that it
// cannot, and which so stays as it is stored.
func readFeatures(ctx context.Context, dir source.Dir) (declared *schema, warnings []error, err error) {
	root, err := readJSON[feature](ctx, dir, featuresName)
	if err != nil {
		return nil, nil, err
	}
	c := converter{schema: schema{types: &spec.Spec{Source: dir.Name() + "/" + featuresName, Rules: map[string]*spec.Rule{}}, lists: map[string]bool{}, floatImages: map[string]bool{}}}
	if root.PythonClassName == "" && root.Type == "" {
		return nil, nil, fault.Unsupportedf("%s is not as TensorFlow Datasets writes it", c.types.Source)
	}
	if c.add("", "", root, 0); c.work > maxWork {
		return nil, nil, fault.Unsupportedf("%s: its names and nesting are past the limit of %d bytes", c.types.Source, maxWork)
	}
	c.classes, err = c.readClasses(ctx, dir)
	return &c.schema, c.warnings, err
}

// A schema is what features.json says of the stored features.
type schema struct {
	types *spec.Spec
	// lists has the features that may hold any number of bytes values.
	lists   map[string]bool
	labels  []label
	classes map[string][]string
	// floatImages has the images that declare float32.
	floatImages map[string]bool
}

// markLists keeps a list of one value, or of none, from passing for something else.
func (s *schema) markLists(features []formats.Feature) {
	for i, f := range features {
		if !s.lists[f.Name] {
			continue
		}
		switch cell := f.Cell.(type) {
		case *formats.List:
			cell.Bare = false
		case *formats.Numbers:
			if cell.Data.Size() == 0 && cell.Type.Kind == dtype.Float { // It may be stored with no kind.
				features[i].Cell = new(formats.List)
			}
		}
	}
}

type converter struct {
	schema
	warnings []error
	work     int
}

func (c *converter) leave(name string, why error) {
	c.warnings = append(c.warnings, fmt.Errorf("%s: feature %q stays as it is stored, unless --spec gives its type: %w", c.types.Source, name, why))
}

// add makes the rules of a feature that lies in some sequences. file begins the names of its own files.
func (c *converter) add(name, file string, f feature, sequences int) {
	if c.work += len(name) + len(f.Content); f.JSONFeature != nil {
		c.work += len(f.JSONFeature.JSON)
	}
	if c.work > maxWork {
		return
	}
	if err := f.modernise(); err != nil {
		c.leave(name, err)
		return
	}
	switch {
	case f.FeaturesDict != nil:
		if name != "" {
			name, file = name+"/", file+"-"
		}
		for _, child := range slices.Sorted(maps.Keys(f.FeaturesDict.Features)) {
			c.add(name+child, file+strings.ReplaceAll(child, "/", "."), f.FeaturesDict.Features[child], sequences)
		}
	case f.Sequence != nil:
		c.add(name, file, f.Sequence.Feature, sequences+1)
	case f.ClassLabel != nil:
		c.labels = append(c.labels, label{storedName(name, sequences), file})
		c.addTensor(name, &tensor{Dtype: "int64"}, sequences)
	case f.Tensor != nil || f.BoundingBox != nil:
		c.addTensor(name, cmp.Or(f.Tensor, f.BoundingBox), sequences)
	case f.Audio != nil && !f.Audio.LazyDecode:
		c.addTensor(name, f.Audio, sequences)
	case f.Image != nil && f.Image.Dtype == "float32":
		c.floatImages[storedName(name, sequences)] = true
		c.addBytes(name, sequences)
	case f.Video != nil: // It is a sequence of images.
		c.addBytes(name, sequences+1)
	case f.Translation != nil && f.Translation.VariableLanguagesPerExample:
		c.addBytes(name+"/language", sequences+1)
		c.addBytes(name+"/translation", sequences+1)
	case f.Translation != nil:
		for _, language := range f.Translation.Languages {
			c.addBytes(name+"/"+language, sequences)
		}
	default:
		c.addBytes(name, sequences)
	}
}

// addBytes notes a feature that is stored as bytes values.
func (c *converter) addBytes(name string, sequences int) {
	if c.work += len(name); sequences > 0 && c.work <= maxWork {
		c.lists[storedName(strings.TrimPrefix(name, "/"), sequences)] = true
	}
}

// storedName allows for nested sequences, whose innermost items are stored end to
// end, beside NAME/ragged_row_lengths_N.
func storedName(name string, sequences int) string {
	if sequences > 1 {
		return name + "/ragged_flat_values"
	}
	return name
}

func (c *converter) addTensor(name string, t *tensor, sequences int) {
	itemType, err := dtype.Parse(t.Dtype)
	encoding := cmp.Or(strings.ToLower(t.Encoding), "none")
	switch {
	case slices.Contains([]string{"string", "str", "str_", "bytes_", "object"}, t.Dtype):
		if sequences == 0 && len(t.Shape.Dimensions) > 0 {
			sequences = 1
		}
		c.addBytes(name, sequences)
		return
	case err != nil || !spec.IsNumber(itemType):
		c.leave(name, fmt.Errorf("its dtype %.40q is unknown", t.Dtype))
		return
	case encoding != "none" && encoding != "bytes" && encoding != "zlib":
		c.leave(name, fmt.Errorf("its encoding %.40q is unknown", t.Encoding))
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
	if encoding != "none" {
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
	if rule.Unpacks() {
		c.addBytes(name, sequences)
	}
	c.types.Rules[storedName(name, sequences)] = rule
}
