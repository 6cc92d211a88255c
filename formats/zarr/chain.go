package zarr

import (
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
)

const (
	// unknownSize is the length of bytes that only decoding them can measure.
	unknownSize = -1
	// maxUnsized bounds such bytes: a compressed shard, a chunk of strings, or
	// what lies between two compressors.
	maxUnsized = 1 << 30
)

// A stage undoes one codec.
type stage struct {
	name string
	// size is the length of its output, or unknownSize.
	size int
	// fill overwrites dst exactly.
	fill func(dst, src []byte) error
	// grow stands in for fill where the size is unknown.
	grow func(dst, src []byte, limit int) ([]byte, error)
	// strip, for a checksum, stands in for both and returns a part of src.
	strip func(src []byte) ([]byte, error)
}

// A chain is stages in the order in which a writer applies them.
type chain []stage

// decode undoes every stage. The one that yields the items writes straight to dst.
func (c chain) decode(dst, src []byte) error {
	if len(c) > 0 && c[0].fill != nil {
		return c[1:].view(src, func(src []byte) error { return c[0].fill(dst, src) })
	}
	return c.view(src, func(plain []byte) error {
		copy(dst, plain)
		return checkSize(int64(len(plain)), int64(len(dst)))
	})
}

// view calls use with the decoded bytes, which it must not keep.
func (c chain) view(src []byte, use func(plain []byte) error) (err error) {
	for i := len(c) - 1; i >= 0 && err == nil; i-- {
		switch s := c[i]; {
		case s.strip != nil:
			src, err = s.strip(src)
		case s.size == unknownSize:
			src, err = s.grow(nil, src, maxUnsized)
		default:
			spare := scratch.New(s.size)
			defer spare.Release()
			src, err = spare.Bytes, s.fill(spare.Bytes, src)
		}
	}
	if err != nil {
		return err
	}
	return use(src)
}

func checkSize(got, want int64) error {
	if got != want {
		return fault.Damagedf("it holds %d bytes where %d are expected", got, want)
	}
	return nil
}
