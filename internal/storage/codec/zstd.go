package codec

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Zstd decodes Zstandard frames and checks the checksums that they have.
func Zstd(dst, src []byte) error { return zstdWithDict(dst, src, nil) }

// AppendZstd is Zstd for at most limit bytes, which it appends to dst.
func AppendZstd(dst, src []byte, limit int) ([]byte, error) {
	return zstdStream.append(dst, src, limit)
}

var zstdStream = readerCodec{name: "zstd", open: func(old io.Reader, in *bytes.Reader) (io.Reader, error) {
	if r, ok := old.(*zstd.Decoder); ok {
		return r, r.Reset(in)
	}
	return zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
}}

// A zstdDecoder remembers its dictionary, since a chunk's blocks share one.
type zstdDecoder struct {
	*zstd.Decoder
	dict []byte
}

var zstdDecoders sync.Pool

// zstdDictMagic starts a trained dictionary. Any other is plain history.
const zstdDictMagic = "\x37\xa4\x30\xec"

func newZstdDecoder(dict []byte) (_ *zstdDecoder, err error) {
	d := &zstdDecoder{dict: bytes.Clone(dict)}
	options := []zstd.DOption{
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false), zstd.WithDecodeAllCapLimit(true),
		zstd.WithDecoderMaxWindow(1 << 32), // The output is the window, so none is allocated.
	}
	if bytes.HasPrefix(dict, []byte(zstdDictMagic)) {
		options = append(options, zstd.WithDecoderDicts(d.dict))
	} else if len(dict) > 0 {
		options = append(options, zstd.WithDecoderDictRaw(0, d.dict))
	}
	d.Decoder, err = zstd.NewReader(nil, options...)
	return d, err
}

func zstdWithDict(dst, src, dict []byte) (err error) {
	d, ok := zstdDecoders.Get().(*zstdDecoder)
	if !ok || !bytes.Equal(d.dict, dict) {
		if d, err = newZstdDecoder(dict); err != nil {
			return corrupt("zstd dictionary", err)
		}
	}
	out, err := d.DecodeAll(src, dst[:0:len(dst)])
	zstdDecoders.Put(d)
	switch {
	case errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return tooLong("zstd", len(dst))
	case err != nil:
		return corrupt("zstd", err)
	case len(out) > 0 && len(out) == len(dst) && &out[0] != &dst[0]:
		copy(dst, out) // The library wanted spare room, and moved.
	}
	return checkLength("zstd", len(out), len(dst))
}
