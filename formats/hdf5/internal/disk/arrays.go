package disk

import "context"

// The fixed and the extensible array are lists of chunk entries. After its
// signature and version, each of their blocks has a byte that says whether
// chunks are filtered, and all but a header have the header's address.
//
// A data block with more entries than a page holds keeps none itself. Its pages
// follow it, each with a checksum, and a bitmap says which were written.

// maxArrayBits keeps the products of an array's parameters from overflowing.
const maxArrayBits = 48

// The header of a fixed array is "FAHD", then:
//
//	1  size of an entry
//	1  log2 of the entries in a page
//	L  number of entries
//	O  data block: "FADB", then the entries or the bitmap
func (c *Chunks) fixedEntry(ctx context.Context, number int64) (Chunk, error) {
	f := c.file
	r := f.block(ctx, "fixed array", "FAHD", c.index, int64(3+f.lengthSize+f.offsetSize))
	r.skip(1)
	entrySize, pageLength := r.number(1), int64(1)<<min(r.byte(), maxArrayBits)
	count, address := r.length(), r.address()
	if number >= count || count > 1<<maxArrayBits {
		r.failf("of %d entries cannot hold chunk %d", count, number)
	}
	if r.err != nil || address == Undefined {
		return unwritten, r.err
	}
	prefix := int64(1 + f.offsetSize)
	if count <= pageLength {
		r = f.block(ctx, "fixed array block", "FADB", address, prefix+count*entrySize)
		r.skip(int(prefix + number*entrySize))
		return c.readEntry(r, int(entrySize))
	}
	bitmapSize := ((count+pageLength-1)/pageLength + 7) / 8
	r = f.block(ctx, "fixed array block", "FADB", address, prefix+bitmapSize)
	if r.skip(int(prefix)); !r.bit(bitmapSize, number/pageLength) {
		return unwritten, r.err
	}
	return c.pagedEntry(ctx, address+int64(len(r.data)), count, pageLength, entrySize, number)
}

// bit reads a bitmap of size bytes, and returns bit i, counted from the top.
func (r *reader) bit(size, i int64) bool {
	bitmap := r.bytes(int(size))
	return bitmap != nil && bitmap[i/8]<<(i%8)&0x80 != 0
}

// pagedEntry reads entry i of the count in the pages at an address.
func (c *Chunks) pagedEntry(ctx context.Context, address, count, pageLength, entrySize, i int64) (Chunk, error) {
	page := i / pageLength
	address += page * (pageLength*entrySize + checksumSize)
	r := c.file.checked(ctx, "page of a chunk index", address, min(pageLength, count-page*pageLength)*entrySize)
	return c.readEntry(r.seek(int(i%pageLength*entrySize)), int(entrySize))
}

// An extensibleArray keeps its first entries in the index block, and the others
// in rows of data blocks. Row n has 2^(n/2) blocks of least*2^((n+1)/2) entries.
// The index block points to the data blocks of the first rows, and to a
// secondary block for each later row.
type extensibleArray struct {
	*Chunks
	entrySize, inline, least, pageLength int64
	bits, directRows                     int
	indexBlock, written                  int64
}

// The header of an extensible array is "EAHD", then:
//
//	1   size of an entry
//	1   bits of an entry's number
//	1   entries in the index block
//	1   least entries in a data block
//	1   least data blocks in a secondary block
//	1   log2 of the entries in a page
//	6L  statistics; the fifth is one more than the last entry written
//	O   index block
func (c *Chunks) extensibleEntry(ctx context.Context, number int64) (Chunk, error) {
	f := c.file
	r := f.block(ctx, "extensible array", "EAHD", c.index, int64(7+6*f.lengthSize+f.offsetSize))
	r.skip(1)
	a := extensibleArray{Chunks: c, entrySize: r.number(1), bits: r.byte(), inline: r.number(1), least: r.number(1)}
	leastBlocks := r.number(1)
	a.directRows, a.pageLength = 2*log2(leastBlocks), 1<<min(r.byte(), maxArrayBits)
	r.skip(4 * f.lengthSize)
	a.written, _, a.indexBlock = r.length(), r.length(), r.address()
	if !isPowerOfTwo(a.least) || !isPowerOfTwo(leastBlocks) || a.bits > maxArrayBits || a.rows() < a.directRows || a.written > 1<<a.bits {
		r.failf("has impossible sizes")
	}
	if r.err != nil || a.indexBlock == Undefined || number >= a.written {
		return unwritten, r.err
	}
	return a.entry(ctx, number)
}

