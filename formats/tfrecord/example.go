package tfrecord

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/filekind"
	"github.com/arrayfs/arrayfs/internal/data/protobuf"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// The messages of tensorflow/core/example/example.proto and feature.proto. An
// Example is a SequenceExample with only a context.
//
//	SequenceExample  1 context: Features          2 feature_lists: FeatureLists
//	Features         1 entries, each with 1 key and 2 value: Feature
//	FeatureLists     1 entries, each with 1 key and 2 value: FeatureList
//	FeatureList      1 repeated Feature
//	Feature          one of 1 bytes_list, 2 float_list, 3 int64_list
//	each list        1 repeated value
//
// A message that comes twice merges, but of two entries with one key the last wins.
const (
	contextField, listsField           = 1, 2
	keyField, valueField               = 1, 2
	bytesField, floatField, int64Field = 1, 2, 3
	repeatedField                      = 1
)

// maxValues bounds the features, steps and bytes values of one record, each of
// which takes far more memory than the two bytes that can store it.
const maxValues = 1 << 22

// A parser reads one record. Its error is protobuf.ErrMalformed if that is no Example.
type parser struct {
	src     source.Source
	start   int64 // of payload in src
	payload []byte

	features []formats.Feature
	values   int
}

func (p *parser) count() error {
	if p.values++; p.values > maxValues {
		return fmt.Errorf("its features, steps and bytes values are past the limit of %d", maxValues)
	}
	return nil
}

// each visits the items of a message that is one repeated field.
func each(message []byte, visit func(protobuf.Field) error) error {
	return protobuf.Walk(message, func(f protobuf.Field) error {
		if !f.Is(repeatedField) {
			return nil
		}
		return visit(f)
	})
}

// example refuses unknown fields in all that leads to a feature, or most other
// messages would pass for an Example with nothing in it.
func (p *parser) example() error {
	return protobuf.Walk(p.payload, func(part protobuf.Field) error {
		if !part.Is(contextField) && !part.Is(listsField) {
			return protobuf.ErrMalformed
		}
		return protobuf.Walk(part.Data, func(entry protobuf.Field) error {
			if !entry.Is(repeatedField) {
				return protobuf.ErrMalformed
			}
			return p.entry(entry.Data, part.Number == listsField)
		})
	})
}

func (p *parser) entry(message []byte, isList bool) error {
	var key []byte
	var one list
	var steps []list
	err := protobuf.Walk(message, func(f protobuf.Field) error {
		switch {
		case f.Is(keyField) && utf8.Valid(f.Data):
			key = f.Data
			return nil
		case !f.Is(valueField):
			return protobuf.ErrMalformed
		case !isList:
			return p.feature(&one, f.Data)
		}
		return each(f.Data, func(step protobuf.Field) error {
			if err := p.count(); err != nil {
				return err
			}
			steps = append(steps, list{})
			return p.feature(&steps[len(steps)-1], step.Data)
		})
	})
	if err != nil {
		return err
	}
	feature := formats.Feature{Name: string(key), Steps: isList}
	if isList {
		feature.Cell = p.stepsCell(steps)
	} else {
		feature.Cell = p.cell(&one)
	}
	p.features = append(p.features, feature)
	return p.count()
}

// A list is the values of one Feature.
type list struct {
	kind  int // the field that holds them; 0 if none does
	blobs []formats.Cell
	// numbers is little-endian. Where lent is set, it is that field of the payload.
	numbers []byte
	lent    bool
}

func (l *list) numberType() dtype.Type {
	if l.kind == int64Field {
		return dtype.Int64
	}
	return dtype.Float32
}

// feature merges a Feature message into l.
func (p *parser) feature(l *list, message []byte) error {
	return protobuf.Walk(message, func(f protobuf.Field) error {
		if !f.Is(bytesField) && !f.Is(floatField) && !f.Is(int64Field) {
			return nil
		}
		if l.kind != int(f.Number) {
			*l = list{kind: int(f.Number)}
		}
		return protobuf.Walk(f.Data, func(v protobuf.Field) error {
			if v.Number != repeatedField {
				return nil
			}
			return p.add(l, v)
		})
	})
}

func (p *parser) add(l *list, v protobuf.Field) (err error) {
	switch {
	case l.kind == int64Field:
		l.numbers, err = v.AppendVarints(l.numbers, dtype.Int64.Size)
	case l.kind == floatField:
		var floats []byte
		if floats, err = v.Fixed(dtype.Float32.Size); len(l.numbers) == 0 {
			l.numbers, l.lent = floats, true
		} else if len(floats) > 0 {
			if l.lent {
				l.numbers, l.lent = slices.Clone(l.numbers), false
			}
			l.numbers = append(l.numbers, floats...)
		}
	case v.Is(repeatedField):
		l.blobs = append(l.blobs, &formats.Blob{Data: p.section(v.Data), Content: filekind.Of(v.Data)})
		err = p.count()
	}
	return err
}

// section returns a slice of the payload as a range of the source.
func (p *parser) section(data []byte) source.Source {
	return source.Section(p.src, p.start+protobuf.Offset(p.payload, data), int64(len(data)))
}

func (p *parser) cell(l *list) formats.Cell {
	if l.kind == bytesField {
		return &formats.List{Items: l.blobs, Bare: true}
	}
	n := &formats.Numbers{Type: l.numberType(), Bare: true}
	n.Shape = []int64{int64(len(l.numbers) / n.Type.Size)}
	switch {
	case !l.lent:
		n.Data = source.Bytes(numbersName, l.numbers)
	case len(l.numbers) < minLent:
		n.Data = source.Bytes(numbersName, slices.Clone(l.numbers))
	default:
		n.Data = p.section(l.numbers)
	}
	return n
}

// minLent is the length below which a copy of floats costs less than going back to the source.
const minLent = 512

// numbersName is for decoded numbers, whose reads cannot fail.
const numbersName = "a feature"

// stepsCell stacks steps that are numbers of one type and length.
func (p *parser) stepsCell(steps []list) formats.Cell {
	differs := func(l list) bool {
		return l.kind == bytesField || (l.kind == int64Field) != (steps[0].kind == int64Field) || len(l.numbers) != len(steps[0].numbers)
	}
	if len(steps) == 0 || slices.ContainsFunc(steps, differs) {
		items := make([]formats.Cell, len(steps))
		for i := range steps {
			items[i] = p.cell(&steps[i])
		}
		return &formats.List{Items: items}
	}
	t, stride := steps[0].numberType(), len(steps[0].numbers)
	data := make([]byte, 0, len(steps)*stride)
	for _, step := range steps {
		data = append(data, step.numbers...)
	}
	return &formats.Numbers{Type: t, Shape: []int64{int64(len(steps)), int64(stride / t.Size)}, Data: source.Bytes(numbersName, data)}
}
