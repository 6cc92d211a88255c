// Package dmtags reads the tag tree of Gatan DigitalMicrograph files (DM3, DM4
// and GTG). Start at Read. A tree is read-only, so safe for concurrent use.
package dmtags

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"strconv"

	"golang.org/x/text/encoding/charmap"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// The structure is big-endian. A count has 4 bytes in version 3 and 8 in version 4.
//
//	file   u32 version, count length, u32 1 if values are little-endian, group
//	group  u8 sorted, u8 open, count n, n entries
//	entry  u8 20 (group) or 21 (data), u16 n, a name of n bytes,
//	       in version 4 a u64 length, then the group or the data
//	data   "%%%%", count n, n counts that give the type, the values
const (
	groupEntry = 20
	dataEntry  = 21

	maxDepth = 64
	maxTags  = 1 << 20
)

// A Tag is a group of tags, or data.
type Tag struct {
	Name     string
	Children []Tag
	// Data is nil for a group.
	Data *Data
}

// Data is where a tag's values lie.
type Data struct {
	Offset, Size int64
	// Big is set for big-endian values.
	Big bool
	// Value is nil for a long array.
	Value value.Value
}

// Fits reports whether head starts as a tag file does.
func Fits(head []byte) bool {
	if len(head) < 32 {
		return false
	}
	version := binary.BigEndian.Uint32(head)
	if version != 3 && version != 4 {
		return false
	}
	count := int(version-2) * 4
	order, group := binary.BigEndian.Uint32(head[4+count:]), head[8+count:]
	first := group[2+count]
	return order <= 1 && group[0] <= 1 && group[1] <= 1 && (first == groupEntry || first == dataEntry)
}

// Read returns the root group. With an error it holds the tags before the fault.
func Read(ctx context.Context, file source.Source) (*Tag, error) {
	p := &parser{file: file, in: bufio.NewReader(source.NewReader(ctx, file))}
	root := &Tag{}
	version := p.number(4)
	if p.err == nil && version != 3 && version != 4 {
		return root, source.Unsupportedf(file, "it is not a DigitalMicrograph file of version 3 or 4")
	}
	p.countSize = int(version-2) * 4
	p.count()
	p.big = p.number(4) == 0
	p.group(ctx, root, 0)
	return root, p.err
}

// A parser keeps its first error, and reads zeros after it.
type parser struct {
	file      source.Source
	in        *bufio.Reader
	at        int64
	countSize int
	big       bool
	tags      int
	err       error
}

func (p *parser) damagedf(format string, args ...any) {
	if p.err == nil {
		p.err = source.Damagedf(p.file, p.at, format, args...)
	}
}

func (p *parser) read(b []byte) {
	if p.err != nil {
		return
	}
	if _, p.err = io.ReadFull(p.in, b); errors.Is(p.err, io.EOF) || errors.Is(p.err, io.ErrUnexpectedEOF) {
		p.err = source.CheckRange(p.file, p.at, int64(len(b)))
	}
	p.at += int64(len(b))
}

func (p *parser) skip(ctx context.Context, n int64) {
	p.at += n
	p.in.Reset(io.NewSectionReader(source.ReaderAt(ctx, p.file), p.at, p.file.Size()-p.at))
}

func (p *parser) number(size int) uint64 {
	var b [8]byte
	if p.err == nil {
		p.read(b[8-size:])
	}
	return binary.BigEndian.Uint64(b[:])
}

func (p *parser) count() uint64 { return p.number(p.countSize) }

func (p *parser) group(ctx context.Context, g *Tag, depth int) {
	p.number(2)
	for n := p.count(); n > 0 && p.err == nil; n-- {
		if p.tags++; p.tags > maxTags || depth > maxDepth {
			p.err = source.Unsupportedf(p.file, "its tags are past the limit of %d, or of %d levels", maxTags, maxDepth)
			return
		}
		kind := p.number(1)
		name := make([]byte, p.number(2))
		p.read(name)
		name, _ = charmap.Windows1252.NewDecoder().Bytes(name) // Every byte has a meaning.
		if p.countSize == 8 {
			p.count()
		}
		tag := Tag{Name: string(name)}
		switch kind {
		case groupEntry:
			p.group(ctx, &tag, depth+1)
		case dataEntry:
			tag.Data = p.data(ctx)
		default:
			p.damagedf("a tag is of the unknown kind %d", kind)
		}
		if p.err == nil || len(tag.Children) > 0 {
			g.Children = append(g.Children, tag)
		}
	}
}

// Find follows names down from t. It returns an empty group if one is missing.
func (t *Tag) Find(names ...string) *Tag {
	if len(names) == 0 {
		return t
	}
	for i := range t.Children {
		if t.Children[i].Name == names[0] {
			return t.Children[i].Find(names[1:]...)
		}
	}
	return &Tag{}
}

// Number returns the tag's value, if that is one number.
func (t *Tag) Number() (float64, bool) {
	switch v := t.Value().(type) {
	case value.Int:
		return float64(v), true
	case value.Uint:
		return float64(v), true
	case value.Float:
		return float64(v), true
	}
	return 0, false
}

// Count returns the tag's value, or -1 unless that is a whole number from 0 to 2^53.
func (t *Tag) Count() int64 {
	if x, ok := t.Number(); ok && x >= 0 && x <= 1<<53 && x == float64(int64(x)) {
		return int64(x)
	}
	return -1
}

// Value returns the tag as plain data. A group whose tags have no names is a list.
func (t *Tag) Value() value.Value {
	if t.Data != nil {
		return t.Data.Value
	}
	object, list, named := value.Object{}, value.List{}, len(t.Children) == 0
	for i := range t.Children {
		name, v := t.Children[i].Name, t.Children[i].Value()
		if named = named || name != ""; name == "" {
			name = strconv.Itoa(i)
		}
		object, list = object.With(name, v), append(list, v)
	}
	if named {
		return object
	}
	return list
}
