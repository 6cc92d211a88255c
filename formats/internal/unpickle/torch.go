package unpickle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/tiles"
)

// storageTypes gives the items of each class of storage. A quantised storage
// holds plain integers; it is its tensor that is refused.
var storageTypes = map[string]dtype.Type{
	"BoolStorage": dtype.Boolean, "ByteStorage": dtype.Uint8, "UntypedStorage": dtype.Uint8,
	"CharStorage": dtype.Int8, "ShortStorage": dtype.Int16, "IntStorage": dtype.Int32, "LongStorage": dtype.Int64,
	"HalfStorage": dtype.Float16, "FloatStorage": dtype.Float32, "DoubleStorage": dtype.Float64,
	"BFloat16Storage": dtype.BFloat16.Type(), "ComplexFloatStorage": dtype.Complex64, "ComplexDoubleStorage": dtype.Complex128,
	"QInt8Storage": dtype.Int8, "QUInt8Storage": dtype.Uint8, "QInt32Storage": dtype.Int32,
	"QUInt4x2Storage": dtype.Uint8, "QUInt2x4Storage": dtype.Uint8,
}

var torchTypes = map[string]dtype.Type{
	"bool": dtype.Boolean,
	"int8": dtype.Int8, "int16": dtype.Int16, "int32": dtype.Int32, "int64": dtype.Int64,
	"uint8": dtype.Uint8, "uint16": dtype.Uint16, "uint32": dtype.Uint32, "uint64": dtype.Uint64,
	"float16": dtype.Float16, "float32": dtype.Float32, "float64": dtype.Float64,
	"complex64": dtype.Complex64, "complex128": dtype.Complex128,
	"bfloat16": dtype.BFloat16.Type(), "float8_e8m0fnu": dtype.Float8E8M0FNU.Type(),
	"float8_e4m3fn": dtype.Float8E4M3FN.Type(), "float8_e4m3fnuz": dtype.Float8E4M3FNUZ.Type(),
	"float8_e5m2": dtype.Float8E5M2.Type(), "float8_e5m2fnuz": dtype.Float8E5M2FNUZ.Type(),
}

// torchType reads a name such as "torch.float32".
func torchType(name global) (dtype.Type, bool) {
	bare, ok := strings.CutPrefix(string(name), "torch.")
	t, known := torchTypes[bare]
	return t, ok && known
}

// A storage is a run of items that tensors share.
type storage struct {
	checkpoint *checkpoint
	key        string
	item       dtype.Type
	count      int64
	// first is where an old checkpoint's view of the storage begins, in bytes.
	first int64
}

func (s *storage) size() int64 { return s.count * int64(s.item.Size) }

// persistent resolves an object that was kept outside the pickle. torch.save
// writes ("storage", class, key, device, count) and, before the zip format, None
// or the (key, offset, count) of a view.
func (m *machine) persistent(id object) object {
	args := argumentsOf(id)
	switch {
	case m.checkpoint != nil && args.at(0) == value.Text("module"):
		return args.at(1)
	case m.checkpoint == nil || args.at(0) != value.Text("storage"):
		return refusal{fault.Unsupportedf("it was kept outside the pickle, by a persistent id")}
	}
	m.budget.spend(1, callCost)
	class := argument[global](args, 1)
	item, known := storageTypes[string(class[strings.LastIndexByte(string(class), '.')+1:])]
	s := &storage{checkpoint: m.checkpoint, key: string(argument[value.Text](args, 2)), item: item, count: args.count(4)}
	if !known {
		args.fail(unknownName(class))
	}
	if args.at(5) != nil {
		view := argumentsOf(args.at(5))
		s.first = view.count(1) * int64(item.Size)
		args.fail(view.err)
	}
	if args.err != nil {
		return m.refuse("torch.storage", args.err)
	}
	if _, seen := m.checkpoint.storages[s.key]; !seen {
		m.checkpoint.storages[s.key] = s
	}
	return s
}

