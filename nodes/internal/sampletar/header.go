package sampletar

import "encoding/binary"

// A member is a header block, its content, and zeros up to the next block. The
// header is GNU tar's (its manual, "Basic Tar Format"), with numbers in octal:
//
//	offset  size  field     value
//	0       100   name      its first 100 bytes
//	100     8     mode      0644
//	108     16    uid, gid  0
//	124     12    size      from 8 GiB on, 0x80 and then big-endian
//	136     12    mtime     the first second of 2000, UTC
//	148     8     chksum    the sum of the block's bytes, with spaces here
//	156     1     typeflag  '0'
//	257     8     magic     "ustar  \0"
//
// A longer name comes first, with a NUL, as the content of a member of type 'L'.
// Two blocks of zeros end the file, and more fill its last record. These bytes
// are a promise. They are those that Python's tarfile writes in GNU_FORMAT.
const (
	blockSize  = 512
	recordSize = 20 * blockSize
	nameSize   = 100

	sizeAt, sumAt = 124, 148
	maxOctalSize  = 1<<33 - 1
)

// A template is a header with no name or size, and the sum of its bytes.
type template struct {
	block [blockSize]byte
	sum   int64
}

var (
	fileHeader     = newTemplate('0', 0o644, 946_684_800)
	longNameHeader = newTemplate('L', 0, 0)
)

func newTemplate(typeflag byte, mode, mtime int64) *template {
	t := new(template)
	putOctal(t.block[100:108], mode)
	putOctal(t.block[108:116], 0)
	putOctal(t.block[116:124], 0)
	putOctal(t.block[136:148], mtime)
	copy(t.block[sumAt:], "        ")
	t.block[156] = typeflag
	copy(t.block[257:], "ustar  ")
	t.sum = sumOf(t.block[:])
	return t
}

// put fills the first block of dst.
func (t *template) put(dst, name []byte, size int64) {
	copy(dst, t.block[:])
	named := copy(dst[:nameSize], name)
	field := dst[sizeAt : sizeAt+12]
	if size <= maxOctalSize {
		putOctal(field, size)
	} else {
		field[0] = 0x80
		binary.BigEndian.PutUint64(field[4:], uint64(size))
	}
	putOctal(dst[sumAt:sumAt+7], t.sum+sumOf(dst[:named])+sumOf(field))
}

// putOctal fills field with digits and a NUL.
func putOctal(field []byte, n int64) {
	field[len(field)-1] = 0
	for i := len(field) - 2; i >= 0; i-- {
		field[i], n = '0'+byte(n&7), n>>3
	}
}

func sumOf(b []byte) (sum int64) {
	for _, c := range b {
		sum += int64(c)
	}
	return sum
}

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }

// headerSize returns what comes before the content of a member whose name has n bytes.
func headerSize(n int) int64 {
	if n <= nameSize {
		return blockSize
	}
	return 2*blockSize + roundUp(int64(n)+1, blockSize)
}

// putHeader fills dst, which has headerSize bytes.
func putHeader(dst, name []byte, size int64) {
	last := len(dst) - blockSize
	if last > 0 {
		longNameHeader.put(dst, []byte("././@LongLink"), int64(len(name))+1)
		clear(dst[blockSize+copy(dst[blockSize:], name) : last])
	}
	fileHeader.put(dst[last:], name, size)
}

// fileSize returns the size of a tar whose members take n bytes.
func fileSize(n int64) int64 { return roundUp(n+2*blockSize, recordSize) }
