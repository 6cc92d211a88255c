package zarr

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/internal/chunkfiles"
)

// stringsDir shows an array of text as one chunk. shape is its extent, or nil.
func (d *groupDir) stringsDir(m outputs.Member, shape []int64) node.Dir {
	text, attrs := m.Strings.Text, attributes(m.Strings.Attrs, d.inNetCDF)
	if shape == nil {
		shape = text.Shape
	}
	chunk := slices.Clone(text.Shape)
	for i, n := range chunk {
		chunk[i] = max(n, 1)
	}
	fill, _ := attrs.Get("_FillValue").(value.Text)
	document := layout(shape, chunk, text.Axes).
		With("data_type", value.Text("string")).
		With("fill_value", fill).
		With("codecs", value.List{configured("vlen-utf8", value.Object{})}).
		With("attributes", attrs)
	dir := &node.Fixed{Origin: m.Origin, Children: []node.Child{chunkfiles.Metadata(metadataName, document, m.Origin)}}
	if !slices.Contains(text.Shape, 0) {
		file := &stringsChunk{m, d.group.Cache, cache.NewOwner()}
		name := "c" + strings.Repeat(".0", len(chunk))
		dir.Children = append(dir.Children, node.Child{Name: name, Open: func(context.Context) (node.Node, error) { return file, nil }})
	}
	return dir
}

// A stringsChunk is in the codec vlen-utf8: a count, and then each string after its length, both in 4 bytes.
type stringsChunk struct {
	member outputs.Member
	cache  *cache.Cache
	owner  cache.Owner
}

// SizeIsCostly implements outputs.Encoded.
func (*stringsChunk) SizeIsCostly() {}

func (c *stringsChunk) Attr(ctx context.Context) (node.Attr, error) {
	return node.ContentAttr(ctx, c, c.member.Origin)
}

func (c *stringsChunk) Content(ctx context.Context) (source.Source, error) {
	return cache.Value(ctx, c.cache, cache.Key{Owner: c.owner}, func(ctx context.Context) (source.Source, int64, error) {
		nested, err := c.member.Strings.Load(ctx)
		if err != nil {
			return nil, 0, err
		}
		items, _, _ := value.Flatten(nested)
		data := binary.LittleEndian.AppendUint32(nil, uint32(len(items)))
		for i, item := range items {
			text, ok := item.(value.Text)
			if !ok || !utf8.ValidString(string(text)) {
				return nil, 0, fault.Unsupportedf("item %d of %.80q is not UTF-8, as Zarr's strings are; read its data.json", i, c.member.Name)
			}
			data = append(binary.LittleEndian.AppendUint32(data, uint32(len(text))), text...)
		}
		return source.Bytes(c.member.Name, data), int64(cap(data)), nil
	})
}
