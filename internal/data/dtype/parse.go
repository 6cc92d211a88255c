package dtype

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/pyliteral"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// MaxSize bounds the bytes of one item.
const MaxSize = 1 << 28

var named = map[string]Type{
	"bool": Boolean, "?": Boolean,
	"int8": Int8, "int16": Int16, "int32": Int32, "int64": Int64,
	"uint8": Uint8, "uint16": Uint16, "uint32": Uint32, "uint64": Uint64,
	"float16": Float16, "float32": Float32, "float64": Float64,
	"half": Float16, "single": Float32, "double": Float64,
	"complex64": Complex64, "complex128": Complex128,
	string(BFloat16): BFloat16.Type(), string(Float8E4M3FN): Float8E4M3FN.Type(), string(Float8E5M2): Float8E5M2.Type(),
}

// sizes are those that each kind of fixed size comes in. A long double is
// carried as its 16 bytes.
var sizes = map[Kind][]int{
	Bool: {1}, Int: {1, 2, 4, 8}, Uint: {1, 2, 4, 8}, Float: {2, 4, 8, 16},
	Complex: {8, 16, 32}, Datetime: {8}, Timedelta: {8},
}

var (
	typeString = regexp.MustCompile(`^([biufcSUVMm])(\d{1,9})(\[\d*(?:[YMWDhms]|[munpfa]s)\])?$`)
	timeNames  = strings.NewReplacer("datetime64", "M8", "timedelta64", "m8")
)

// Parse reads a name ("float32"), a type string ("<f4", "S10", "M8[ms]") or a
// Python list of fields. With no mark of byte order a type is little-endian.
func Parse(text string) (Type, error) {
	if !strings.HasPrefix(text, "[") {
		return parseScalar(text)
	}
	descr, err := pyliteral.Parse(text)
	if err != nil {
		return Type{}, fault.Unsupportedf("type %.80q: %w", text, err)
	}
	return FromDescr(descr)
}

func parseScalar(text string) (Type, error) {
	big, bare := strings.HasPrefix(text, ">"), text
	if strings.IndexAny(text, "<>|=") == 0 {
		bare = text[1:]
	}
	if t, ok := named[strings.ToLower(bare)]; ok {
		return t.WithOrder(big), nil
	}
	if match := typeString.FindStringSubmatch(timeNames.Replace(bare)); match != nil {
		t := Type{Kind: Kind(match[1][0]), Unit: match[3]}
		t.Size, _ = strconv.Atoi(match[2]) // At most nine digits.
		if t.Kind == Unicode {
			t.Size *= 4
		}
		allowed, fixed := sizes[t.Kind]
		unitFits := t.Unit == "" || t.Kind == Datetime || t.Kind == Timedelta
		if unitFits && t.Size <= MaxSize && (!fixed || slices.Contains(allowed, t.Size)) {
			return t.WithOrder(big), nil
		}
	}
	return Type{}, fault.Unsupportedf("%.80q is not a type that arrayfs knows, such as float32 or '>u2'", text)
}

// FromDescr reads NumPy's descr: a type string, or a list of fields, each a
// name, a descr and perhaps a shape. A nameless void field is padding.
func FromDescr(descr value.Value) (Type, error) {
	if text, ok := descr.(value.Text); ok {
		return parseScalar(string(text))
	}
	items, ok := descr.(value.List)
	if !ok {
		return Type{}, badDescr(descr)
	}
	t := Type{Kind: Void, Fields: []Field{}}
	for _, item := range items {
		f, size, err := fieldFromDescr(item)
		if err != nil {
			return Type{}, err
		}
		if f.Name != "" || f.Type.Kind != Void || f.Type.Fields != nil {
			f.Offset = t.Size
			t.Fields = append(t.Fields, f)
		}
		if t.Size += size; t.Size > MaxSize {
			return Type{}, errTooLong
		}
	}
	return t, nil
}

var errTooLong = fault.Unsupportedf("an item is longer than the limit of %d bytes", MaxSize)

func badDescr(v value.Value) error {
	return fault.Unsupportedf("%.80s does not describe a type", value.Append(nil, v))
}

// isSubarray tells a descr and a shape, such as ('<f4', (2,)), from a list of two fields.
func isSubarray(descr value.Value) bool {
	pair, _ := descr.(value.List)
	if len(pair) != 2 {
		return false
	}
	_, hasShape := value.Lengths(pair[1])
	return hasShape
}

func fieldFromDescr(item value.Value) (f Field, size int, err error) {
	parts, _ := item.(value.List)
	if len(parts) != 2 && len(parts) != 3 {
		return f, 0, badDescr(item)
	}
	name, ok := parts[0].(value.Text)
	if titled, isPair := parts[0].(value.List); isPair && len(titled) == 2 {
		name, ok = titled[1].(value.Text)
	}
	if !ok {
		return f, 0, badDescr(item)
	}
	f.Name = string(name)
	descr, shapes := parts[1], slices.Clone(parts[2:])
	for isSubarray(descr) {
		pair := descr.(value.List)
		descr, shapes = pair[0], append(shapes, pair[1])
	}
	if f.Type, err = FromDescr(descr); err != nil {
		return f, 0, err
	}
	count := 1
	for _, shape := range shapes {
		lengths, isList := shape.(value.List)
		if !isList {
			lengths = value.List{shape}
		}
		for _, length := range lengths {
			n, ok := length.(value.Int)
			if !ok || n < 0 {
				return f, 0, badDescr(item)
			}
			if count *= int(min(n, MaxSize+1)); count > MaxSize {
				return f, 0, errTooLong
			}
			f.Shape = append(f.Shape, int64(n))
		}
	}
	return f, count * f.Type.Size, nil
}
