// Package filter undoes the filters of an HDF5 chunk. Start at Pipeline.Decode,
// which is safe for concurrent use.
package filter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats/internal/b2frame"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
)

// MaxFilters is HDF5's limit on the length of a pipeline.
const MaxFilters = 32

// A Filter is one step of a pipeline, as the file describes it.
type Filter struct {
	ID     int
	Name   string
	Params []int64
}

// param returns parameter i, or 0 if the writer left it out.
func (f Filter) param(i int) int {
	if i < len(f.Params) {
		return int(f.Params[i])
	}
	return 0
}

// A Pipeline lists filters in the order in which they were applied.
type Pipeline []Filter

// unknown is the size of a filter's input that follows compression.
const unknown = -1

// A kind is a filter that can be undone.
type kind struct {
	name string
	// undo returns the filter's input, in memory from out or as a part of src.
	undo func(f Filter, src []byte, out *output) ([]byte, error)
	// growth is how many bytes the filter adds, or unknown.
	growth int
}

// The numbers are those of the HDF Group's registry of filters.
var kinds = map[int]kind{
	1:     {"gzip", decompress(codec.Zlib, codec.AppendZlib), unknown},
	2:     {"shuffle", unshuffle, 0},
	3:     {"fletcher32", checkFletcher32, fletcherSize},
	4:     {"szip", unszip, unknown},
	5:     {"nbit", unpackNBit, unknown},
	6:     {"scaleoffset", unscale, unknown},
	307:   {"bzip2", decompress(codec.Bzip2, codec.AppendBzip2), unknown},
	32000: {"lzf", unlzf, unknown},
	32001: {"blosc", decompress(codec.Blosc, codec.AppendBlosc), unknown},
	32004: {"lz4", unlz4, unknown},
	32008: {"bitshuffle", bitUnshuffle, unknown},
	32013: {"zfp", unzfp, unknown},
	32015: {"zstd", decompress(codec.Zstd, codec.AppendZstd), unknown},
	32026: {"blosc2", decompress(b2frame.Decode, nil), unknown},
}

// String names the filters: "shuffle+gzip".
func (p Pipeline) String() string {
	names := make([]string, len(p))
	for i, f := range p {
		if names[i] = kinds[f.ID].name; names[i] == "" {
			names[i] = fmt.Sprintf("filter %d", f.ID)
		}
	}
	return strings.Join(names, "+")
}

// Without returns the filters whose bits are not set in a chunk's mask.
func (p Pipeline) Without(mask uint32) Pipeline {
	if mask == 0 {
		return p
	}
	var applied Pipeline
	for i, f := range p {
		if mask>>i&1 == 0 {
			applied = append(applied, f)
		}
	}
	return applied
}

// check fails if the pipeline has a filter that cannot be undone.
func (p Pipeline) check() error {
	if i := slices.IndexFunc(p, func(f Filter) bool { return kinds[f.ID].undo == nil }); i >= 0 {
		return fault.Unsupportedf("filter %d %.40q is not supported; rewrite the dataset with h5repack -f GZIP=4", p[i].ID, p[i].Name)
	}
	return nil
}

// Decode fills dst exactly with the chunk that is stored as src, or fails.
func (p Pipeline) Decode(dst, src []byte) error {
	if err := p.check(); err != nil {
		return err
	}
	// A compressor may enlarge noise, but by far less than this.
	out := output{limit: 2*len(dst) + 4096}
	defer out.release()
	for i, f := range slices.Backward(p) {
		if out.size = p[:i].encodedSize(len(dst)); i == 0 {
			out.final = dst
		}
		var err error
		if src, err = kinds[f.ID].undo(f, src, &out); err != nil {
			return err
		}
	}
	if len(src) != len(dst) {
		return wrongSize(len(src), len(dst))
	}
	if len(dst) > 0 && &src[0] != &dst[0] {
		copy(dst, src)
	}
	return nil
}

func (p Pipeline) encodedSize(size int) int {
	for _, f := range p {
		growth := kinds[f.ID].growth
		if growth == unknown {
			return unknown
		}
		size += growth
	}
	return size
}

func wrongSize(got, want int) error {
	return fault.Damagedf("it decodes to %d bytes where %d are expected", got, want)
}

// An output gives memory to the steps of one decode.
type output struct {
	size    int // what this step must give, or unknown
	limit   int
	final   []byte // set for the last step
	scratch []*scratch.Buffer
}

// take returns n bytes. n may be a size that the chunk claims.
func (o *output) take(n int) ([]byte, error) {
	switch {
	case o.size != unknown && n != o.size:
		return nil, wrongSize(n, o.size)
	case n < 0 || n > o.limit:
		return nil, fault.Damagedf("it claims %d bytes, far more than a chunk holds", n)
	case o.final != nil:
		return o.final, nil
	}
	spare := scratch.New(n)
	o.scratch = append(o.scratch, spare)
	return spare.Bytes, nil
}

// most is the largest size that take accepts.
func (o *output) most() int {
	if o.size == unknown {
		return o.limit
	}
	return o.size
}

func (o *output) release() {
	for _, spare := range o.scratch {
		spare.Release()
	}
}

// decompress makes a filter of a codec's two forms: for a known size and, if it
// has one, for an unknown size.
func decompress(exact func(dst, src []byte) error, upTo func(dst, src []byte, limit int) ([]byte, error)) func(Filter, []byte, *output) ([]byte, error) {
	return func(f Filter, src []byte, out *output) ([]byte, error) {
		if out.size == unknown && upTo == nil {
			return nil, fault.Unsupportedf("filter %d on top of another compressor is not supported; rewrite the dataset with h5repack", f.ID)
		}
		dst, err := out.take(out.most())
		if err != nil {
			return nil, err
		}
		if out.size == unknown {
			return upTo(dst[:0], src, len(dst))
		}
		return dst, exact(dst, src)
	}
}

// The one parameter of the shuffle is the size of an item.
func unshuffle(f Filter, src []byte, out *output) ([]byte, error) {
	if f.param(0) == 0 {
		return nil, fault.Damagedf("shuffle has no item size")
	}
	if f.param(0) == 1 || f.param(0) > len(src) {
		return src, nil
	}
	dst, err := out.take(len(src))
	if err == nil {
		codec.Unshuffle(dst, src, f.param(0))
	}
	return dst, err
}
