package sevenzip

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	module "github.com/bodgit/sevenzip"
	"go4.org/readerutil"

	"github.com/arrayfs/arrayfs/formats/internal/solid"
	"github.com/arrayfs/arrayfs/internal/storage/codec/lzma"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

// The IDs of the methods that need more than decoding.
const (
	methodCopy  = "\x00"
	methodLZMA  = "\x03\x01\x01"
	methodLZMA2 = "\x21"
	methodPPMd  = "\x03\x04\x01"
	methodAES   = "\x06\xf1\x07\x01"
)

// fixedMemory is about how much the decoder of each other method that is read allocates.
var fixedMemory = map[string]int64{
	methodCopy:         0,
	"\x03":             0,        // Delta
	"\x03\x03\x01\x03": 0,        // BCJ
	"\x03\x03\x01\x1b": 0,        // BCJ2
	"\x03\x03\x02\x05": 0,        // PPC
	"\x03\x03\x05\x01": 0,        // ARM
	"\x03\x03\x08\x05": 0,        // SPARC
	"\x0a":             0,        // ARM64
	"\x04\x01\x08":     64 << 10, // Deflate
	"\x04\x02\x02":     4 << 20,  // BZip2
}

// minDictionary is LZMA's least, and maxDictionary2 the highest property of LZMA2.
const minDictionary, maxDictionary2 = 4 << 10, 40

// maxStreams bounds the coders of a folder, and the inputs of each.
const maxStreams = 32

// A folder is 7z's block: coders that feed each other, and the packed streams that feed them.
type folder struct {
	// layout is the folder as the header has it. The coders' properties lie inside it.
	layout []byte
	coders []coder
	last   int // the coder whose output is the content

	offset  int64
	packed  []int64 // the sizes of its packed streams, which follow each other
	crc     digest
	members []extent
}

type coder struct {
	method     string
	properties []byte
	size       int64 // of its output
}

type extent struct {
	size int64
	crc  digest
}

func (p *parser) folder() *folder {
	const idLength, hasStreams, hasProperties = 0x0f, 0x10, 0x20
	start := p.b
	n := p.count()
	p.require(0 < n && n <= maxStreams)
	f, inputs := new(folder), 0
	for i := 0; i < n && !p.failed; i++ {
		flags := p.fixed(1)
		c, in := coder{method: string(p.take(int(flags & idLength)))}, int64(1)
		if flags&hasStreams != 0 {
			in = p.number()
			p.require(0 < in && in <= maxStreams && p.number() == 1)
		}
		if flags&hasProperties != 0 {
			c.properties = p.take(p.count())
		}
		f.coders, inputs = append(f.coders, c), inputs+int(in)
	}
	if p.failed {
		return f
	}
	// The output of every coder but one is bound to the input of another.
	bound := make([]bool, n)
	for range n - 1 {
		in, out := p.number(), p.number()
		if p.require(in < int64(inputs) && out < int64(n)); !p.failed {
			bound[out] = true
		}
	}
	f.last, f.packed = slices.Index(bound, false), make([]int64, inputs-(n-1))
	for i := 0; i < len(f.packed) && len(f.packed) > 1; i++ {
		p.require(p.number() < int64(inputs))
	}
	f.layout = start[:len(start)-len(p.b)]
	return f
}

func (p *parser) sizes(f *folder) {
	for i := range f.coders {
		f.coders[i].size = p.number()
	}
}

func (f *folder) size() int64 { return f.coders[f.last].size }

func (f *folder) uses(method string) bool {
	return slices.ContainsFunc(f.coders, func(c coder) bool { return c.method == method })
}

func (f *folder) isStored() bool { return len(f.coders) == 1 && f.uses(methodCopy) }

// method returns the Entry.Method of the folder's members.
func (f *folder) method() uint16 {
	switch {
	case f.uses(methodAES):
		return solid.Encrypted
	case f.isStored():
		return 0
	}
	return solid.Compressed
}

// describe returns all that blockOf needs: the layout, the coders' sizes, the offset, and the packed sizes.
func (f *folder) describe() []byte {
	b := appendNumber(f.appendCoders(nil), f.offset)
	for _, size := range f.packed {
		b = appendNumber(b, size)
	}
	return b
}

func (f *folder) appendCoders(b []byte, between ...byte) []byte {
	b = append(append(b, f.layout...), between...)
	for _, c := range f.coders {
		b = appendNumber(b, c.size)
	}
	return b
}

