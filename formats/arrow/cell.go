package arrow

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/columnar"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/filekind"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// The limits of one column of one row. Numbers that are served as stored do not count.
	maxRowCells, maxRowNumbers = 1 << 22, 1 << 27
	// maxBinarySize bounds a value that is looked through for its kind.
	maxBinarySize = 2 << 30
	// maxInlineSize is the longest value that lies in its view.
	maxInlineSize = 12
)

// A rowReader reads one column of one row.
type rowReader struct {
	*file
	column *field
	// keep is that of Record.LoadPart, or nil.
	keep           func(path string, binary bool) bool
	cells, numbers int64
}

func (f *file) cell(ctx context.Context, column *field, row int64, keep func(string, bool) bool) (formats.Cell, error) {
	e, _ := locate(f.batches, row)
	b, err := f.batch(ctx, e.at)
	if err != nil {
		return nil, err
	}
	return (&rowReader{file: f, column: column, keep: keep}).cell(ctx, b, column, row-e.first, "")
}

// spend adds n to a count, unless that takes it past its limit.
func (r *rowReader) spend(ctx context.Context, count *int64, n, limit int64) error {
	if n > limit-*count {
		return source.Unsupportedf(r.src, "a row of column %.80q is past the limit of %d values", r.column.name, limit)
	}
	*count += n
	return ctx.Err()
}

// check makes sure that a field has count values from the first on, and reports whether any of the field's is null.
func (b *batch) check(f *field, first, count int64) (hasNulls bool, err error) {
	if f.node >= len(b.nodes)/pairSize {
		return false, b.damagedf("it lacks the field %.80q", f.name)
	}
	node := b.nodes[f.node*pairSize:]
	if length := signed(node[:8]); first < 0 || count < 0 || length < first || count > length-first {
		return false, b.damagedf("%.80q has %d values, and not %d from number %d on", f.name, length, count, first)
	}
	return signed(node[8:16]) != 0 && count > 0, nil
}

// bits returns a range of a bitmap with a byte, 0 or 1, for each bit.
func (b *batch) bits(ctx context.Context, f *field, buffer int, first, count int64) ([]byte, error) {
	packed, err := b.read(ctx, f, buffer, first/8, (first%8+count+7)/8, 1)
	if err != nil {
		return nil, err
	}
	bits := make([]byte, count)
	for i := range bits {
		at := int64(i) + first%8
		bits[i] = packed[at/8] >> (at % 8) & 1
	}
	return bits, nil
}

// resolve returns where value i of a field is stored, which may be in a dictionary. For a null the batch is nil.
func (b *batch) resolve(ctx context.Context, f *field, i int64) (*batch, int64, error) {
	hasNulls, err := b.check(f, i, 1)
	switch {
	case err != nil || f.layout == nulls:
		return nil, 0, err
	case f.layout == refused:
		return nil, 0, source.Unsupportedf(b.file.src, "the field %.80q holds %s, which arrayfs does not read; cast it to another type", f.name, f.refusal)
	case hasNulls:
		if valid, err := b.bits(ctx, f, 0, i, 1); err != nil || valid[0] == 0 {
			return nil, 0, err
		}
	}
	if f.layout != indices {
		return b, i, nil
	}
	stored, err := b.read(ctx, f, 1, i, 1, f.width)
	if err != nil {
		return nil, 0, err
	}
	if i = signed(stored); f.shown.Kind == dtype.Uint && f.width < 8 {
		i &= 1<<(8*f.width) - 1
	}
	e, ok := locate(b.file.dictionaryAt(f.dictionary, b.at), i)
	if !ok {
		return nil, 0, b.damagedf("the dictionary of %.80q has no value %d", f.name, i)
	}
	if b, err = b.file.batch(ctx, e.at); err != nil {
		return nil, 0, err
	}
	return b.resolve(ctx, f.decoded(), i-e.first)
}

