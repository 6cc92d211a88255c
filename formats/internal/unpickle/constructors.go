package unpickle

import (
	"context"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A constructor stands for a Python function. It reports a failure in args.err.
type constructor func(ctx context.Context, m *machine, args *arguments) object

// constructorOf is the whole list of what a pickle may call.
func constructorOf(name global) constructor {
	switch name {
	case "collections.OrderedDict":
		return orderedDict
	case "collections.defaultdict":
		return func(_ context.Context, m *machine, _ *arguments) object { return m.container(dict, nil) }
	case "builtins.set", "builtins.frozenset", "torch.Size":
		return copyList
	case "builtins.bytes", "builtins.bytearray", "_codecs.encode":
		return makeBytes
	case "builtins.complex":
		return func(_ context.Context, m *machine, args *arguments) object {
			return m.container(list, []object{argument[value.Float](args, 0), argument[value.Float](args, 1)})
		}
	case "copyreg._reconstructor":
		return reconstructor
	case "collections.Counter":
		return counter
	case "torch.device":
		return device
	case "datetime.date":
		return date
	case "datetime.time":
		return timeOfDay
	case "datetime.datetime":
		return dateTime
	case "datetime.timedelta":
		return timeDelta
	case "datetime.timezone":
		return timeZone

	case "numpy.dtype":
		return newItemType
	case "numpy.core._internal._convert_to_stringdtype_kwargs":
		return func(context.Context, *machine, *arguments) object { return &itemType{objects: true} }
	case "numpy.core.multiarray._reconstruct":
		return reconstruct
	case "numpy.core.numeric._frombuffer":
		return fromBuffer
	case "numpy.core.multiarray.scalar":
		return scalar

	case "torch._utils._rebuild_tensor":
		return rebuildTensor
	case "torch._utils._rebuild_tensor_v2":
		return rebuildTensorV2
	case "torch._utils._rebuild_tensor_v3":
		return rebuildTensorV3
	case "torch._utils._rebuild_parameter", "torch._utils._rebuild_parameter_with_state", "torch.nn.parameter.Parameter":
		return func(_ context.Context, _ *machine, args *arguments) object { return args.at(0) }
	case rebuildFromTypeName:
		return rebuildFromType
	case "torch.storage._load_from_bytes":
		return loadFromBytes
	}
	if isNamespace(name) {
		return namespace
	}
	return pathConstructor(name)
}

// modules gives one name to the modules that Python and NumPy have renamed.
var modules = strings.NewReplacer("__builtin__", "builtins", "copy_reg", "copyreg", "numpy._core", "numpy.core", "pathlib._local", "pathlib")

func (m *machine) global(module, name string) global {
	if strings.HasSuffix(module, "joblib.numpy_pickle") {
		// Its arrays lie between the opcodes, so nothing after this one can be read.
		m.fail(source.Unsupportedf(m.src, "joblib wrote it, and its arrays are no part of the pickle; save it with pickle.dump or numpy.savez"))
	}
	m.budget.spend(int64(len(module)+len(name)), 1)
	return global(modules.Replace(module) + "." + name)
}

func (m *machine) call(ctx context.Context, callee object, args *arguments) object {
	name, ok := callee.(global)
	if !ok {
		return refusal{misfit(callee)}
	}
	construct := constructorOf(name)
	var made object = name
	if construct != nil {
		m.budget.spend(1, callCost)
		if made = construct(ctx, m, args); args.err != nil {
			made = m.refuse(name, args.err)
		}
	}
	if _, shown := made.(*array); !shown && strings.HasPrefix(string(name), "torch._utils._rebuild") {
		return boxed(made) // A tensor that is refused still makes a Group of its dict.
	}
	return made
}

// build gives an object its state. That of a dict is its attributes, which only a namespace shows.
func (m *machine) build(target, state object) {
	args := argumentsOf(state)
	switch target := target.(type) {
	case *itemType:
		if target.setState(m, args); args.err != nil {
			target.err = m.refuse("numpy.dtype", args.err).error
		}
	case *container:
		if target.isNamespace {
			m.setAttributes(target, state)
		}
		if target.kind != box {
			return
		}
		m.budget.spend(1, callCost)
		if target.items[0] = arrayOfState(m, args); args.err != nil {
			target.items[0] = m.refuse("numpy.ndarray", args.err)
		}
	}
}

func (m *machine) setAttributes(target *container, state object) {
	var args arguments
	pairs := pairsOf(m, &args, state)
	if args.err != nil {
		pairs = []object{value.Text("__dict__"), m.refuse("a namespace", args.err)}
	}
	m.add(target, dict, pairs)
}

// orderedDict takes pairs from Python 2. Python 3 adds them afterwards.
func orderedDict(_ context.Context, m *machine, args *arguments) object {
	var items []object
	for _, item := range itemsOf(m, args) {
		pair := argumentsOf(item)
		if len(pair.items) != 2 {
			args.fail(misfit(item))
			return nil
		}
		items = append(items, pair.items...)
	}
	return m.container(dict, items)
}

func copyList(_ context.Context, m *machine, args *arguments) object {
	return m.container(list, itemsOf(m, args))
}

// itemsOf returns the items of the first argument, if there is one, and charges for a copy.
func itemsOf(m *machine, args *arguments) []object {
	if len(args.items) == 0 {
		return nil
	}
	inner := argumentsOf(args.at(0))
	args.fail(inner.err)
	m.budget.spend(int64(len(inner.items)), 2*slotCost)
	return inner.items
}

// makeBytes takes nothing, bytes, or text and "latin1", which is how protocols
// before 3 store bytes.
func makeBytes(_ context.Context, m *machine, args *arguments) object {
	if len(args.items) == 0 {
		return value.Text("")
	}
	encoded := len(args.items) > 1
	if encoding := args.at(1); encoded && encoding != value.Text("latin1") && encoding != value.Text("latin-1") {
		args.fail(unknownName("_codecs.encode"))
	}
	switch text := args.at(0).(type) {
	case value.Text:
		if !encoded {
			return text
		}
		m.budget.spend(int64(len(text)), 1)
		if narrow, ok := appendLatin1(nil, []byte(text), len(text)); ok {
			return value.Text(narrow)
		}
	case *blob:
		if !encoded {
			return text
		}
		if text.decode == nil {
			var decoded lazy.Value[source.Source]
			return &blob{stored: text.stored, decode: func(ctx context.Context) (source.Source, error) {
				return decoded.Get(ctx, func(ctx context.Context) (source.Source, error) { return newLatin1(ctx, text.stored) })
			}}
		}
	}
	args.fail(misfit(args.at(0)))
	return nil
}