// A storageView is a tensor's place in its storage, counted in items.
type storageView struct {
	storage *storage
	offset  int64
	strides []int64
	signs   signs
}

// whole returns the storage as a 1-D array.
func (s *storage) whole() *array {
	return &array{item: s.item, shape: []int64{s.count}, view: &storageView{storage: s, strides: []int64{1}}}
}

// rebuildTensor takes a storage, an offset, a shape and strides.
func rebuildTensor(_ context.Context, _ *machine, args *arguments) object {
	view := &storageView{storage: argument[*storage](args, 0), offset: args.count(1), strides: args.counts(3)}
	tensor := &array{shape: args.counts(2), view: view}
	if args.err == nil {
		tensor.item = view.storage.item
	}
	return tensor
}

// rebuildTensorV2 also takes requires_grad, hooks and flags.
func rebuildTensorV2(ctx context.Context, m *machine, args *arguments) object {
	tensor := rebuildTensor(ctx, m, args).(*array)
	tensor.view.signs = signsOf(m, args, 6)
	return tensor
}

// rebuildTensorV3 takes a type before the flags.
func rebuildTensorV3(ctx context.Context, m *machine, args *arguments) object {
	tensor, name := rebuildTensor(ctx, m, args).(*array), argument[global](args, 6)
	tensor.view.signs = signsOf(m, args, 7)
	var known bool
	if tensor.item, known = torchType(name); !known {
		args.fail(fault.Unsupportedf("arrayfs does not read the type %.80q", string(name)))
	}
	return tensor
}

const rebuildFromTypeName = "torch._tensor._rebuild_from_type_v2"

// rebuildFromType takes a constructor, a class, the constructor's arguments and
// attributes, which are not shown.
func rebuildFromType(ctx context.Context, m *machine, args *arguments) object {
	callee, class := argument[global](args, 0), argument[global](args, 1)
	if callee == rebuildFromTypeName || class != "torch.Tensor" {
		return boxed(class)
	}
	return m.call(ctx, callee, argumentsOf(args.at(2)))
}

// loadFromBytes is how pickle.dump stores a storage: as a whole legacy checkpoint.
func loadFromBytes(ctx context.Context, m *machine, args *arguments) object {
	content, err := contentOf(ctx, args.at(0), m.src.Name())
	if err == nil && m.checkpoint != nil && m.checkpoint.inPickle {
		err = errMisfit
	}
	var loaded object
	if err == nil {
		var cut error
		if loaded, cut, err = loadLegacy(ctx, content, m.budget, true); err == nil {
			err = cut
		}
	}
	args.fail(err)
	return loaded
}

func (v *storageView) open(rt *resources.Runtime, name string, item dtype.Type, shape []int64) (*tiles.Array, error) {
	s, size := v.storage, int64(item.Size)
	content, err := s.checkpoint.open(s.key)
	if err == nil && content.Size() != s.size() {
		err = fault.Damagedf("its storage %.40q has %d bytes, and should have %d", s.key, content.Size(), s.size())
	}
	if err == nil && !v.fits(shape, (s.size()-s.first)/size) {
		err = fault.Damagedf("shape %v with strides %v at %d does not fit its storage of %d bytes", shape, v.strides, v.offset, s.size())
	}
	if err == nil {
		content, err = v.signs.apply(content, item, s.checkpoint.bigEndian)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	strides := slices.Clone(v.strides)
	for axis := range strides {
		strides[axis] *= size
	}
	return tiles.Strided(rt, content, item.WithOrder(s.checkpoint.bigEndian), shape, strides, s.first+v.offset*size)
}

// fits reports whether the last item is among the first count of the storage.
func (v *storageView) fits(shape []int64, count int64) bool {
	if len(shape) != len(v.strides) || slices.Contains(shape, 0) {
		return len(shape) == len(v.strides)
	}
	room := count - 1 - v.offset
	for axis, length := range shape {
		if length > 1 && v.strides[axis] > room/(length-1) {
			return false
		}
		room -= (length - 1) * v.strides[axis]
	}
	return room >= 0
}
