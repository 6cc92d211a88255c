// Package txt writes arrays as the text matrices that NumPy, Octave and Fortran read.
// Numbers have one width for a type, so the place of every line is known.
package txt

import (
	"context"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/internal/textfile"
)

// Output is data.txt and frames/txt/.
var Output = &outputs.ForArray{
	Extension: "txt",
	Open: func(a outputs.Array) (node.Node, error) {
		l, err := newLayout(a, a.Data.Shape())
		if err != nil {
			return nil, err
		}
		return l.file(a, a.Data.Bytes()), nil
	},
	Frames: func(a outputs.Array) (outputs.Frames, error) {
		l, err := newLayout(a, a.Data.FrameShape())
		if err != nil {
			return nil, err
		}
		return func(i int64) node.File { return l.file(a, a.Data.Frame(i)) }, nil
	},
}

// A layout is that of the files of one type and shape. Each column is followed by
// a space, or by a newline at the end of a line.
type layout struct {
	columns                  []column
	count, itemSize, perLine int64
	// width is the length of an item's text, or 0 if it holds strings.
	width int64
}

type column struct {
	textfile.Column
	number // zero for a string
}

func newLayout(a outputs.Array, shape []int64) (*layout, error) {
	t := a.Data.Type()
	columns, err := textfile.Columns("a text matrix", t, textfile.IsPlain)
	if err != nil {
		return nil, err
	}
	l := &layout{count: shapes.Product(shape), itemSize: int64(t.Size), perLine: textfile.PerLine(t, shape)}
	for _, c := range columns {
		n := numberOf(c.Type)
		l.columns, l.width = append(l.columns, column{c, n}), l.width+int64(n.width)+1
	}
	if slices.ContainsFunc(l.columns, func(c column) bool { return c.put == nil }) {
		l.width, l.perLine = 0, 1
	} else if l.count > 1<<62/l.width {
		return nil, outputs.Refuse("as text, shape %v is past the limit of 2^62 bytes; put slice/ before the name", shape)
	}
	return l, nil
}

func (l *layout) file(a outputs.Array, items source.Source) node.File {
	if l.width > 0 {
		return node.NewFile(matrix{l, items}, a.Origin)
	}
	return textfile.File(a, textfile.Text{Items: items, Count: l.count, ItemSize: l.itemSize, Append: func(dst []byte, i int64, item []byte) ([]byte, error) {
		for j := range l.columns {
			if c := &l.columns[j]; c.put != nil {
				dst = append(dst, make([]byte, c.width)...)
				c.put(dst[len(dst)-c.width:], c.In(item))
			} else if text := string(c.Type.Value(c.In(item)).(value.Text)); strings.ContainsAny(text, "\r\n") {
				return dst, source.Unsupportedf(items, "item %d has a line break, so it cannot be one line of text; data.csv and data.json hold it", i)
			} else {
				dst = append(dst, text...)
			}
			dst = append(dst, ' ')
		}
		dst[len(dst)-1] = '\n'
		return dst, nil
	}})
}

// A matrix is the text of numbers, written as it is read.
type matrix struct {
	*layout
	items source.Source
}

func (m matrix) Name() string          { return m.items.Name() }
func (m matrix) Size() int64           { return m.count * m.width }
func (m matrix) Traits() source.Traits { return source.DecodedFrom(m.items, "text") }

func (m matrix) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadVia(p, off, m.Size(), func(p []byte, off int64) error {
		first, skip := off/m.width, off%m.width
		left := m.perLine - first%m.perLine
		count := (skip + int64(len(p)) + m.width - 1) / m.width
		return source.ViewParts(ctx, m.items, first*m.itemSize, count*m.itemSize, m.itemSize, func(items []byte) error {
			for len(items) > 0 {
				n := min(left, int64(len(items))/m.itemSize, int64(len(p))/m.width)
				text, cut := p, skip > 0 || n == 0
				if cut { // The read begins or ends inside this item.
					text, n = make([]byte, m.width), 1
				}
				text = text[:n*m.width]
				m.put(text, items[:n*m.itemSize])
				if left -= n; left == 0 {
					text[len(text)-1], left = '\n', m.perLine
				}
				if cut {
					text = text[skip:][:copy(p, text[skip:])]
				}
				p, items, skip = p[len(text):], items[n*m.itemSize:], 0
			}
			return nil
		})
	})
}

// put writes items, with a space after each number.
func (l *layout) put(dst, items []byte) {
	if l.itemSize == 4 && len(l.columns) == 1 && l.columns[0].Type.Equal(dtype.Float32) {
		putFloat32s(dst, items)
		return
	}
	for at := 0; at < len(items); at += int(l.itemSize) {
		for i := range l.columns {
			c := &l.columns[i]
			c.put(dst[:c.width], c.In(items[at:]))
			dst[c.width] = ' '
			dst = dst[c.width+1:]
		}
	}
}
