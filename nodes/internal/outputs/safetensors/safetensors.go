// Package safetensors writes the arrays below a group as a safetensors file.
package safetensors

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/encode"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
)

// Output is data.safetensors:
//
//	the header's length, in 8 bytes | the header, in JSON | the tensors, with no gaps
//
// Wider types come first, as the reference writer has them, so that every tensor is aligned.
var Output = &outputs.ForGroup{Extension: "safetensors", Open: open}

const (
	// maxHeader is the reference reader's limit.
	maxHeader   = 100_000_000
	metadataKey = "__metadata__"
)

var typeNames = map[string]string{
	"|b1": "BOOL", "|u1": "U8", "<u2": "U16", "<u4": "U32", "<u8": "U64", "|i1": "I8", "<i2": "I16", "<i4": "I32", "<i8": "I64",
	"<f2": "F16", "<f4": "F32", "<f8": "F64", "<c8": "C64", "bfloat16": "BF16", "float8_e8m0fnu": "F8_E8M0",
	"float8_e4m3fn": "F8_E4M3", "float8_e4m3fnuz": "F8_E4M3FNUZ", "float8_e5m2": "F8_E5M2", "float8_e5m2fnuz": "F8_E5M2FNUZ",
}

type tensor struct {
	name, dtype string
	itemSize    int
	shape       []int64
	items       source.Source
}

func open(ctx context.Context, g *outputs.Group) (node.Node, error) {
	members, origin, err := g.Walk(ctx)
	if err != nil {
		return nil, err
	}
	c := collector{taken: map[string]bool{metadataKey: true}}
	if err := c.add("", members); err != nil {
		return nil, err
	}
	slices.SortStableFunc(c.tensors, func(a, b tensor) int { return cmp.Compare(b.itemSize, a.itemSize) })

	header, parts, offset := metadata(g.Data.Attrs), []source.Source{nil}, int64(0)
	for _, t := range c.tensors {
		end := offset + t.items.Size()
		if end > outputs.MaxFileSize {
			return nil, outputs.TooLarge()
		}
		header = header.With(t.name, value.Object{}.With("dtype", value.Text(t.dtype)).With("shape", value.Ints(t.shape)).With("data_offsets", value.Ints([]int64{offset, end})))
		parts, offset = append(parts, t.items), end
	}
	text := value.Append(nil, header)
	if text = append(text, strings.Repeat(" ", -len(text)&7)...); len(text) > maxHeader {
		return nil, headerTooLong()
	}
	parts[0] = source.Bytes("safetensors header", append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...))
	return node.NewFile(encode.Join("data.safetensors", parts...), origin), nil
}

func headerTooLong() error {
	return outputs.Refuse("safetensors holds a header of at most %d bytes; use the file of a group further down", maxHeader)
}

// metadata begins a header with the attributes that are text, which is all that it can hold.
func metadata(attrs value.Object) value.Object {
	texts := slices.DeleteFunc(outputs.OwnAttrs(attrs), func(pair value.Pair) bool {
		text, isText := pair.Value.(value.Text)
		return !isText || !utf8.ValidString(pair.Key) || !utf8.ValidString(string(text))
	})
	if len(texts) == 0 {
		return value.Object{}
	}
	return value.Object{}.With(metadataKey, texts)
}

type collector struct {
	tensors   []tensor
	taken     map[string]bool
	nameBytes int
}

func (c *collector) add(prefix string, members []outputs.Member) error {
	for _, m := range members {
		name := prefix + m.Name
		if c.nameBytes += len(name); c.nameBytes > maxHeader {
			return headerTooLong()
		}
		if m.Group != nil {
			if err := c.add(name+".", m.Members); err != nil {
				return err
			}
			continue
		}
		if c.taken[name] || !utf8.ValidString(name) {
			return outputs.Refuse("safetensors cannot hold the name %.80q, which is taken or is no UTF-8; use data.h5, or the file of a group further down", name)
		}
		items, t := m.Array.Data.Unwidened()
		typeName, ok := typeNames[t.String()]
		if !ok {
			return fmt.Errorf("%.80q: %w", name, outputs.Refuse("safetensors cannot hold items of type %.80s; use data.h5, or the file of a group further down", t))
		}
		c.taken[name], c.tensors = true, append(c.tensors, tensor{name, typeName, t.Size, m.Array.Data.Shape(), items})
	}
	return nil
}
