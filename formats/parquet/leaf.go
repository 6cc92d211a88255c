package parquet

import (
	"encoding/binary"
	"fmt"
	"math/big"

	"github.com/arrayfs/arrayfs/formats/internal/columnar"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
)

// maxDecimalSize and maxDecimalScale are far above Arrow's 32 bytes and 76 digits.
const maxDecimalSize, maxDecimalScale = 256, 1000

// A leaf is a column of values.
type leaf struct {
	logical
	// name is for messages.
	name           string
	physical       int64
	maxDef, maxRep uint8
	// width is the length of a decoded value. It is 0 for byte arrays.
	width int
	// shown is the type of its numbers, and zero for text and bytes.
	shown dtype.Type
	// int96Unit is the result of findInt96Unit.
	int96Unit lazy.Value[int]
}

var physicalTypes = map[int64]dtype.Type{
	booleanType: dtype.Boolean, int32Type: dtype.Int32, int64Type: dtype.Int64, floatType: dtype.Float32, doubleType: dtype.Float64,
	int96Type: {Kind: dtype.Datetime, Size: 8, Unit: "[ns]"}, byteArrayType: {}, fixedType: {},
}

func newLeaf(e element, at position) (*leaf, error) {
	shown, known := physicalTypes[e.physical]
	l := &leaf{logical: e.logical, name: at.column, physical: e.physical, maxDef: at.def, maxRep: at.rep, width: shown.Size, shown: shown}
	if at.depth > 1 {
		l.name = fmt.Sprintf("%.80s.%.80s", at.column, e.name)
	}
	switch {
	case !known:
		return nil, fault.Unsupportedf("physical type %d is unknown", e.physical)
	case e.physical == fixedType && (e.length <= 0 || e.length > maxPageSize):
		return nil, fmt.Errorf("its values are %d bytes long", e.length)
	case e.physical == fixedType:
		l.width = int(e.length)
	case e.physical == int96Type:
		l.width = int96Size
	}
	l.annotate()
	return l, nil
}

// annotate applies the logical type. One that does not suit the physical type is ignored.
func (l *leaf) annotate() {
	isInteger := l.physical == int32Type || l.physical == int64Type
	switch {
	case l.id == nullLogical, l.id == decimalLogical && (isInteger || !l.isNumber()):
		l.shown = dtype.Type{}
	case l.id == float16Logical && l.physical == fixedType && l.width == dtype.Float16.Size:
		l.shown = dtype.Float16
	case !isInteger:
	case l.id == dateLogical:
		l.shown = dtype.Type{Kind: dtype.Datetime, Size: 8, Unit: "[D]"}
	case l.id == timestampLogical && l.unit != "":
		l.shown = dtype.Type{Kind: dtype.Datetime, Size: 8, Unit: l.unit}
	case l.id == timeLogical && l.unit != "":
		l.shown = dtype.Type{Kind: dtype.Timedelta, Size: 8, Unit: l.unit}
	case l.id == integerLogical:
		if l.physical == int32Type && (l.bits == 8 || l.bits == 16) {
			l.shown.Size = int(l.bits / 8)
		}
		if l.unsigned {
			l.shown.Kind = dtype.Uint
		}
	}
}

func (l *leaf) isNumber() bool { return l.shown.Size > 0 }

// isText reports whether the schema says that its values are text.
func (l *leaf) isText() bool {
	return l.id == stringLogical || l.id == enumLogical || l.id == jsonLogical || l.id == decimalLogical
}

// appendNumbers appends decoded values to dst in the shown type. INT96 values
// stay as they are, for countTimes.
func (l *leaf) appendNumbers(dst, values []byte) []byte {
	if l.width == l.shown.Size || l.physical == int96Type {
		return append(dst, values...)
	}
	for ; len(values) > 0; values = values[l.width:] {
		if l.shown.Size < l.width {
			dst = append(dst, values[:l.shown.Size]...)
		} else {
			dst = binary.LittleEndian.AppendUint64(dst, uint64(int32(binary.LittleEndian.Uint32(values))))
		}
	}
	return dst
}

// decimalText spells a decimal with all the digits of its scale.
func (l *leaf) decimalText(value []byte) (string, error) {
	if len(value) > maxDecimalSize || l.scale < 0 || l.scale > maxDecimalScale {
		return "", fault.Unsupportedf("a decimal of %d bytes and scale %d is past the limits of %d and %d", len(value), l.scale, maxDecimalSize, maxDecimalScale)
	}
	n := new(big.Int)
	switch l.physical {
	case int32Type:
		n.SetInt64(int64(int32(binary.LittleEndian.Uint32(value))))
	case int64Type:
		n.SetInt64(int64(binary.LittleEndian.Uint64(value)))
	default:
		n = columnar.Signed(value)
	}
	return columnar.DecimalText(n, int(l.scale)), nil
}
