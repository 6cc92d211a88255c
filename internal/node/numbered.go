package node

import (
	"context"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Numbered is a directory of Count children, named 00000000 and so on, plus Suffix.
type Numbered struct {
	Origin source.Origin
	Count  int64
	Suffix string
	// Type is that of every child.
	Type fs.FileMode
	// Open makes child i, and decodes nothing.
	Open func(i int64) (Node, error)
}

// Attr implements Node.
func (d *Numbered) Attr(context.Context) (Attr, error) { return DirAttr(d.Origin), nil }

// Lookup implements Dir.
func (d *Numbered) Lookup(_ context.Context, name string) (Node, error) {
	digits, hasSuffix := strings.CutSuffix(name, d.Suffix)
	i, isNumber := ParseNumber(digits)
	if !hasSuffix || !isNumber || i >= d.Count {
		return nil, fs.ErrNotExist
	}
	return d.Open(i)
}

// List implements Dir.
func (d *Numbered) List(_ context.Context, from int64, yield func(Entry) bool) error {
	for i := from; i < d.Count; i++ {
		entry := Entry{Name: Number(i) + d.Suffix, Type: d.Type, Next: i + 1}
		if n, err := d.Open(i); err == nil {
			entry.Node = n
		}
		if !yield(entry) {
			break
		}
	}
	return nil
}

// Number returns i as a name, padded to 8 digits.
func Number(i int64) string { return fmt.Sprintf("%08d", i) }

// ParseNumber undoes Number, and accepts no other spelling.
func ParseNumber(name string) (int64, bool) {
	i, err := strconv.ParseUint(name, 10, 63)
	return int64(i), err == nil && (len(name) == 8 || len(name) > 8 && name[0] != '0')
}