func (a *extensibleArray) rows() int { return 1 + a.bits - log2(a.least) }

// blocksBefore counts the data blocks in the rows before a row.
func blocksBefore(row int) int64 { return int64(2+row%2)<<(row/2) - 2 }

// The index block is "EAIB", the first entries, and its pointers.
func (a *extensibleArray) entry(ctx context.Context, number int64) (Chunk, error) {
	width, direct := int64(a.file.offsetSize), blocksBefore(a.directRows)
	pointers := direct + int64(a.rows()-a.directRows)
	r := a.file.block(ctx, "extensible array index", "EAIB", a.indexBlock, 1+width+a.inline*a.entrySize+pointers*width)
	if r.skip(int(1 + width + min(number, a.inline)*a.entrySize)); number < a.inline {
		return a.readEntry(r, int(a.entrySize))
	}
	row := log2((number-a.inline)/a.least + 1)
	inRow := number - a.inline - (1<<row-1)*a.least
	length := a.least << ((row + 1) / 2)
	if row < a.directRows {
		r.skip(int((blocksBefore(row) + inRow/length) * width))
	} else {
		r.skip(int((direct + int64(row-a.directRows)) * width))
		r = a.secondary(ctx, r, 1<<(row/2), length, inRow)
	}
	if r == nil {
		return unwritten, nil
	}
	return a.dataEntry(ctx, r, length, inRow%length)
}

// prefix is what comes first in a secondary or a data block, which also holds
// the number of its first entry.
func (a *extensibleArray) prefix() int64 { return int64(1 + a.file.offsetSize + (a.bits+7)/8) }

// secondary follows pointer to "EASB", its bitmap and its pointers. It returns
// a reader of the one for an entry of the row, or nil if that was never written.
func (a *extensibleArray) secondary(ctx context.Context, pointer *reader, blocks, length, inRow int64) *reader {
	address := pointer.address()
	if pointer.err != nil {
		return pointer
	}
	if address == Undefined {
		return nil
	}
	var bitmapSize int64
	if length > a.pageLength {
		bitmapSize = blocks * ((length/a.pageLength + 7) / 8)
	}
	width := int64(a.file.offsetSize)
	r := a.file.block(ctx, "extensible array row", "EASB", address, a.prefix()+bitmapSize+blocks*width)
	r.skip(int(a.prefix()))
	if bitmapSize > 0 && !r.bit(bitmapSize, inRow/a.pageLength) && r.err == nil {
		return nil
	}
	r.skip(int(inRow / length * width))
	return r
}

// dataEntry follows pointer to "EADB", a block of length entries, and reads entry i.
func (a *extensibleArray) dataEntry(ctx context.Context, pointer *reader, length, i int64) (Chunk, error) {
	address := pointer.address()
	if pointer.err != nil || address == Undefined {
		return unwritten, pointer.err
	}
	if length > a.pageLength {
		return a.pagedEntry(ctx, address+blockPrefix+a.prefix()+checksumSize, length, a.pageLength, a.entrySize, i)
	}
	r := a.file.block(ctx, "extensible array block", "EADB", address, a.prefix()+length*a.entrySize)
	r.skip(int(a.prefix() + i*a.entrySize))
	return a.readEntry(r, int(a.entrySize))
}
