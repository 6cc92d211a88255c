package value

import (
	"errors"
	"io"
	"math"
	"math/big"

	"github.com/fxamacker/cbor/v2"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// The options are constant and valid, so there is no error.
var cborMode, _ = cbor.DecOptions{
	MaxNestedLevels:  MaxDepth,
	MaxArrayElements: math.MaxInt32,
	MaxMapPairs:      math.MaxInt32,
}.DecMode()

// ParseCBOR reads one CBOR item, with integers (bignums too) as ParseJSON
// gives them. A key that is not text becomes its JSON. A date, a URI or a set
// is its content, and any other tag becomes {"tag": number, "value": content}.
// The result does not refer to data.
func ParseCBOR(data []byte) (Value, error) {
	var v Value
	err := cborMode.Wellformed(data)
	if err == nil {
		v, err = (&cborParser{rest: data}).value(0)
	}
	var deep *cbor.MaxNestedLevelError
	switch {
	case err == nil:
		return v, nil
	case errors.As(err, &deep):
		return nil, ErrTooDeep
	case errors.As(err, new(*cbor.ExtraneousDataError)):
		return nil, errSeveral("CBOR")
	case errors.Is(err, fault.ErrUnsupported):
		return nil, err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fault.Damagedf("CBOR is cut short at %d bytes", len(data))
	}
	return nil, fault.Damagedf("%w", err)
}

// An item begins with a byte of 3 bits of major type and 5 of argument (RFC
// 8949, section 3). From 24 to 27, the argument is in the next 1, 2, 4 or 8 bytes.
const (
	cborList, cborMap, cborTag = 4, 5, 6
	cborIndefinite             = 31
	cborBreak                  = 0xff
)

// cborParser walks the containers of well-formed data itself, since the
// module's maps lose their order, and leaves all else to the module.
type cborParser struct {
	tally
	rest []byte
}

func (p *cborParser) value(depth int) (Value, error) {
	if err := p.admit(depth); err != nil {
		return nil, err
	}
	next := func() (Value, error) { return p.value(depth + 1) }
	switch p.rest[0] >> 5 {
	case cborList:
		items, err := cborItems(p, next)
		return List(items), err
	case cborMap:
		pairs, err := cborItems(p, func() (Pair, error) { return readPair(next) })
		return Object(pairs), err
	case cborTag:
		return p.tagged(next)
	}
	return p.scalar()
}

func (p *cborParser) head() (argument uint64, indefinite bool) {
	short := p.rest[0] & 31
	p.rest = p.rest[1:]
	if short < 24 || short == cborIndefinite {
		return uint64(short), short == cborIndefinite
	}
	for range 1 << (short - 24) {
		argument, p.rest = argument<<8|uint64(p.rest[0]), p.rest[1:]
	}
	return argument, false
}

func cborItems[T any](p *cborParser, next func() (T, error)) ([]T, error) {
	items := []T{}
	n, indefinite := p.head()
	if err := p.expect(n); err != nil {
		return nil, err
	}
	for indefinite || uint64(len(items)) < n {
		if indefinite && p.rest[0] == cborBreak {
			p.rest = p.rest[1:]
			break
		}
		item, err := next()
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

// The numbers are those of IANA's registry of CBOR tags.
func (p *cborParser) tagged(next func() (Value, error)) (Value, error) {
	whole := p.rest
	tag, _ := p.head()
	switch tag {
	case 2, 3: // bignums
		p.rest = whole
		return p.scalar()
	case 0, 1, 28, 32, 256, 258, 1004, 55799: // times, shareable, URI, namespace, set, date, magic
		return next()
	case 25, 29:
		return nil, fault.Unsupportedf("CBOR tag %d refers to an earlier item; write it without value sharing or string references", tag)
	}
	content, err := next()
	return Object{{"tag", unsigned(tag)}, {"value", content}}, err
}

func (p *cborParser) scalar() (v Value, err error) {
	var scalar any
	if p.rest, err = cborMode.UnmarshalFirst(p.rest, &scalar); err != nil {
		return nil, err
	}
	switch scalar := scalar.(type) {
	case string:
		return Text(scalar), nil
	case []byte:
		return Text(scalar), nil
	case big.Int:
		return Integer(&scalar)
	case cbor.SimpleValue:
		return Object{{"simple", Int(scalar)}}, nil
	}
	return fromScalar(scalar), nil
}