func blockOf(src source.Source, description []byte) (solid.Block, error) {
	p := &parser{b: bytes.Clone(description)} // limitMemory changes it.
	f := p.folder()
	p.sizes(f)
	f.offset = p.number()
	var stored int64
	for i := range f.packed {
		f.packed[i] = p.number()
		stored += f.packed[i]
		p.require(stored <= maxSize)
	}
	// No folder with content is empty, so their offsets tell them apart.
	if p.failed || stored == 0 {
		return solid.Block{}, source.Damagedf(src, f.offset, "a block is malformed; fetch or copy it again")
	}
	block := solid.Block{ID: f.offset, Stored: source.Section(src, f.offset, stored), Size: f.size()}
	if f.isStored() {
		return block, nil
	}
	block.Coder = &stream.Coder{Codec: stream.SevenZip, Start: func(packed io.ReaderAt) (io.Reader, error) { return f.decode(packed, stored) }}
	for _, c := range f.coders {
		memory, ok := c.limitMemory()
		if !ok {
			return block, source.Unsupportedf(src, "offset %d: a block has the method or filter %X, which arrayfs does not read; pack it again with 7z a -m0=LZMA2 -mf=off", f.offset, c.method)
		}
		block.Coder.Memory += memory
	}
	return block, nil
}

// limitMemory shrinks the coder's dictionary to its content, and returns what its decoder then allocates.
func (c coder) limitMemory() (memory int64, ok bool) {
	switch b := c.properties; {
	case c.method == methodLZMA && len(b) == 5:
		memory = max(min(int64(le.Uint32(b[1:])), c.size), minDictionary)
		le.PutUint32(b[1:], uint32(memory))
		return memory, true
	case c.method == methodLZMA2 && len(b) == 1 && b[0] <= maxDictionary2:
		for b[0] > 0 && dictionary2(b[0]-1) >= c.size {
			b[0]--
		}
		return dictionary2(b[0]), true
	case c.method == methodPPMd && len(b) == 5:
		return int64(le.Uint32(b[1:])), true // The model starts anew when it is full, so its size must stay.
	}
	memory, ok = fixedMemory[c.method]
	return memory, ok
}

// dictionary2 returns the size of dictionary that LZMA2's property stands for.
func dictionary2(code byte) int64 { return int64(2|code&1) << (code/2 + 11) }

// The module gets a faster decoder of the two usual methods. It has one table for the whole process.
func init() {
	module.RegisterDecompressor([]byte(methodLZMA), func(b []byte, size uint64, in []io.ReadCloser) (io.ReadCloser, error) {
		if len(b) != 5 || len(in) != 1 {
			return nil, errCoder
		}
		return closing{lzma.NewReader(in[0], b[0], max(int(le.Uint32(b[1:])), minDictionary), int64(size)), in[0]}, nil
	})
	module.RegisterDecompressor([]byte(methodLZMA2), func(b []byte, _ uint64, in []io.ReadCloser) (io.ReadCloser, error) {
		if len(b) != 1 || b[0] > maxDictionary2 || len(in) != 1 {
			return nil, errCoder
		}
		return closing{lzma.NewReader2(in[0], int(dictionary2(b[0]))), in[0]}, nil
	})
}

var errCoder = errors.New("an LZMA coder is malformed")

type closing struct {
	io.Reader
	io.Closer
}

// decode shows the module an archive of this folder alone, with all of its content as one file.
func (f *folder) decode(packed io.ReaderAt, stored int64) (io.Reader, error) {
	header := appendNumber([]byte{idHeader, idMainStreams, idPackInfo, 0}, int64(len(f.packed)))
	header = append(header, idSize)
	for _, size := range f.packed {
		header = appendNumber(header, size)
	}
	header = f.appendCoders(append(header, idEnd, idUnpackInfo, idFolder, 1, 0), idUnpackSize)
	header = append(header, idEnd, idEnd, idFiles, 1, idName, 5, 0, 'a', 0, 0, 0, idEnd, idEnd)

	place := le.AppendUint32(le.AppendUint64(le.AppendUint64(nil, uint64(stored)), uint64(len(header))), crc32.ChecksumIEEE(header))
	start := append(le.AppendUint32([]byte(magic+"\x00\x04"), crc32.ChecksumIEEE(place)), place...)
	whole := readerutil.NewMultiReaderAt(bytes.NewReader(start), io.NewSectionReader(packed, 0, stored), bytes.NewReader(header))
	archive, err := module.NewReader(io.NewSectionReader(whole, 0, whole.Size()), whole.Size())
	if err != nil {
		return nil, err
	}
	return archive.File[0].Open()
}
