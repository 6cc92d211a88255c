package zarr

import (
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/tiles"
)

const (
	// maxCodecs bounds a list of codecs, and maxLevels the shards within shards.
	maxCodecs, maxLevels = 32, 8
	// maxBytes keeps the arithmetic on a chunk's size from overflowing.
	maxBytes = 1 << 48
)

// A pipeline leads from the bytes under a key, through any shards, to a tile:
// a chunk that holds no further ones. It is built by following what a writer
// does, codec by codec.
type pipeline struct {
	levels []*level
	// tile is along the array's own axes, as are the levels' shapes.
	tile  []int64
	chain chain
	// stored is the type that the chain yields.
	stored dtype.Type
	// objects splits what the chain yields where items vary in length. They
	// come with axis order[i] as axis i.
	objects *objectCodec
	order   []int

	// What a writer holds after the codecs so far.
	shape  []int64 // before order is applied
	item   dtype.Type
	size   int
	varies bool
	// filtered is set after a filter, and bigFilter after one of big-endian items.
	filtered, bigFilter bool
	// computed is set after a codec of version 3 that works on numbers.
	computed, v3 bool
}

func newPipeline(shape []int64, item dtype.Type, varies bool) (*pipeline, error) {
	p := &pipeline{stored: item, item: item, varies: varies, order: identity(len(shape))}
	if !varies && item.Size == 0 {
		return nil, fault.Unsupportedf("items of type %.80s hold nothing", item)
	}
	return p, p.setTile(shape)
}

func identity(axes int) []int {
	order := make([]int, axes)
	for i := range order {
		order[i] = i
	}
	return order
}

func (p *pipeline) setTile(shape []int64) error {
	count, ok := shapes.ProductUpTo(maxBytes/int64(max(p.item.Size, 1)), shape...)
	if !ok {
		return fault.Unsupportedf("chunks of %v are too large to address", shape)
	}
	p.tile, p.shape, p.size = shape, shape, int(count)*p.item.Size
	if p.varies {
		p.size = unknownSize
	}
	return nil
}

// add appends a stage whose codec yields size bytes.
func (p *pipeline) add(s stage, size int) {
	s.size = p.size
	p.chain, p.size = append(p.chain, s), min(size, maxBytes)
}

func (p *pipeline) finish() error {
	for _, s := range p.chain {
		if s.size > tiles.MaxTileSize {
			return fault.Unsupportedf("a chunk of %d bytes is past the limit of %d; store it in smaller chunks", s.size, tiles.MaxTileSize)
		}
	}
	if p.varies && p.objects == nil {
		return fault.Damagedf("no codec says how items of varying length are stored")
	}
	return nil
}

func (p *pipeline) transpose(config value.Object) error {
	order := identity(len(p.order))
	if word, ok := config.Get("order").(value.Text); ok && word == "F" {
		slices.Reverse(order)
	} else if word != "C" {
		axes, err := lengths(config, "order")
		if err != nil {
			return err
		}
		for i := range max(len(axes), len(order)) {
			if len(axes) != len(order) || !slices.Contains(axes, int64(i)) {
				return badField("order", config.Get("order"))
			}
			order[i] = int(axes[i])
		}
	}
	p.order = permuted(p.order, order)
	return nil
}

func permuted[T any](list []T, order []int) []T {
	result := make([]T, len(order))
	for i, from := range order {
		result[i] = list[from]
	}
	return result
}

// applyOrder turns the transpositions so far into one stage.
func (p *pipeline) applyOrder() error {
	if p.varies {
		return nil
	}
	if t, moves := newTransposition(p.shape, p.order, p.item.Size); moves {
		if count, _ := shapes.ProductUpTo(maxBytes, p.shape...); int(count)*p.item.Size != p.size {
			return fault.Unsupportedf("arrayfs does not read a transposition after a filter that changes the number of items")
		}
		p.add(stage{name: "transpose", fill: t.undo}, p.size)
	}
	p.shape, p.order = permuted(p.shape, p.order), identity(len(p.order))
	return nil
}

