// Package dtype describes the items of an array as NumPy does, with the narrow
// floats that machine learning adds. Start at Type and Parse.
package dtype

import (
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/pyliteral"
	"github.com/arrayfs/arrayfs/internal/data/value"
)

// A Kind is NumPy's letter for a family of types.
type Kind byte

// The kinds. A Void type with Fields is a structure.
const (
	Bool      Kind = 'b'
	Int       Kind = 'i'
	Uint      Kind = 'u'
	Float     Kind = 'f'
	Complex   Kind = 'c'
	Bytes     Kind = 'S'
	Unicode   Kind = 'U'
	Void      Kind = 'V'
	Datetime  Kind = 'M'
	Timedelta Kind = 'm'
)

// A Narrow names a float that npy lacks, and that is shown as float32.
type Narrow string

// The narrow floats.
const (
	BFloat16     Narrow = "bfloat16"
	Float8E4M3FN Narrow = "float8_e4m3fn"
	Float8E5M2   Narrow = "float8_e5m2"

	Float8E4M3FNUZ Narrow = "float8_e4m3fnuz"
	Float8E5M2FNUZ Narrow = "float8_e5m2fnuz"
	Float8E8M0FNU  Narrow = "float8_e8m0fnu"
)

// Type returns the little-endian type of such floats.
func (n Narrow) Type() Type {
	if n == BFloat16 {
		return Type{Kind: Float, Size: 2, Narrow: n}
	}
	return Type{Kind: Float, Size: 1, Narrow: n}
}

// A Type is the layout of one item.
type Type struct {
	Kind Kind
	// Size is in bytes, for Unicode too.
	Size int
	// Big is set for big-endian items. Fields have their own order.
	Big bool
	// Unit is that of a date or a duration, with its brackets: "[ms]".
	Unit   string
	Narrow Narrow
	// Fields ascend by offset and do not overlap. What they leave out is padding.
	Fields []Field
}

// A Field is one member of a structure.
type Field struct {
	Name   string
	Type   Type
	Offset int
	// Shape is set where the field is itself an array.
	Shape []int64
}

// Count is how many items of its type the field holds.
func (f Field) Count() int {
	count := 1
	for _, n := range f.Shape {
		count *= int(n)
	}
	return count
}

// The common little-endian types.
var (
	Boolean    = Type{Kind: Bool, Size: 1}
	Int8       = Type{Kind: Int, Size: 1}
	Int16      = Type{Kind: Int, Size: 2}
	Int32      = Type{Kind: Int, Size: 4}
	Int64      = Type{Kind: Int, Size: 8}
	Uint8      = Type{Kind: Uint, Size: 1}
	Uint16     = Type{Kind: Uint, Size: 2}
	Uint32     = Type{Kind: Uint, Size: 4}
	Uint64     = Type{Kind: Uint, Size: 8}
	Float16    = Type{Kind: Float, Size: 2}
	Float32    = Type{Kind: Float, Size: 4}
	Float64    = Type{Kind: Float, Size: 8}
	Complex64  = Type{Kind: Complex, Size: 8}
	Complex128 = Type{Kind: Complex, Size: 16}
)

// WordSize is the length of the units that byte order applies to: a complex
// number's halves and a Unicode string's characters swap singly. It is 1 for a
// type with no order of its own.
func (t Type) WordSize() int {
	switch t.Kind {
	case Bool, Bytes, Void:
		return 1
	case Complex:
		return t.Size / 2
	case Unicode:
		return 4
	default:
		return t.Size
	}
}

// WithOrder returns t as big- or little-endian, fields included.
func (t Type) WithOrder(big bool) Type {
	t.Big = big && t.WordSize() > 1
	t.Fields = slices.Clone(t.Fields)
	for i := range t.Fields {
		t.Fields[i].Type = t.Fields[i].Type.WithOrder(big)
	}
	return t
}

// Shown returns the type that the tree serves t as: little-endian, and float32
// for a narrow float.
func (t Type) Shown() Type {
	if t.Narrow != "" {
		return Float32
	}
	return t.WithOrder(false)
}

// Equal reports whether two types have the same layout and meaning.
func (t Type) Equal(u Type) bool { return t.String() == u.String() }

// String returns the type as Parse reads it: "<f4", "bfloat16" or a list of fields.
func (t Type) String() string {
	if t.Narrow != "" {
		return string(t.Narrow)
	}
	if t.Fields != nil {
		return t.Literal()
	}
	order, size := "<", t.Size
	if t.WordSize() == 1 {
		order = "|"
	} else if t.Big {
		order = ">"
	}
	if t.Kind == Unicode {
		size /= 4
	}
	return order + string(t.Kind) + strconv.Itoa(size) + t.Unit
}

// Literal returns the descr of an npy header.
func (t Type) Literal() string {
	if t.Fields == nil {
		return pyliteral.Quote(t.String())
	}
	var items []string
	for _, f := range t.padded() {
		item := pyliteral.Quote(f.Name) + ", " + f.Type.Literal()
		if len(f.Shape) > 0 {
			item += ", " + pyliteral.Tuple(f.Shape)
		}
		items = append(items, "("+item+")")
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// Descr returns the descr as info.json shows it.
func (t Type) Descr() value.Value {
	if t.Fields == nil {
		return value.Text(t.String())
	}
	items := value.List{}
	for _, f := range t.padded() {
		item := value.List{value.Text(f.Name), f.Type.Descr()}
		if len(f.Shape) > 0 {
			item = append(item, value.Ints(f.Shape))
		}
		items = append(items, item)
	}
	return items
}

// padded returns the fields with a nameless one for each gap, as a descr has them.
func (t Type) padded() []Field {
	var fields []Field
	end := 0
	pad := func(to int) {
		if to > end {
			fields = append(fields, Field{Type: Type{Kind: Void, Size: to - end}})
		}
	}
	for _, f := range t.Fields {
		pad(f.Offset)
		fields = append(fields, f)
		end = f.Offset + f.Count()*f.Type.Size
	}
	pad(t.Size)
	return fields
}
