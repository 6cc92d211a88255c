package unpickle

import (
	"context"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A pickle is a program for a stack machine: opcodes of one byte, each with its
// argument. These are all of protocols 0 to 5 (CPython, Lib/pickletools.py).
const (
	opMark, opStop, opPop, opPopMark, opDup = '(', '.', '0', '1', '2'
	opProto, opFrame                        = 0x80, 0x95

	opNone, opNewTrue, opNewFalse         = 'N', 0x88, 0x89
	opInt, opBinInt, opBinInt1, opBinInt2 = 'I', 'J', 'K', 'M'
	opLong, opLong1, opLong4              = 'L', 0x8a, 0x8b
	opFloat, opBinFloat                   = 'F', 'G'

	opString, opBinString, opShortBinString                   = 'S', 'T', 'U'
	opUnicode, opBinUnicode, opShortBinUnicode, opBinUnicode8 = 'V', 'X', 0x8c, 0x8d
	opBinBytes, opShortBinBytes, opBinBytes8, opByteArray8    = 'B', 'C', 0x8e, 0x96
	opNextBuffer, opReadOnlyBuffer                            = 0x97, 0x98

	opEmptyList, opList, opAppend, opAppends            = ']', 'l', 'a', 'e'
	opEmptyTuple, opTuple, opTuple1, opTuple2, opTuple3 = ')', 't', 0x85, 0x86, 0x87
	opEmptyDict, opDict, opSetItem, opSetItems          = '}', 'd', 's', 'u'
	opEmptySet, opAddItems, opFrozenSet                 = 0x8f, 0x90, 0x91

	opGet, opBinGet, opLongBinGet            = 'g', 'h', 'j'
	opPut, opBinPut, opLongBinPut, opMemoize = 'p', 'q', 'r', 0x94

	opGlobal, opStackGlobal, opExt1, opExt2, opExt4 = 'c', 0x93, 0x82, 0x83, 0x84
	opReduce, opBuild, opInst, opObj                = 'R', 'b', 'i', 'o'
	opNewObj, opNewObjEx, opPersID, opBinPersID     = 0x81, 0x92, 'P', 'Q'
)

const maxProtocol = 5

// A machine reads pickles that follow each other in a source.
type machine struct {
	reader
	budget *budget
	// checkpoint is set for the pickles of torch.save.
	checkpoint *checkpoint

	at    int64 // the offset of the opcode
	stack []object
	marks []int
	// The memo is numbered from 0 with no gaps, but for the strays.
	memo   []object
	strays map[uint64]object
}

func newMachine(src source.Source, off int64, b *budget) *machine {
	return &machine{reader: reader{src: src, end: off}, budget: b}
}

// load runs up to the next STOP.
func (m *machine) load(ctx context.Context) (object, error) {
	m.stack, m.marks, m.memo, m.strays = nil, nil, nil, nil
	for m.err == nil {
		m.at = m.offset()
		switch op := m.take(ctx, 1)[0]; {
		case !m.budget.spend(1, opcodeCost):
			m.fail(source.Unsupportedf(m.src, "%w", errOverBudget))
		case op == opStop:
			result := m.pop()
			return result, m.err
		case !m.constant(ctx, op) && !m.collect(op) && !m.shuffle(ctx, op) && !m.construct(ctx, op):
			m.damaged("0x%02x is no opcode of a pickle", op)
		}
	}
	return nil, m.err
}

func (m *machine) damaged(format string, args ...any) {
	if m.err == nil && *m.budget >= 0 {
		m.err = source.Damagedf(m.src, m.at, format, args...)
	}
}

// constant runs op if it pushes a number or a string.
func (m *machine) constant(ctx context.Context, op byte) bool {
	var o object
	switch op {
	case opNone:
	case opNewTrue, opNewFalse:
		o = value.Bool(op == opNewTrue)
	case opBinInt1:
		o = value.Int(m.number(ctx, 1))
	case opBinInt2:
		o = value.Int(m.number(ctx, 2))
	case opBinInt:
		o = value.Int(int32(m.number(ctx, 4)))
	case opLong1:
		o = m.long(ctx, m.number(ctx, 1))
	case opLong4:
		o = m.long(ctx, m.number(ctx, 4))
	case opBinFloat:
		o = value.Float(math.Float64frombits(bits.ReverseBytes64(m.number(ctx, 8))))
	case opShortBinString, opShortBinUnicode, opShortBinBytes:
		o = m.text(ctx, m.number(ctx, 1))
	case opBinString, opBinUnicode, opBinBytes:
		o = m.text(ctx, m.number(ctx, 4))
	case opBinUnicode8, opBinBytes8, opByteArray8:
		o = m.text(ctx, m.number(ctx, 8))
	case opInt, opLong, opFloat, opString, opUnicode:
		o = m.spelled(op, m.line(ctx, m.budget))
	case opNextBuffer:
		o = refusal{fault.Unsupportedf("its bytes were kept outside the pickle; dump it with no buffer_callback")}
	default:
		return false
	}
	if op == opUnicode || op == opShortBinUnicode || op == opBinUnicode || op == opBinUnicode8 {
		o = asUnicode(o)
	}
	m.push(o)
	return true
}

// asUnicode keeps a str with lone surrogates from passing for bytes.
func asUnicode(o object) object {
	switch o := o.(type) {
	case value.Text:
		if !utf8.ValidString(string(o)) {
			return value.String(string(o))
		}
	case *blob:
		o.isUnicode = true
	}
	return o
}

func (m *machine) text(ctx context.Context, n uint64) object {
	if n > maxShort {
		m.budget.spend(2, containerCost)
		return &blob{stored: m.skip(int64(min(n, math.MaxInt64)))}
	}
	m.budget.spend(int64(n), 1)
	return value.Text(m.take(ctx, int(n)))
}

// collect runs op if it makes or fills a container.
func (m *machine) collect(op byte) bool {
	switch op {
	case opEmptyList, opEmptyTuple, opEmptySet:
		m.push(m.container(list, nil))
	case opEmptyDict:
		m.push(m.container(dict, nil))
	case opList, opTuple, opFrozenSet:
		m.push(m.container(list, m.popMarked()))
	case opDict:
		m.push(m.container(dict, m.popMarked()))
	case opTuple1, opTuple2, opTuple3:
		m.push(m.container(list, m.popLast(int(op-opTuple1)+1)))
	case opAppend:
		m.extend(list, m.popLast(1))
	case opAppends, opAddItems:
		m.extend(list, m.popMarked())
	case opSetItem:
		m.extend(dict, m.popLast(2))
	case opSetItems:
		m.extend(dict, m.popMarked())
	default:
		return false
	}
	return true
}

// container copies items, which may be the end of the stack.
func (m *machine) container(kind containerKind, items []object) *container {
	m.budget.spend(1, containerCost)
	c := &container{kind: kind}
	m.add(c, kind, items)
	return c
}

func (m *machine) extend(kind containerKind, items []object) {
	switch target := m.top().(type) {
	case *container:
		m.add(target, kind, items)
	case global, refusal:
	default:
		m.damaged("items are added to what is no list or dict")
	}
}

func (m *machine) add(c *container, kind containerKind, items []object) {
	if c.kind != kind || kind == dict && len(items)%2 != 0 {
		m.damaged("items do not fit the list or dict that they are added to")
		return
	}
	c.items = append(c.items, items...)
}

// shuffle runs op if it only moves objects about.
func (m *machine) shuffle(ctx context.Context, op byte) bool {
	switch op {
	case opMark:
		m.marks = append(m.marks, len(m.stack))
	case opPop:
		if len(m.stack) > m.floor() {
			m.pop()
		} else {
			m.popMarked()
		}
	case opPopMark:
		m.popMarked()
	case opDup:
		m.push(m.top())
	case opMemoize:
		m.put(uint64(len(m.memo) + len(m.strays)))
	case opBinPut:
		m.put(m.number(ctx, 1))
	case opLongBinPut:
		m.put(m.number(ctx, 4))
	case opPut:
		m.put(m.spelledIndex(ctx))
	case opBinGet:
		m.get(m.number(ctx, 1))
	case opLongBinGet:
		m.get(m.number(ctx, 4))
	case opGet:
		m.get(m.spelledIndex(ctx))
	case opProto:
		if protocol := m.number(ctx, 1); protocol > maxProtocol {
			m.fail(source.Unsupportedf(m.src, "pickle protocol %d is newer than %d", protocol, maxProtocol))
		}
	case opFrame:
		m.take(ctx, 8)
	case opReadOnlyBuffer:
	default:
		return false
	}
	return true
}

func (m *machine) spelledIndex(ctx context.Context) uint64 {
	index, err := strconv.ParseUint(strings.TrimSpace(m.line(ctx, m.budget)), 10, 64)
	if err != nil {
		m.damaged("a number is expected")
	}
	return index
}

func (m *machine) put(index uint64) {
	m.budget.spend(1, slotCost)
	switch next := uint64(len(m.memo)); {
	case index < next:
		m.memo[index] = m.top()
	case index == next && m.strays == nil:
		m.memo = append(m.memo, m.top())
	default:
		if m.strays == nil {
			m.strays = map[uint64]object{}
		}
		m.budget.spend(1, slotCost)
		m.strays[index] = m.top()
	}
}

func (m *machine) get(index uint64) {
	o, ok := m.strays[index]
	if index < uint64(len(m.memo)) {
		o = m.memo[index]
	} else if !ok {
		m.damaged("object %d is used but was never made", index)
	}
	m.push(o)
}

// construct runs op if Python would import or call something for it.
func (m *machine) construct(ctx context.Context, op byte) bool {
	switch op {
	case opGlobal:
		m.push(m.spelledGlobal(ctx))
	case opStackGlobal:
		names := arguments{items: m.popLast(2)}
		module, _ := names.at(0).(value.Text)
		name, _ := names.at(1).(value.Text)
		m.push(m.global(string(module), string(name)))
	case opExt1, opExt2, opExt4:
		m.push(m.global("copyreg", "extension "+strconv.FormatUint(m.number(ctx, 1<<(op-opExt1)), 10)))
	case opNewObjEx:
		m.pop() // No constructor takes keywords.
		fallthrough
	case opReduce, opNewObj:
		args := argumentsOf(m.pop())
		m.push(m.call(ctx, m.pop(), args))
	case opInst:
		m.push(m.call(ctx, m.spelledGlobal(ctx), &arguments{items: slices.Clone(m.popMarked())}))
	case opObj:
		all := arguments{items: slices.Clone(m.popMarked())}
		m.push(m.call(ctx, all.at(0), &arguments{items: all.items[min(1, len(all.items)):]}))
	case opBuild:
		state := m.pop()
		m.build(m.top(), state)
	case opPersID:
		m.push(m.persistent(value.Text(m.line(ctx, m.budget))))
	case opBinPersID:
		m.push(m.persistent(m.pop()))
	default:
		return false
	}
	return true
}

func (m *machine) spelledGlobal(ctx context.Context) global {
	module := m.line(ctx, m.budget)
	return m.global(module, m.line(ctx, m.budget))
}

func (m *machine) push(o object) {
	m.budget.spend(1, slotCost)
	m.stack = append(m.stack, o)
}

// floor is where the objects after the last mark begin.
func (m *machine) floor() int {
	if len(m.marks) == 0 {
		return 0
	}
	return m.marks[len(m.marks)-1]
}

// popLast returns n objects, which are valid until the next push.
func (m *machine) popLast(n int) []object {
	at := len(m.stack) - n
	if at < m.floor() {
		m.damaged("an opcode lacks the objects that it works on")
		return make([]object, n)
	}
	popped := m.stack[at:]
	m.stack = m.stack[:at]
	return popped
}

func (m *machine) pop() object { return m.popLast(1)[0] }

func (m *machine) top() object {
	o := m.pop()
	m.stack = append(m.stack, o)
	return o
}

func (m *machine) popMarked() []object {
	if len(m.marks) == 0 {
		m.damaged("an opcode lacks its mark")
		return nil
	}
	popped := m.popLast(len(m.stack) - m.floor())
	m.marks = m.marks[:len(m.marks)-1]
	return popped
}
