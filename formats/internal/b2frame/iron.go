package b2frame

import (
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// ironArray adds a metalayer to Caterva's, of four bytes: an array's tag, a
// version, the type's code and flags.
const ironLayer = "iarray"

// IsIron reports whether ironArray wrote the frame.
func (f *Frame) IsIron() bool { return f.Layer(ironLayer) != nil }

var ironTypes = map[byte]dtype.Type{
	0: dtype.Float64, 1: dtype.Float32,
	10: dtype.Int64, 11: dtype.Int32, 12: dtype.Int16, 13: dtype.Int8,
	16: dtype.Uint64, 17: dtype.Uint32, 18: dtype.Uint16, 19: dtype.Uint8,
	24: dtype.Boolean,
}

func ironType(content []byte) (dtype.Type, error) {
	if len(content) < 4 {
		return dtype.Type{}, fault.Damagedf("the iarray metalayer is cut short")
	}
	t, ok := ironTypes[content[2]]
	if !ok || content[1] != 0 || content[3] != 0 {
		return t, fault.Unsupportedf("ironArray version %d with type code %d and flags %#x is not one that arrayfs reads", content[1], content[2], content[3])
	}
	return t, nil
}
