// Package csv writes arrays as comma-separated values, for spreadsheets and data frames.
package csv

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/x448/float16"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/internal/textfile"
)

// Output is data.csv.
var Output = &outputs.ForArray{Extension: "csv", Open: open}

func open(a outputs.Array) (node.Node, error) {
	t, shape := a.Data.Type(), a.Data.Shape()
	columns, err := textfile.Columns("CSV", t, textfile.IsPlain)
	if err != nil {
		return nil, err
	}
	perLine := textfile.PerLine(t, shape)
	alone := perLine == 1 && len(columns) == 1
	text := textfile.Text{Items: a.Data.Bytes(), Count: shapes.Product(shape), ItemSize: int64(t.Size)}
	if t.Fields != nil {
		for _, c := range columns {
			text.Head = append(appendText(text.Head, c.Name, alone), ',')
		}
		text.Head[len(text.Head)-1] = '\n'
	}
	text.Append = func(dst []byte, i int64, item []byte) ([]byte, error) {
		for j := range columns {
			switch c := &columns[j]; {
			case c.Type.Kind == dtype.Float:
				dst = appendFloat(dst, c.In(item))
			case textfile.IsText(c.Type):
				dst = appendText(dst, string(c.Type.Value(c.In(item)).(value.Text)), alone)
			default:
				dst = textfile.AppendInteger(dst, c.Type.Kind, c.In(item))
			}
			dst = append(dst, ',')
		}
		if (i+1)%perLine == 0 {
			dst[len(dst)-1] = '\n'
		}
		return dst, nil
	}
	return textfile.File(a, text), nil
}

// appendText quotes as Python's csv does, so an empty cell that is alone is no empty
// line. It escapes the first character of what a spreadsheet would run.
func appendText(dst []byte, text string, alone bool) []byte {
	if strings.IndexAny(text, "=+-@") == 0 {
		text = fmt.Sprintf("~%02X%s", text[0], text[1:])
	}
	if strings.ContainsAny(text, ",\"\r\n") || text == "" && alone {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return append(dst, text...)
}

// roundsTwice is the float32 whose shortest text, 7.038531e-26, gives its
// neighbour when it is read through float64, as NumPy reads it.
const roundsTwice = 0x15ae43fd

// appendFloat appends the fewest digits that read back as the item.
func appendFloat(dst, item []byte) []byte {
	bits, digits := dtype.Word(item, false), -1
	x, size := math.Float64frombits(bits), 64
	switch len(item) {
	case 2:
		x = shortestHalf(uint16(bits))
	case 4:
		if x, size = float64(math.Float32frombits(uint32(bits))), 32; bits&^(1<<31) == roundsTwice {
			digits = 8
		}
	}
	switch {
	case math.IsNaN(x):
		return append(dst, "nan"...)
	case math.IsInf(x, 1):
		return append(dst, "inf"...)
	case math.IsInf(x, -1):
		return append(dst, "-inf"...)
	}
	return strconv.AppendFloat(dst, x, 'g', digits, size)
}

// shortestHalf returns the number of the fewest digits that rounds to a float16.
func shortestHalf(bits uint16) (short float64) {
	var text [16]byte
	for decimals := range 5 {
		short, _ = strconv.ParseFloat(string(strconv.AppendFloat(text[:0], float64(dtype.WidenHalf(bits)), 'e', decimals, 64)), 64)
		if float16.Fromfloat32(float32(short)).Bits() == bits {
			break
		}
	}
	return short
}
