package zarr

import (
	"encoding/binary"
	"hash/adler32"
	"hash/crc32"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
	"github.com/arrayfs/arrayfs/internal/storage/codec/zfp"
)

// bloscStage names the one codec whose chunks are decoded part by part.
const bloscStage = "blosc"

var compressors = map[string]stage{
	bloscStage: {fill: codec.Blosc, grow: codec.AppendBlosc},
	"zstd":     {fill: codec.Zstd, grow: codec.AppendZstd},
	"gzip":     {fill: codec.Gzip, grow: codec.AppendGzip},
	"zlib":     {fill: codec.Zlib, grow: codec.AppendZlib},
	"bz2":      {fill: codec.Bzip2, grow: codec.AppendBzip2},
	"lzma":     {fill: decodeLZMA, grow: appendLZMA},
	"zfpy":     {fill: zfp.DecodeWithHeader},
	"lz4":      {fill: decodeLZ4, grow: appendLZ4},
}

type checksum struct {
	sum func([]byte) uint32
	// locations is where it may be stored, by default the first.
	locations []string
}

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	checksums  = map[string]checksum{
		"crc32c":          {func(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }, []string{"end", "start"}},
		"crc32":           {crc32.ChecksumIEEE, []string{"start", "end"}},
		"adler32":         {adler32.Checksum, []string{"start", "end"}},
		"fletcher32":      {codec.Fletcher32, []string{"end"}},
		"jenkins_lookup3": {codec.Lookup3, []string{"end"}},
	}
)

const checksumSize = 4

// addByteCodec adds a codec from bytes to bytes. It reports false if e is none.
func (p *pipeline) addByteCodec(e extension) (bool, error) {
	if e.name == "shuffle" {
		return true, p.addShuffle(e.config)
	}
	if c, ok := checksums[e.name]; ok {
		return true, p.addChecksum(e, c)
	}
	const rawLZMA = 3
	if e.name == "lzma" && e.config.Get("format") == value.Int(rawLZMA) {
		return true, fault.Unsupportedf("arrayfs reads the codec lzma in the xz and alone formats, not raw")
	}
	s, ok := compressors[e.name]
	if ok = ok && (s.grow != nil || p.size != unknownSize); ok {
		s.name = e.name
		p.add(s, unknownSize)
	}
	return ok, nil
}

func (p *pipeline) addChecksum(e extension, c checksum) error {
	location, err := choice(e.config, "location", c.locations...)
	if err != nil {
		return err
	}
	if seed := e.config.Get("initval"); seed != nil && seed != value.Int(0) || e.config.Get("prefix") != nil {
		return fault.Unsupportedf("arrayfs reads the codec %s only with no initval and no prefix", e.name)
	}
	size := p.size
	if size != unknownSize {
		size += checksumSize
	}
	p.add(stage{name: e.name, strip: func(src []byte) ([]byte, error) {
		if len(src) < checksumSize {
			return nil, fault.Damagedf("it is too short to hold its %s checksum", e.name)
		}
		stored, data := src, src[checksumSize:]
		if location == "end" {
			data, stored = src[:len(data)], src[len(data):]
		}
		if binary.LittleEndian.Uint32(stored) != c.sum(data) {
			return nil, fault.Damagedf("it fails its %s checksum", e.name)
		}
		return data, nil
	}}, size)
	return nil
}

func (p *pipeline) addShuffle(config value.Object) error {
	size := value.Int(4)
	if v := config.Get("elementsize"); v != nil {
		var ok bool
		if size, ok = v.(value.Int); !ok {
			return badField("elementsize", v)
		}
	} else if p.v3 {
		// zarr-python takes the size of an item: before the filters or after them, by its version.
		if size = value.Int(p.item.Size); size == 0 || p.item.Size != p.stored.Size {
			return fault.Unsupportedf("the codec shuffle has no elementsize, and its items have no one size; add the writer's to zarr.json")
		}
	}
	fill := func(dst, src []byte) error {
		if err := checkSize(int64(len(src)), int64(len(dst))); err != nil {
			return err
		}
		codec.Unshuffle(dst, src, int(size))
		return nil
	}
	p.add(stage{name: "shuffle", fill: fill, grow: func(dst, src []byte, _ int) ([]byte, error) {
		return appendSized(dst, src, len(src), fill)
	}}, p.size)
	return nil
}

func appendSized(dst, src []byte, size int, fill func(dst, src []byte) error) ([]byte, error) {
	all := slices.Grow(dst, size)[:len(dst)+size]
	return all, fill(all[len(dst):], src)
}

// The codec lz4 is the decoded length, in 4 bytes, and a raw block.
func decodeLZ4(dst, src []byte) error {
	if len(src) < 4 {
		return fault.Damagedf("lz4 data is cut short")
	}
	if err := checkSize(int64(binary.LittleEndian.Uint32(src)), int64(len(dst))); err != nil {
		return err
	}
	return codec.LZ4Block(dst, src[4:])
}

func appendLZ4(dst, src []byte, limit int) ([]byte, error) {
	const bestRatio = 255
	size := 0
	if len(src) >= 4 {
		size = int(binary.LittleEndian.Uint32(src))
	}
	if size > min(limit, bestRatio*len(src)) {
		return nil, fault.Damagedf("lz4 data of %d bytes claims to hold %d", len(src), size)
	}
	return appendSized(dst, src, size, decodeLZ4)
}

// isXZ tells the two containers of the codec lzma apart: the older cannot start with this byte.
func isXZ(src []byte) bool { return len(src) > 0 && src[0] == 0xfd }

func decodeLZMA(dst, src []byte) error {
	if isXZ(src) {
		return codec.XZ(dst, src)
	}
	return codec.LZMA(dst, src)
}

func appendLZMA(dst, src []byte, limit int) ([]byte, error) {
	if isXZ(src) {
		return codec.AppendXZ(dst, src, limit)
	}
	return codec.AppendLZMA(dst, src, limit)
}
