package b2frame

// The MessagePack tags that frames use.
const (
	tagFixArray = 0x90
	tagFixStr   = 0xa0
	tagBin32    = 0xc6
	tagUint16   = 0xcd
	tagUint32   = 0xce
	tagUint64   = 0xcf
	tagInt32    = 0xd2
	tagInt64    = 0xd3
	tagStr32    = 0xdb
	tagMap16    = 0xde
)

// A cursor reads a frame's MessagePack by position, as C-Blosc2 does. A general
// parser would not do: writers have miscounted the items of its arrays.
type cursor struct {
	data []byte
	// bad is set by a read that did not fit. Such a read gives nothing, or zero.
	bad bool
}

func cursorAt(data []byte, off int64) *cursor {
	c := &cursor{data: data}
	c.take(off)
	return c
}

func (c *cursor) take(n int64) []byte {
	if c.bad = c.bad || n < 0 || n > int64(len(c.data)); c.bad {
		return nil
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

// bigEndian reads an unsigned number of n bytes.
func (c *cursor) bigEndian(n int64) (number int64) {
	for _, b := range c.take(n) {
		number = number<<8 | int64(b)
	}
	return number
}

// number reads a tag and the integer or length after it.
func (c *cursor) number(tag int64) int64 {
	c.bad = c.bigEndian(1) != tag || c.bad
	switch tag {
	case tagUint16, tagMap16:
		return c.bigEndian(2)
	case tagUint64, tagInt64:
		return c.bigEndian(8)
	}
	return int64(int32(c.bigEndian(4)))
}

// lengths reads a short array of n numbers, none of them negative.
func (c *cursor) lengths(n, tag int64) []int64 {
	c.take(1)
	lengths := make([]int64, n)
	for i := range lengths {
		lengths[i] = c.number(tag)
		c.bad = c.bad || lengths[i] < 0
	}
	return lengths
}

// A layer is a named piece of metadata.
type layer struct {
	name    string
	content []byte
}

// readLayers reads the table at off in a header or a trailer: an array of a
// size, a map from names to offsets in section, and the contents as bin32.
func readLayers(section []byte, off int64) (layers []layer, ok bool) {
	table := cursorAt(section, off+1)
	table.number(tagUint16)
	for range table.number(tagMap16) {
		name := table.take(table.bigEndian(1) - tagFixStr)
		at := cursorAt(section, table.number(tagInt32))
		content := at.take(at.number(tagBin32))
		if table.bad || at.bad {
			return nil, false
		}
		layers = append(layers, layer{string(name), content})
	}
	return layers, !table.bad
}