func unknownCodec(e extension) error {
	if e.name == "pickle" {
		return fault.Unsupportedf("the codec \"pickle\" would run code, so arrayfs does not decode it")
	}
	return fault.Unsupportedf("the codec %.80q is not one that arrayfs decodes, or not at this place", e.name)
}

// addFirst adds e by the first of the functions that knows it.
func addFirst(e extension, adders ...func(extension) (bool, error)) error {
	e.name = strings.TrimPrefix(e.name, "numcodecs.")
	for _, add := range adders {
		if known, err := add(e); known {
			return err
		}
	}
	return unknownCodec(e)
}

var errTooManyCodecs = fault.Unsupportedf("there are more codecs than the limit of %d", maxCodecs)

func (a *array) pipelineV2(order string, codecs []extension) (*pipeline, error) {
	if len(codecs) > maxCodecs {
		return nil, errTooManyCodecs
	}
	p, err := newPipeline(a.chunks, a.item, a.varies)
	if err != nil {
		return nil, err
	}
	if order == "F" {
		slices.Reverse(p.order)
	}
	if err := p.applyOrder(); err != nil {
		return nil, err
	}
	for _, e := range codecs {
		if err := addFirst(e, p.addObjects, p.addFilter, p.addByteCodec); err != nil {
			return nil, err
		}
	}
	return p, p.finish()
}

func (a *array) pipelineV3(codecs []extension) (*pipeline, error) {
	p, err := newPipeline(a.chunks, a.item, a.varies)
	if err != nil {
		return nil, err
	}
	p.v3 = true
	if err := p.addV3(codecs); err != nil {
		return nil, err
	}
	return p, p.finish()
}

// addV3 adds codecs from arrays to arrays, one to bytes, and then codecs of bytes.
func (p *pipeline) addV3(codecs []extension) error {
	if len(codecs) > maxCodecs {
		return errTooManyCodecs
	}
	for i, e := range codecs {
		var err error
		switch e.name {
		case "transpose":
			err = p.transpose(e.config)
		case "sharding_indexed":
			return p.addSharding(e.config, codecs[i+1:])
		case "bytes", "endian", "vlen-utf8", "vlen-bytes":
			if err := addFirst(e, p.addObjects, p.addSerializer); err != nil {
				return err
			}
			return p.addByteCodecs(codecs[i+1:])
		case "zfpy", "numcodecs.zfpy":
			return p.addV3(slices.Concat([]extension{{name: "bytes"}}, codecs[i:]))
		case "cast_value":
			if err = p.applyOrder(); err == nil {
				err = p.addCastValue(e.config)
			}
		case "scale_offset":
			err = p.addScaleOffset(e.config)
		case "bitround", "numcodecs.bitround":
		default:
			if err = p.applyOrder(); err == nil {
				err = addFirst(e, p.addFilter)
			}
		}
		if err != nil {
			return err
		}
	}
	return fault.Damagedf("no codec turns the array into bytes")
}

func (p *pipeline) addByteCodecs(codecs []extension) error {
	for _, e := range codecs {
		if err := addFirst(e, p.addByteCodec); err != nil {
			return err
		}
	}
	return nil
}

// addSerializer adds the codec that only gives items their byte order.
func (p *pipeline) addSerializer(e extension) (bool, error) {
	if p.varies || strings.HasPrefix(e.name, "vlen") {
		return false, nil
	}
	endian, err := choice(e.config, "endian", "little", "big")
	if err == nil {
		err = p.applyOrder()
	}
	written := p.item.WithOrder(endian == "big")
	if !p.filtered && !p.computed {
		p.stored = written
	} else if t := p.item; !p.filtered && written.Big {
		p.add(stage{name: "bytes", fill: filter{decoded: t, work: t, encoded: written}.undo}, p.size)
	} else if p.bigFilter || written.Big {
		// zarr-python hands a filter bytes in one order that it reads in the other.
		return true, fault.Unsupportedf("the byte order of a Zarr 3 filter with big-endian items is ambiguous; store them little-endian")
	}
	return true, err
}
