package value

import (
	"math"
	"math/big"
	"unicode/utf8"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// MaxDepth bounds how deep the lists and maps of parsed data may nest.
const MaxDepth = 512

// maxDigits bounds an integer that must be converted to decimal, which takes
// more than linear time.
const maxDigits = 100_000

// maxItems bounds the values in a document. One of a byte takes 16 or more once parsed.
const maxItems = 1 << 25

var errTooMany = fault.Unsupportedf("it holds more values than the limit of %d", maxItems)

// A tally counts the values that a parser has begun.
type tally int

// expect refuses a container whose count shows that it cannot fit, before any of it is parsed.
func (t *tally) expect(count uint64) error {
	if count > maxItems-uint64(*t) {
		return errTooMany
	}
	return nil
}

// admit counts one more value, at a depth.
func (t *tally) admit(depth int) error {
	switch *t++; {
	case depth > MaxDepth:
		return ErrTooDeep
	case *t > maxItems:
		return errTooMany
	}
	return nil
}

// ErrTooDeep refuses data that nests past MaxDepth.
var ErrTooDeep = fault.Unsupportedf("lists and maps nest deeper than the limit of %d", MaxDepth)

// errSeveral is no damage: programs write one value after another.
func errSeveral(format string) error {
	return fault.Unsupportedf("more bytes follow its first value, so it is a stream of values or no %s; save the values as one list", format)
}

// unsigned returns n as an Int where it fits, so that a caller who wants a
// size or an index has one type to expect.
func unsigned(n uint64) Value {
	if n <= math.MaxInt64 {
		return Int(n)
	}
	return Uint(n)
}

// Integer returns n in the first of Int, Uint and Raw that holds it.
func Integer(n *big.Int) (Value, error) {
	switch {
	case n.IsInt64():
		return Int(n.Int64()), nil
	case n.IsUint64():
		return Uint(n.Uint64()), nil
	case n.BitLen() > maxDigits*10/3:
		return nil, fault.Unsupportedf("an integer is longer than the limit of %d digits", maxDigits)
	}
	return Raw(n.String()), nil
}

// Key spells a map's key as a JSON key: text as it is, and any other
// value as its JSON.
func Key(key Value) (string, error) {
	var inside List
	switch key := key.(type) {
	case Text:
		if utf8.ValidString(string(key)) {
			return string(key), nil
		}
	case looseText:
		return string(key), nil
	case List:
		inside = key
	case Object:
		inside = List{key}
	}
	// A key within a key is escaped twice, so nesting them doubles the text at each level.
	for _, item := range inside {
		switch item.(type) {
		case List, Object:
			return "", fault.Unsupportedf("a map's key is itself a map or a nested list, which JSON cannot show")
		}
	}
	return string(Append(nil, key)), nil
}

// readPair reads a key and its value with next.
func readPair(next func() (Value, error)) (pair Pair, err error) {
	key, err := next()
	if err != nil {
		return pair, err
	}
	if pair.Key, err = Key(key); err != nil {
		return pair, err
	}
	pair.Value, err = next()
	return pair, err
}