// wants reports whether keep accepts any leaf of a field.
func (r *rowReader) wants(f *field, path string) bool {
	switch f = f.decoded(); {
	case r.keep == nil:
		return true
	case f.isList():
		return r.wants(f.children[0], path)
	case f.layout == structs:
		return slices.ContainsFunc(f.children, func(child *field) bool { return r.wants(child, path+"."+child.name) })
	}
	return r.keep(path, !f.isText && f.layout != numbers && f.layout != nulls)
}

func (r *rowReader) cell(ctx context.Context, b *batch, f *field, i int64, path string) (formats.Cell, error) {
	err := r.spend(ctx, &r.cells, 1, maxRowCells)
	if err != nil || !r.wants(f, path) {
		return nil, err
	}
	if b, i, err = b.resolve(ctx, f, i); b == nil {
		return nil, err
	}
	switch f = f.decoded(); {
	case f.layout == numbers:
		data, err := b.numbers(ctx, f, i, 1)
		return &formats.Numbers{Type: f.shown, Data: source.Bytes(f.name, data)}, err
	case f.isList():
		return r.list(ctx, b, f, i, path)
	case f.layout != structs:
		return b.blob(ctx, f, i)
	}
	fields := make([]formats.Feature, len(f.children))
	for k, child := range f.children {
		fields[k].Name = child.name
		if fields[k].Cell, err = r.cell(ctx, b, child, i, path+"."+child.name); err != nil {
			return nil, err
		}
	}
	return &formats.Struct{Fields: fields}, nil
}

// span returns the items or bytes that value i of a field is made of.
func (b *batch) span(ctx context.Context, f *field, i int64) (first, count int64, err error) {
	switch f.layout {
	case fixedLists:
		if f.width > 0 && i > math.MaxInt64/f.width {
			return 0, 0, b.damagedf("%.80q is too long", f.name)
		}
		return i * f.width, f.width, nil
	case listViews:
		offset, err := b.read(ctx, f, 1, i, 1, f.width)
		if err != nil {
			return 0, 0, err
		}
		size, err := b.read(ctx, f, 2, i, 1, f.width)
		return signed(offset), signed(size), err
	}
	offsets, err := b.read(ctx, f, 1, i, 2, f.width)
	if err != nil {
		return 0, 0, err
	}
	first = signed(offsets[:f.width])
	return first, signed(offsets[f.width:]) - first, nil
}

func (r *rowReader) list(ctx context.Context, b *batch, f *field, i int64, path string) (formats.Cell, error) {
	first, count, err := b.span(ctx, f, i)
	if err != nil {
		return nil, err
	}
	item := f.children[0]
	hasNulls, err := b.check(item, first, count)
	if err != nil {
		return nil, err
	} else if f.holdsNumbers() {
		return r.array(ctx, b, item, first, count, hasNulls)
	}
	list := new(formats.List)
	for k := range count {
		cell, err := r.cell(ctx, b, item, first+k, path)
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, cell)
	}
	return list, nil
}

// array returns the items of a list of numbers.
func (r *rowReader) array(ctx context.Context, b *batch, f *field, first, count int64, hasNulls bool) (_ formats.Cell, err error) {
	n := &formats.Numbers{Type: f.decoded().shown, Shape: []int64{count}}
	isStored := f.layout == numbers && f.width == int64(n.Type.Size)
	if hasNulls || !isStored {
		if err := r.spend(ctx, &r.numbers, count, maxRowNumbers); err != nil {
			return nil, err
		}
	}
	var data, valid []byte
	if f.layout == indices {
		data, valid, err = r.lookUp(ctx, b, f, first, count)
	} else if hasNulls {
		valid, err = b.bits(ctx, f, 0, first, count)
	}
	switch hasNulls = slices.Contains(valid, 0); {
	case err != nil:
		return nil, err
	case isStored && !hasNulls:
		n.Data, err = b.items(ctx, f, 1, first, count, f.width)
		return n, err
	case f.layout == numbers:
		if data, err = b.numbers(ctx, f, first, count); err != nil {
			return nil, err
		}
	}
	if n.Data = source.Bytes(f.name, data); hasNulls {
		n.Nulls = make([]bool, count)
		for k := range valid {
			if n.Nulls[k] = valid[k] == 0; n.Nulls[k] {
				clear(data[k*n.Type.Size:][:n.Type.Size])
			}
		}
	}
	return n, nil
}

