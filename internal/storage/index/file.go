package index

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/cespare/xxhash/v2"
)

// An index file, in the byte order of the machine that wrote it, so that a
// machine of the other order sees an unknown layout:
//
//	offset  size  field
//	0       8     XXH64 of the file's name and of all from 8 to the end of section 0
//	8       8     "arrayidx"
//	16      4     layout
//	20      4     n, the number of sections, at least 1
//	24      8     XXH64 of each section's length and bytes
//	32      8n    each section's length
//	32+8n         the sections, each padded with zeros to a multiple of 8
//
// The first checksum lets a mount trust section 0 without reading the rest.
const (
	magic       = "arrayidx"
	layout      = 1
	fixedSize   = 32
	alignment   = 8
	maxSections = 64
)

var native = binary.NativeEndian

func padded(n int64) int64 { return (n + alignment - 1) &^ (alignment - 1) }

func checksum(sections [][]byte) uint64 {
	hash := xxhash.New()
	for _, section := range sections {
		_, _ = hash.Write(native.AppendUint64(nil, uint64(len(section))))
		_, _ = hash.Write(section)
	}
	return hash.Sum64()
}

func headChecksum(name string, header, summary []byte) uint64 {
	return checksum([][]byte{[]byte(name), header[8:], summary})
}

func encodedSize(sections [][]byte) int64 {
	size := int64(fixedSize + 8*len(sections))
	for _, section := range sections {
		size += padded(int64(len(section)))
	}
	return size
}

// encode writes the file of the given name. sum is the sections' checksum.
func encode(w io.Writer, name string, sections [][]byte, sum uint64) error {
	header := append(make([]byte, 8), magic...)
	header = native.AppendUint32(header, layout)
	header = native.AppendUint32(header, uint32(len(sections)))
	header = native.AppendUint64(header, sum)
	for _, section := range sections {
		header = native.AppendUint64(header, uint64(len(section)))
	}
	native.PutUint64(header, headChecksum(name, header, sections[0]))

	var zeros [alignment]byte
	out := bufio.NewWriter(w)
	_, _ = out.Write(header) // Flush reports the first error.
	for _, section := range sections {
		n := int64(len(section))
		_, _ = out.Write(section)
		_, _ = out.Write(zeros[:padded(n)-n])
	}
	return out.Flush()
}

// A head is what a file says before its second section.
type head struct {
	sum     uint64
	lengths []int64
	summary []byte
}

// readHead reads and checks the start of the file of the given name and size.
func readHead(file io.ReaderAt, name string, size int64) (head, bool) {
	header := make([]byte, min(size, fixedSize+8*maxSections))
	if n, _ := file.ReadAt(header, 0); n < len(header) || n < fixedSize {
		return head{}, false
	}
	count := native.Uint32(header[20:])
	if string(header[8:16]) != magic || native.Uint32(header[16:]) != layout ||
		count == 0 || count > uint32(len(header)-fixedSize)/8 {
		return head{}, false
	}
	header = header[:fixedSize+8*count]
	h := head{sum: native.Uint64(header[24:]), lengths: make([]int64, count)}
	end := int64(len(header))
	for i := range h.lengths {
		length := native.Uint64(header[fixedSize+8*i:])
		if length > uint64(size) {
			return head{}, false
		}
		h.lengths[i] = int64(length)
		end += padded(int64(length))
	}
	if end != size {
		return head{}, false
	}
	h.summary = make([]byte, h.lengths[0])
	n, _ := file.ReadAt(h.summary, int64(len(header)))
	return h, n == len(h.summary) && native.Uint64(header) == headChecksum(name, header, h.summary)
}

// split checks the whole file, whose head is h, and cuts it into sections.
func (h head) split(data []byte) ([][]byte, bool) {
	sections := make([][]byte, len(h.lengths))
	at := int64(fixedSize + 8*len(sections))
	for i, n := range h.lengths {
		sections[i] = data[at : at+n : at+n]
		at += padded(n)
	}
	return sections, checksum(sections) == h.sum
}
