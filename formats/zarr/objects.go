package zarr

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// An array of items that vary in length is one JSON document, held in memory.
const maxObjects, maxObjectBytes = 1 << 25, 1 << 30

// An objectCodec stores items that vary in length.
type objectCodec struct {
	// split returns a chunk's items as they are stored.
	split func(chunk []byte) (value.List, error)
	// fill returns the item of a chunk that is absent.
	fill   func(declared value.Value) value.Value
	isText bool
}

// addObjects adds an objectCodec. It reports false if e is none, or is misplaced.
func (p *pipeline) addObjects(e extension) (bool, error) {
	if !p.varies || p.objects != nil || len(p.chain) > 0 {
		return false, nil
	}
	asDeclared := func(declared value.Value) value.Value { return declared }
	text := func(b []byte) (value.Value, bool) { return value.Text(b), true }
	switch e.name {
	case "vlen-utf8":
		p.objects = &objectCodec{splitCounted(text), textFill, true}
	case "vlen-bytes":
		p.objects = &objectCodec{splitCounted(text), bytesFill, false}
	case "vlen-array":
		t, err := dtype.FromDescr(e.config.Get("dtype"))
		if err != nil || t.Size == 0 {
			return true, badField("dtype", e.config.Get("dtype"))
		}
		p.objects = &objectCodec{splitCounted(func(b []byte) (value.Value, bool) {
			return t.Values(b, []int64{int64(len(b) / t.Size)}), len(b)%t.Size == 0
		}), asDeclared, false}
	case "json2":
		p.objects = &objectCodec{splitNested(value.ParseJSON), asDeclared, false}
	case "msgpack2":
		p.objects = &objectCodec{splitNested(value.ParseMsgpack), asDeclared, false}
	}
	return p.objects != nil, nil
}

// textFill spells what is not a string, as zarr does.
func textFill(declared value.Value) value.Value {
	switch declared.(type) {
	case nil:
		return value.Text("")
	case value.Text:
		return declared
	}
	return value.Text(value.Append(nil, declared))
}

// bytesFill reads base64 or a list of bytes. Anything else is no bytes.
func bytesFill(declared value.Value) value.Value {
	text, _ := declared.(value.Text)
	data, _ := base64.StdEncoding.DecodeString(string(text))
	if list, ok := declared.(value.List); ok {
		data, _ = fillItem(dtype.Type{Kind: dtype.Void, Size: len(list)}, list)
	}
	return value.Text(data)
}

// splitCounted reads a count, and then each item after its length. Both are
// little-endian and have 4 bytes.
func splitCounted(convert func([]byte) (value.Value, bool)) func([]byte) (value.List, error) {
	return func(chunk []byte) (value.List, error) {
		damaged := fault.Damagedf("its items of varying length do not fit it")
		if len(chunk) < 4 {
			return nil, damaged
		}
		var items value.List
		count, rest := int(binary.LittleEndian.Uint32(chunk)), chunk[4:]
		for len(items) < min(count, maxObjects) {
			if len(rest) < 4 || int(binary.LittleEndian.Uint32(rest)) > len(rest)-4 {
				return nil, damaged
			}
			end := 4 + int(binary.LittleEndian.Uint32(rest))
			item, ok := convert(rest[4:end])
			if !ok {
				return nil, damaged
			}
			items, rest = append(items, item), rest[end:]
		}
		return items, nil
	}
}

// splitNested reads the items as nested lists, followed by their type and shape.
func splitNested(parse func([]byte) (value.Value, error)) func([]byte) (value.List, error) {
	return func(chunk []byte) (value.List, error) {
		parsed, err := parse(chunk)
		if err != nil {
			return nil, err
		}
		items, _ := parsed.(value.List)
		if len(items) < 2 {
			return nil, fault.Damagedf("it does not end in a type and a shape")
		}
		shape, _ := items[len(items)-1].(value.List)
		items = items[:len(items)-2]
		for range len(shape) - 1 {
			var flat value.List
			for _, item := range items {
				inner, _ := item.(value.List)
				flat = append(flat, inner...)
			}
			items = flat
		}
		return items, nil
	}
}

func (r *reader) loadObjects(ctx context.Context) (value.Value, error) {
	p := r.pipeline
	count, ok := shapes.ProductUpTo(maxObjects, r.shape...)
	if _, tileOK := shapes.ProductUpTo(maxObjects, p.tile...); !ok || !tileOK {
		return nil, fault.Unsupportedf("%s: shape %v in chunks of %v is past the limit of %d items of varying length", r.node.name(), r.shape, p.tile, maxObjects)
	}
	all := slices.Repeat(value.List{p.objects.fill(r.fill)}, int(count))
	left := maxObjectBytes
	at := make([]int64, len(r.shape))
	for more := count > 0; more; more = r.nextTile(at) {
		items, err := r.tileObjects(ctx, at, &left)
		if err != nil {
			return nil, err
		}
		if items != nil {
			r.placeObjects(all, items, at)
		}
	}
	return nest(all, r.shape), nil
}

// nextTile moves at on in C order, and reports false after the last tile.
func (r *reader) nextTile(at []int64) bool {
	for axis := len(at) - 1; axis >= 0; axis-- {
		if at[axis]++; at[axis] < shapes.Pieces(r.shape[axis], r.pipeline.tile[axis]) {
			return true
		}
		at[axis] = 0
	}
	return false
}

// tileObjects returns a tile's items as stored, or nil. It takes their size from left.
func (r *reader) tileObjects(ctx context.Context, at []int64, left *int) (items value.List, err error) {
	src, err := r.find(ctx, at)
	if src == nil {
		return nil, err
	}
	p := r.pipeline
	err = viewStored(ctx, src, func(stored []byte) error {
		return p.chain.view(stored, func(plain []byte) (err error) {
			if *left -= len(plain); *left < 0 {
				return fault.Unsupportedf("the array's items are past the limit of %d bytes", maxObjectBytes)
			}
			items, err = p.objects.split(plain)
			if want, _ := shapes.ProductUpTo(maxObjects, p.tile...); err == nil && int64(len(items)) != want {
				return fault.Damagedf("it holds %d items where %d are expected", len(items), want)
			}
			return err
		})
	})
	return items, err
}

// placeObjects puts those of a tile's items that lie inside the array in their places.
func (r *reader) placeObjects(all, items value.List, at []int64) {
	p := r.pipeline
	index := make([]int64, len(at))
	for i, item := range items {
		for k, rest := len(at)-1, int64(i); k >= 0; k-- {
			axis := p.order[k]
			index[axis], rest = at[axis]*p.tile[axis]+rest%p.tile[axis], rest/p.tile[axis]
		}
		place, inside := int64(0), true
		for axis, n := range r.shape {
			place, inside = place*n+index[axis], inside && index[axis] < n
		}
		if inside {
			all[place] = item
		}
	}
}

// nest arranges items in C order as lists of lists.
func nest(items value.List, shape []int64) value.Value {
	switch len(shape) {
	case 0:
		return items[0]
	case 1:
		return items
	}
	lists := make(value.List, shape[0])
	for i := range lists {
		step := len(items) / len(lists)
		lists[i] = nest(items[i*step:][:step], shape[1:])
	}
	return lists
}