// lookUp returns the numbers that a range of indices stands for, and a 0 or 1 for each that says whether it is there.
func (r *rowReader) lookUp(ctx context.Context, b *batch, f *field, first, count int64) (data, valid []byte, err error) {
	values := f.decoded()
	for k := range count {
		home, i, err := b.resolve(ctx, f, first+k)
		number, present := make([]byte, values.shown.Size), byte(0)
		if home != nil {
			present = 1
			number, err = home.numbers(ctx, values, i, 1)
		}
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return nil, nil, err
		}
		data, valid = append(data, number...), append(valid, present)
	}
	return data, valid, nil
}

// numbers returns a copy of a range of numbers, in the type that they are shown in.
func (b *batch) numbers(ctx context.Context, f *field, first, count int64) ([]byte, error) {
	if f.width == 0 {
		return b.bits(ctx, f, 1, first, count)
	}
	stored, err := b.read(ctx, f, 1, first, count, f.width)
	if err != nil || f.width == int64(f.shown.Size) {
		return stored, err
	}
	wide := make([]byte, 0, 8*count) // NumPy has no time of 32 bits.
	for item := range slices.Chunk(stored, int(f.width)) {
		wide = binary.LittleEndian.AppendUint64(wide, uint64(signed(item)))
	}
	return wide, nil
}

func (b *batch) blob(ctx context.Context, f *field, i int64) (formats.Cell, error) {
	data, err := b.bytes(ctx, f, i)
	if err != nil {
		return nil, err
	}
	blob := &formats.Blob{Data: data, Content: "txt", Decimal: f.layout == decimals}
	switch {
	case f.isText:
		return blob, nil
	case data.Size() > maxBinarySize:
		return nil, source.Unsupportedf(b.file.src, "a value of %.80q is past the limit of %d bytes", f.name, maxBinarySize)
	}
	return blob, source.View(ctx, data, 0, data.Size(), func(content []byte) error {
		blob.Content = filekind.Of(content)
		return nil
	})
}

func (b *batch) bytes(ctx context.Context, f *field, i int64) (source.Source, error) {
	switch f.layout {
	case fixedBytes:
		return b.items(ctx, f, 1, i, 1, f.width)
	case varBytes:
		first, count, err := b.span(ctx, f, i)
		if err != nil {
			return nil, err
		}
		return b.items(ctx, f, 2, first, count, 1)
	}
	stored, err := b.read(ctx, f, 1, i, 1, f.width)
	if err != nil {
		return nil, err
	} else if f.layout == decimals {
		slices.Reverse(stored)
		return source.Bytes(f.name, []byte(columnar.DecimalText(columnar.Signed(stored), f.scale))), nil
	}
	// A view is four int32: the length, and then the value itself, or its start, its buffer and its offset.
	size, buffer, offset := signed(stored[:4]), int(signed(stored[8:12])), signed(stored[12:])
	switch {
	case size >= 0 && size <= maxInlineSize:
		return source.Bytes(f.name, stored[4:4+size]), nil
	case buffer < 0 || f.views+1 >= len(b.dataBuffers) || buffer >= b.dataBuffers[f.views+1]-b.dataBuffers[f.views]:
		return nil, b.damagedf("%.80q has no data buffer %d", f.name, buffer)
	}
	return b.items(ctx, f, 2+buffer, offset, size, 1)
}
