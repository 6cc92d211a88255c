package unpickle

import (
	"cmp"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
)

const (
	// maxText bounds a value's JSON, roughly.
	maxText = 1 << 30
	// itemText is what a number, a bracket or a comma counts as.
	itemText = 16
	// spareChildren is how many more datasets a group may hold, at all depths,
	// than its pickle has bytes.
	spareChildren = 1 << 20
)

var (
	errTooLong  = fault.Unsupportedf("written out, with each object that it repeats, it is past the limit of 1 GiB")
	errTooMany  = fault.Unsupportedf("it repeats its objects so often that it has more than %d children", spareChildren)
	errCircular = fault.Unsupportedf("it contains itself, which JSON cannot show")
	errArrayKey = fault.Unsupportedf("a dict's key is an array")
)

// facts are what decides how an object is shown.
type facts struct {
	// isGroup is set for a container with an array in it, and hasArray also for
	// an array itself, even one of objects.
	isGroup, hasArray bool
	height            int32
	// weight is the size with every shared object written out: the datasets in a
	// group, or the text of a value.
	weight  int64
	refusal error
}

type progress uint8

const (
	unseen progress = iota
	entered
	surveyed
)

// A survey visits each container once, however often it is shared, so a pickle
// that would expand without end is refused before any of it is expanded.
type survey struct {
	maxChildren int64
	circular    bool
}

func (s *survey) of(o object, depth int) facts {
	c, ok := o.(*container)
	switch {
	case !ok:
		return factsOfLeaf(o)
	case c.progress == entered:
		s.circular = true
		return facts{refusal: errCircular}
	case c.progress == unseen:
		c.progress = entered
		c.facts = s.ofContainer(c, depth)
		c.progress = surveyed
	}
	return c.facts
}

func factsOfLeaf(o object) facts {
	f := facts{weight: itemText}
	switch o := o.(type) {
	case value.Text:
		f.weight += int64(len(o))
	case value.Raw:
		f.weight += int64(len(o))
	case *blob:
		f.weight += o.stored.Size()
	case *array, *storage:
		f.hasArray = true
	case *itemType:
		f.weight, f.refusal = f.weight+int64(o.fields)*maxShort, o.err
	case global:
		if _, isType := torchType(o); !isType {
			f.refusal = unknownName(o)
		}
	case refusal:
		f.refusal = o.error
	}
	if f.weight > maxText {
		f.refusal = errTooLong
	}
	return f
}

func (s *survey) ofContainer(c *container, depth int) facts {
	if depth > value.MaxDepth {
		return facts{refusal: value.ErrTooDeep}
	}
	var f facts
	if c.kind == box {
		f = s.of(c.items[0], depth+1)
		f.hasArray = true
	} else {
		f = s.ofItems(c, depth)
	}
	if f.height++; f.height > value.MaxDepth && !f.isGroup {
		f.refusal = cmp.Or(f.refusal, value.ErrTooDeep)
	}
	return f
}

func (s *survey) ofItems(c *container, depth int) facts {
	asValue, asGroup, keyText := facts{weight: itemText}, facts{isGroup: true, hasArray: true}, int64(0)
	isGroup := false
	for i, item := range c.items {
		f := s.of(item, depth+1)
		asValue.height, asValue.refusal = max(asValue.height, f.height), cmp.Or(asValue.refusal, f.refusal)
		asValue.weight = min(asValue.weight+f.weight, maxText+1)
		if c.kind == dict && i%2 == 0 {
			if keyText = min(keyText+f.weight, maxText+1); f.hasArray {
				f.refusal = errArrayKey
			}
			asGroup.refusal = cmp.Or(asGroup.refusal, f.refusal)
		} else if asGroup.weight++; f.isGroup && f.refusal == nil {
			asGroup.weight = min(asGroup.weight+f.weight, s.maxChildren+1)
		}
		isGroup = isGroup || f.hasArray
	}
	switch {
	case !isGroup && asValue.weight > maxText:
		asValue.refusal = cmp.Or(asValue.refusal, errTooLong)
	case keyText > maxText:
		asGroup.refusal = errTooLong
	case asGroup.weight > s.maxChildren:
		asGroup.refusal = errTooMany
	}
	if isGroup {
		return asGroup
	}
	return asValue
}
