// Package encode dresses an array's bytes as npy, TIFF or PNG files. None of
// them is compressed, so a file's size is known before anything is decoded.
package encode

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/pyliteral"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// An Encoder makes files of one type and shape from their items, which are in
// C order, and little-endian unless an npy file's type says otherwise. Both methods are cheap.
type Encoder interface {
	// Size is the length of a file whose items take n bytes.
	Size(n int64) int64
	Encode(items source.Source) source.Source
}

// Raw adds nothing to the items.
var Raw Encoder = raw{}

type raw struct{}

func (raw) Size(n int64) int64                       { return n }
func (raw) Encode(items source.Source) source.Source { return items }

// prefixed puts a header before the items, which stay lent.
type prefixed struct{ header source.Source }

func (p prefixed) Size(n int64) int64 { return p.header.Size() + n }

func (p prefixed) Encode(items source.Source) source.Source {
	return source.Concat(items.Name(), p.header, items)
}

// NewNPY writes format 1.0, or 2.0 where the header is too long for that.
func NewNPY(t dtype.Type, shape []int64) Encoder {
	const alignment = 64
	text := fmt.Sprintf("{'descr': %s, 'fortran_order': False, 'shape': %s, }", t.Literal(), pyliteral.Tuple(shape))
	version, lengthSize := byte(1), 2
	if len(text)+alignment > math.MaxUint16 {
		version, lengthSize = 2, 4
	}
	header := append([]byte("\x93NUMPY"), version, 0)
	start := len(header) + lengthSize
	text += strings.Repeat(" ", -(start+len(text)+1)&(alignment-1)) + "\n"
	header = binary.LittleEndian.AppendUint32(header, uint32(len(text)))[:start]
	return prefixed{source.Bytes("npy header", append(header, text...))}
}
