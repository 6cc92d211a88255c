package unpickle

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// An itemType is a numpy.dtype.
type itemType struct {
	code string // "f4", "M8"
	item dtype.Type
	// shape is set for the type of a field that is an array.
	shape []int64
	// objects is set where items hold Python objects, and so are pickled one by one.
	objects bool
	// These count the fields and the levels of a structure, with shared types written out.
	fields, levels int
	err            error
}

const maxFields, maxLevels = 1 << 17, 32

// newItemType takes the type string less its byte order, or numpy.record.
func newItemType(_ context.Context, _ *machine, args *arguments) object {
	t := &itemType{code: "V0", err: errMisfit}
	if args.at(0) != global("numpy.record") {
		t.code = string(argument[value.Text](args, 0))
	}
	return t
}

// The state of a dtype is a tuple of these.
const (
	_ = iota // version
	typeOrder
	typeSubarray // nil, or a dtype and a shape
	typeNames
	typeFields // each name's dtype and offset
	typeSize
	_ // alignment
	_ // flags
	typeMetadata
)

func (t *itemType) setState(m *machine, state *arguments) {
	m.budget.spend(1, callCost)
	made := itemType{code: t.code}
	switch code := string(argument[value.Text](state, typeOrder)) + t.code; {
	case strings.HasPrefix(t.code, "O"):
		made.objects = true
	case state.at(typeSubarray) != nil:
		subarray := argumentsOf(state.at(typeSubarray))
		made = *itemTypeAt(subarray, 0)
		made.shape = slices.Concat(subarray.counts(1), made.shape)
		if state.fail(subarray.err); len(made.shape) > tiles.MaxDims {
			state.fail(errMisfit)
		}
	case state.at(typeNames) != nil:
		made.setFields(m, state)
	default:
		var err error
		made.item, err = dtype.Parse(scalarCode(code, state))
		state.fail(err)
	}
	*t = made
}

// scalarCode completes a type string from the state.
func scalarCode(code string, state *arguments) string {
	if len(code) < 2 {
		return code
	}
	switch dtype.Kind(code[1]) {
	case dtype.Bytes, dtype.Void:
		return code[:2] + strconv.FormatInt(state.count(typeSize), 10)
	case dtype.Unicode:
		return code[:2] + strconv.FormatInt(state.count(typeSize)/4, 10)
	case dtype.Datetime, dtype.Timedelta:
		period := argumentsOf(argumentsOf(state.at(typeMetadata)).at(1))
		unit, multiple := string(argument[value.Text](period, 0)), period.count(1)
		if state.fail(period.err); unit == "generic" {
			return code
		}
		if multiple != 1 {
			unit = strconv.FormatInt(multiple, 10) + unit
		}
		return code + "[" + unit + "]"
	}
	return code
}

func itemTypeAt(args *arguments, i int) *itemType {
	t := argument[*itemType](args, i)
	if t == nil {
		return &itemType{}
	}
	args.fail(t.err)
	return t
}

func (t *itemType) setFields(m *machine, state *arguments) {
	names, described := argumentsOf(state.at(typeNames)), argument[*container](state, typeFields)
	if state.fail(names.err); state.err != nil || !m.budget.spend(int64(len(names.items)+len(described.items)), callCost) {
		return
	}
	byName := map[value.Text]object{}
	for i := 0; i+1 < len(described.items); i += 2 {
		if name, ok := described.items[i].(value.Text); ok {
			byName[name] = described.items[i+1]
		}
	}
	t.item = dtype.Type{Kind: dtype.Void, Size: int(state.count(typeSize)), Fields: []dtype.Field{}}
	end, inOrder := int64(0), true
	for i := range names.items {
		name := argument[value.Text](names, i)
		field := argumentsOf(byName[name])
		inner, offset := itemTypeAt(field, 0), field.count(1)
		state.fail(cmp.Or(names.err, field.err))
		t.item.Fields = append(t.item.Fields, dtype.Field{Name: string(name), Type: inner.item, Offset: int(offset), Shape: inner.shape})
		t.objects, t.fields, t.levels = t.objects || inner.objects, t.fields+1+inner.fields, max(t.levels, 1+inner.levels)
		inOrder, end = inOrder && offset >= end, offset+boundedProduct(inner.shape)*int64(inner.item.Size)
	}
	switch {
	case t.fields > maxFields || t.levels > maxLevels || t.item.Size > dtype.MaxSize:
		state.fail(fault.Unsupportedf("a structure is past the limit of %d fields, %d levels or %d bytes", maxFields, maxLevels, dtype.MaxSize))
	case t.objects:
	case !inOrder:
		state.fail(fault.Unsupportedf("the fields of a structure overlap or are out of order, which npy cannot describe"))
	case end > int64(t.item.Size):
		state.fail(errMisfit)
	}
}

