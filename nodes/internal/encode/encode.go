// Package encode holds the parts that files are put together from, around an
// array's bytes. Nothing is compressed, so a file's size is known before
// anything is decoded. Everything here is safe for concurrent use.
package encode

import "github.com/arrayfs/arrayfs/internal/storage/source"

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

// Prefixed puts a header before the items, which stay lent.
func Prefixed(header []byte) Encoder { return prefixed{source.Bytes("header", header)} }

type prefixed struct{ header source.Source }

func (p prefixed) Size(n int64) int64 { return p.header.Size() + n }

func (p prefixed) Encode(items source.Source) source.Source {
	return source.Concat(items.Name(), p.header, items)
}
