// Package rows gives the arrays of a group as records: sample i holds a[i] of
// each. It knows no format. Start at Of, whose result is safe for concurrent use.
package rows

import (
	"context"
	"fmt"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/filekind"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/items"
	"github.com/arrayfs/arrayfs/tiles"
)

// A column is one field of every sample: an array, or else byte strings.
type column struct {
	name  string
	count int64
	array *tiles.Array
	bytes *formats.ByteRows
	// isStrings is set where the bytes are strings, and no arrays of uint8.
	isStrings bool
	// items is set where a row may hold a picture.
	items  *items.Items
	origin source.Origin
}

// Of opens everything below a group, and decodes nothing. above holds the IDs of the
// group's ancestors. The warnings of the records name what is left out.
func Of(ctx context.Context, c *cache.Cache, g *formats.Group, above []string) (*formats.Records, error) {
	w := walk{cache: c, taken: map[string]bool{}}
	if err := w.below(ctx, g, "", above); err != nil {
		return nil, err
	}
	if len(w.columns) == 0 {
		return nil, fault.Missingf("rows/: there is no array with a first axis below the group")
	}
	r := &formats.Records{Header: formats.Header{Format: g.Format, Origin: g.Origin}, Count: commonCount(w.columns)}
	var kept []column
	for _, col := range w.columns {
		if col.count != r.Count {
			w.leaveOut(col.name, fmt.Errorf("it has %d rows, and the samples are %d", col.count, r.Count))
			continue
		}
		kept, r.Origin = append(kept, col), r.Origin.With(col.origin)
		r.Schema = append(r.Schema, formats.Feature{Name: col.name, Cell: new(formats.Numbers)})
	}
	r.Source = containerOf(ctx, kept)
	for _, warning := range w.warnings {
		r.Warnings = append(r.Warnings, fmt.Errorf("%s: %w", r.Source.Name(), warning))
	}
	r.Record = func(_ context.Context, i int64) (*formats.Record, error) {
		load := func(ctx context.Context, at int) (formats.Cell, error) { return kept[at].cell(ctx, i) }
		return &formats.Record{Features: r.Schema, Load: load}, nil
	}
	return r, nil
}

// commonCount returns the number of rows that most columns have, and the largest in a tie.
// Strings have no vote, since they are often the names of classes.
func commonCount(columns []column) (count int64) {
	votes := map[int64]int{}
	for _, col := range columns {
		if col.isStrings {
			count = max(count, col.count) // in case there is nothing else
		} else {
			votes[col.count]++
		}
	}
	for n, many := range votes {
		if many > votes[count] || many == votes[count] && n > count {
			count = n
		}
	}
	return count
}

// A container stands for the file that holds the columns, and has none of its bytes.
type container struct {
	source.Source
	traits source.Traits
}

func (c container) Traits() source.Traits { return c.traits }

// containerOf goes by the name of an array, which is that of its file, ": " and its own.
func containerOf(ctx context.Context, columns []column) source.Source {
	first := source.Bytes("rows", nil)
	if col := columns[0]; col.array != nil {
		first = col.array.Bytes()
	} else if col.count > 0 {
		if row, err := col.bytes.Row(ctx, 0); err == nil {
			first = row
		}
	}
	name := strings.TrimSuffix(first.Name(), ": row 0")
	if at := strings.LastIndex(name, ": "); at >= 0 {
		name = name[:at]
	}
	var traits source.Traits
	for _, col := range columns {
		traits.Remote = traits.Remote || col.array != nil && source.TraitsOf(col.array.Bytes()).Remote
	}
	return container{source.Bytes(name, nil), traits}
}

func (col *column) cell(ctx context.Context, i int64) (formats.Cell, error) {
	if col.isStrings {
		return col.blob(ctx, i)
	}
	var size int64
	if col.items != nil {
		content, kind, err := col.items.Item(ctx, i)
		if err != nil {
			return nil, err
		}
		if size = content.Size(); col.bytes != nil {
			content = &byteRow{col.bytes, i, size, content.Name()}
		}
		if kind == "jpg" || kind == "png" {
			return &formats.Blob{Data: content, Content: kind}, nil
		} else if col.bytes != nil {
			n := &formats.Numbers{Type: dtype.Uint8, Shape: []int64{size}, Data: content}
			n.Array = func() (*tiles.Array, error) { return tiles.Plain(n.Data, n.Type, n.Shape) }
			return n, nil
		}
	}
	a := col.array
	size = a.Bytes().Size() / col.count
	return &formats.Numbers{
		Type: a.Type(), Shape: a.Shape()[1:], Data: source.Section(a.Bytes(), i*size, size),
		Array: func() (*tiles.Array, error) { return a.Row(i) },
	}, nil
}

// blob returns a string, which is named by its content as a record's bytes are.
func (col *column) blob(ctx context.Context, i int64) (formats.Cell, error) {
	row, err := col.bytes.Row(ctx, i)
	if err != nil {
		return nil, err
	}
	blob := &formats.Blob{Data: &byteRow{col.bytes, i, row.Size(), row.Name()}}
	return blob, source.View(ctx, row, 0, row.Size(), func(data []byte) error {
		blob.Content = filekind.Of(data)
		return nil
	})
}

// A byteRow fetches its bytes for each read, since the kernel may keep its file for long.
type byteRow struct {
	rows         *formats.ByteRows
	number, size int64
	name         string
}

func (r *byteRow) Name() string { return r.name }
func (r *byteRow) Size() int64  { return r.size }

func (r *byteRow) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, r, p, off)
}

// Lend implements source.Lender.
func (r *byteRow) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	row, err := r.rows.Row(ctx, r.number)
	if err != nil {
		return err
	}
	return loan.Borrow(ctx, row, off, n)
}