// boundedProduct stops growing once it is past the size of an item and the length of any list.
func boundedProduct(shape []int64) int64 {
	const bound = 1 << 30
	product := int64(1)
	for _, length := range shape {
		product = min(product*min(length, bound), bound)
	}
	return product
}

// reconstruct makes an array that the BUILD after it fills.
func reconstruct(_ context.Context, _ *machine, args *arguments) object {
	switch class := argument[global](args, 0); class {
	case "numpy.ndarray", "numpy.matrix", "numpy.memmap", "numpy.recarray", "numpy.rec.recarray":
		return boxed(refusal{errMisfit})
	default:
		return class
	}
}

// packedItems are an array's items with no gaps.
type packedItems struct {
	data object
	// axes lists the array's axes from the slowest to the fastest. It is nil for C order.
	axes []int64
}

func fortranAxes(rank int) []int64 {
	axes := make([]int64, rank)
	for i := range axes {
		axes[i] = int64(rank - 1 - i)
	}
	return axes
}

// arrayOfState takes a version, a shape, a dtype, whether the order is
// Fortran's, and bytes or a list of objects, which is always in C order.
func arrayOfState(m *machine, state *arguments) object {
	shape, t := state.counts(1), itemTypeAt(state, 2)
	if t.objects {
		flat := argumentsOf(state.at(4))
		if state.fail(flat.err); int64(len(flat.items)) != boundedProduct(shape) {
			state.fail(errMisfit)
			return nil
		}
		return nest(m, flat.items, shape)
	}
	items := &packedItems{data: state.at(4)}
	if fortran := state.at(3); fortran == value.Bool(true) || fortran == value.Int(1) {
		items.axes = fortranAxes(len(shape))
	}
	return &array{item: t.item, shape: shape, packed: items}
}

// nest is NumPy's tolist.
func nest(m *machine, flat []object, shape []int64) object {
	if len(shape) == 0 {
		return flat[0]
	}
	if !m.budget.spend(shape[0], slotCost) {
		return nil
	}
	c := m.container(list, nil)
	c.items = make([]object, shape[0])
	for i := range c.items {
		each := len(flat) / len(c.items)
		c.items[i] = nest(m, flat[i*each:][:each], shape[1:])
	}
	return c
}

// fromBuffer takes bytes, a dtype, a shape and an order: C, F, or K and then
// the transposition that gives the array from the stored shape.
func fromBuffer(_ context.Context, _ *machine, args *arguments) object {
	t, shape, items := itemTypeAt(args, 1), args.counts(2), &packedItems{data: args.at(0)}
	switch order := argument[value.Text](args, 3); {
	case t.objects:
		args.fail(errMisfit)
	case order == "F":
		items.axes = fortranAxes(len(shape))
	case order == "K":
		stored, transposition := slices.Clone(shape), args.counts(4)
		items.axes = make([]int64, len(shape))
		for from := range stored {
			axis := slices.Index(transposition, int64(from))
			if axis < 0 || len(transposition) != len(shape) {
				args.fail(errMisfit)
				break
			}
			shape[axis], items.axes[from] = stored[from], int64(axis)
		}
	case order != "C":
		args.fail(errMisfit)
	}
	return &array{item: t.item, shape: shape, packed: items}
}

// scalar takes a dtype and bytes. What no JSON number or string holds stays a 0-D array.
func scalar(ctx context.Context, m *machine, args *arguments) object {
	t := itemTypeAt(args, 0)
	switch {
	case t.objects:
		return args.at(1)
	case t.item.Fields != nil || t.item.WordSize() > 8:
		return &array{item: t.item, shape: []int64{}, packed: &packedItems{data: args.at(1)}}
	case args.err != nil || !m.budget.spend(int64(t.item.Size), 1):
		return nil
	}
	content, err := contentOf(ctx, args.at(1), m.src.Name())
	var item []byte
	if err == nil {
		item, err = source.Read(ctx, content, 0, int64(t.item.Size))
	}
	if args.fail(err); err != nil {
		return nil
	}
	if text, ok := t.item.Value(item).(value.Text); ok {
		return m.kept([]byte(text), true)
	}
	return t.item.Value(item)
}

func (p *packedItems) open(ctx context.Context, rt *resources.Runtime, name string, item dtype.Type, shape []int64) (*tiles.Array, error) {
	content, err := contentOf(ctx, p.data, name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	data, err := tiles.Exact(content, item, shape)
	if err != nil || p.axes == nil {
		return data, err
	}
	strides, step := make([]int64, len(shape)), int64(item.Size)
	for _, axis := range slices.Backward(p.axes) {
		strides[axis], step = step, step*shape[axis]
	}
	return tiles.Strided(rt, content, item, shape, strides, 0)
}
