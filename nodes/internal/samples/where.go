package samples

import (
	"cmp"
	"context"
	"io/fs"
	"math"
	"math/big"
	"math/bits"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/x448/float16"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// Where keeps the samples for which a condition such as label>=3 holds. It also
// returns what the fields that it read withhold.
func (v *View) Where(ctx context.Context, argument string) (*View, fs.FileMode, error) {
	c, err := parseCondition(argument)
	if err != nil {
		return nil, 0, err
	}
	get, err := Resolve(ctx, v.Set, c.field)
	if err = cmp.Or(err, checkRoom(v.count)); err != nil {
		return nil, 0, err
	}
	need := Once
	if c.sign == "" {
		need |= Undecoded
	}
	passed := make([]atomic.Uint64, (v.count+63)/64)
	var denied Denials
	err = v.Scan(ctx, "where/"+argument, func(position, i int64) error {
		f, err := get(ctx, i, need)
		if err != nil || !f.Present() {
			return err
		}
		denied.Add(f.Denied)
		holds, err := c.holds(ctx, f.Cell)
		if holds {
			passed[position/64].Or(1 << (position % 64))
		}
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	if c.unlike.Load() {
		h := v.Describe()
		h.Env.Log.Warnf("%s: where/%q met values that do not compare with it, such as text beside a number, a list or NaN; columns/ shows what the field holds", h.Name, argument)
	}
	kept := setBits(passed)
	return v.then(kept, int64(len(kept))), denied.Mode(), nil
}

func setBits(words []atomic.Uint64) ascending {
	count := 0
	for i := range words {
		count += bits.OnesCount64(words[i].Load())
	}
	set := make(ascending, 0, count)
	for i := range words {
		for word := words[i].Load(); word != 0; word &= word - 1 {
			set = append(set, int64(i*64+bits.TrailingZeros64(word)))
		}
	}
	return set
}

// Denials gathers, from several goroutines, the permission bits that fields withhold.
type Denials struct{ bits atomic.Uint32 }

// Add adds the bits of one field.
func (d *Denials) Add(denied fs.FileMode) {
	if uint32(denied)&^d.bits.Load() != 0 {
		d.bits.Or(uint32(denied))
	}
}

// Mode returns the bits so far.
func (d *Denials) Mode() fs.FileMode { return fs.FileMode(d.bits.Load()) }

var escape = regexp.MustCompile(`~[0-9A-Fa-f]{2}`)

// Unescape replaces each ~XX in an argument with its byte.
func Unescape(argument string) string {
	return escape.ReplaceAllStringFunc(argument, func(escaped string) string {
		plain, _ := url.PathUnescape("%" + escaped[1:])
		return plain
	})
}

type condition struct {
	field string
	// sign is empty where the field need only be present.
	sign     string
	operands []operand
	// unlike is set once a value could not be compared with an operand.
	unlike atomic.Bool
}

// An operand is what follows the sign, as each kind of value reads it.
type operand struct {
	text   string
	number value.Value // nil if it is none
	exact  *big.Rat    // nil if it is no finite number
}

var conditionForm = regexp.MustCompile(`(?s)^([^=!<>]+)(?:(!=|<=|>=|=|<|>)(.*))?$`)

func parseCondition(argument string) (*condition, error) {
	parts := conditionForm.FindStringSubmatch(argument)
	if parts == nil || strings.IndexAny(parts[3], "=<>") == 0 {
		return nil, fault.Usagef("a condition is FIELD, or FIELD, one of = != < <= > >= and a value, as in where/label=3; ~3D is a = in a value")
	}
	c := &condition{field: Unescape(parts[1]), sign: parts[2]}
	for text := range strings.SplitSeq(parts[3], "+") {
		text = Unescape(text)
		o := operand{text: text, number: parseNumber(text)}
		if o.number != nil {
			o.exact, _ = new(big.Rat).SetString(text)
		}
		c.operands = append(c.operands, o)
	}
	if len(c.operands) > 1 && c.sign != "=" && c.sign != "!=" {
		return nil, fault.Usagef("only = and != take several values; ~2B is a + in a value")
	}
	return c, nil
}

func (c *condition) holds(ctx context.Context, cell formats.Cell) (bool, error) {
	if c.sign == "" {
		return true, nil
	}
	s, err := scalarOf(ctx, cell)
	if err != nil || s.value == nil {
		note(&c.unlike)
		return false, err
	}
	for _, o := range c.operands {
		if s.untyped && o.number != nil && commaNumber.MatchString(s.text) {
			return false, fault.Usagef("the field %q holds %.40q, whose comma may be a decimal point or not; save the table with points, and no separator for thousands", c.field, s.text)
		}
		order, ordered := s.compare(o)
		if !ordered {
			note(&c.unlike)
			continue
		}
		switch c.sign {
		case "=", "!=":
			if order == 0 {
				return c.sign == "=", nil
			}
		case "<", "<=":
			return order < 0 || order == 0 && c.sign == "<=", nil
		default:
			return order > 0 || order == 0 && c.sign == ">=", nil
		}
	}
	return c.sign == "!=", nil
}

// note sets a flag that many cores share, and writes to it only once.
func note(flag *atomic.Bool) {
	if !flag.Load() {
		flag.Store(true)
	}
}

// commaNumber is a number as a spreadsheet saves it in many countries: 0,5 or 1,200.
var commaNumber = regexp.MustCompile(`^\s*[-+]?\d[\d.]*,[\d,.]*\d\s*$`)

// A scalar is a number, a boolean or text. Its value is nil for any other cell.
type scalar struct {
	value value.Value
	// floatSize is the bytes of a stored float, and else 0.
	floatSize int
	// untyped is set for a CSV cell. Its value is what its text spells.
	untyped bool
	// decimal is set where the text is that of a stored decimal.
	decimal bool
	text    string
}

func scalarOf(ctx context.Context, cell formats.Cell) (s scalar, err error) {
	cell = Single(cell)
	switch c := cell.(type) {
	case *formats.Numbers:
		if c.Array != nil && slices.Equal(c.Shape, []int64{1}) { // Labels are often saved as N x 1.
			cell = &formats.Numbers{Type: c.Type, Data: c.Data}
		} else if len(c.Shape) > 0 {
			return s, nil
		}
		if c.Type.Kind == dtype.Float {
			s.floatSize = c.Type.Size
		}
	case *formats.Blob:
		if c.Content != "txt" {
			return s, nil
		}
		s.untyped, s.decimal = c.Untyped, c.Decimal
	case *formats.Document:
	default:
		return s, nil
	}
	v, err := Plain(ctx, cell)
	switch v := v.(type) {
	case value.Text:
		if s.text, s.value = string(v), v; s.untyped {
			s.value = parseUntyped(s.text)
		}
	case value.Bool, value.Int, value.Uint, value.Float:
		s.value = v
	case value.Raw:
		s.value = parseNumber(string(v))
	}
	return s, err
}

// compare reports false for values of different kinds, and for NaN.
func (s scalar) compare(o operand) (order int, ordered bool) {
	if s.untyped && s.text == o.text { // "nan" is also a language's code.
		return 0, true
	}
	switch v := s.value.(type) {
	case value.Bool:
		if o.text == "true" || o.text == "false" {
			return strings.Compare(strconv.FormatBool(bool(v)), o.text), true
		}
	case value.Text:
		if s.decimal {
			return compareDecimal(s.text, o)
		}
		// In a table, "N/A" is not above 5.
		return strings.Compare(s.text, o.text), !s.untyped || o.number == nil
	default:
		if o.number != nil {
			return compareNumbers(v, rounded(o.number, s.floatSize))
		}
	}
	return strings.Compare(s.text, o.text), s.untyped && o.number == nil
}

// compareDecimal is exact, since a decimal may have more digits than a float.
func compareDecimal(text string, o operand) (order int, ordered bool) {
	x, ok := new(big.Rat).SetString(text)
	switch {
	case !ok || o.number == nil:
		return 0, false
	case o.exact == nil: // An infinity or NaN is the same to every decimal.
		return compareNumbers(value.Int(0), o.number)
	}
	return x.Cmp(o.exact), true
}

// rounded gives an operand the precision of a stored float, as NumPy does, so that =0.1 can hold.
func rounded(number value.Value, floatSize int) value.Value {
	x, ok := number.(value.Float)
	if narrow := float32(x); ok && floatSize == 4 {
		return value.Float(narrow)
	} else if ok && floatSize == 2 {
		return value.Float(float16.Fromfloat32(narrow).Float32())
	}
	return number
}

func compareNumbers(a, b value.Value) (order int, ordered bool) {
	x, xFits := asFloat(a)
	y, yFits := asFloat(b)
	switch {
	case math.IsNaN(x) || math.IsNaN(y):
		return 0, false
	case xFits && yFits:
		return cmp.Compare(x, y), true
	}
	return exactly(a).Cmp(exactly(b)), true
}

// asFloat reports whether a float64 is sure to hold a number exactly.
func asFloat(number value.Value) (x float64, fits bool) {
	switch n := number.(type) {
	case value.Float:
		return float64(n), true
	case value.Int:
		return float64(n), -1<<53 <= n && n <= 1<<53
	case value.Uint:
		return float64(n), n <= 1<<53
	}
	return 0, false
}

func exactly(number value.Value) *big.Float {
	if x, ok := number.(value.Float); ok {
		return big.NewFloat(float64(x))
	}
	n, _ := new(big.Int).SetString(string(value.Append(nil, number)), 10)
	return new(big.Float).SetInt(n)
}
