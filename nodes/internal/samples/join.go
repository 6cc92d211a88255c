package samples

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// joined is a set with the columns of a table as further fields.
type joined struct {
	Set
	header Header
	table  *Table
	rowOf  []int32 // by sample, counted from 1; 0 is none
	denied fs.FileMode
	// stored says, by field, whether the set has its own. Asking each sample would read them all.
	stored sync.Map // of *lazy.Value[bool]
}

// Join adds a table's columns to a set. It also returns how many samples have a
// row, and a warning that counts the others.
func Join(ctx context.Context, set Set, table *Table) (_ Set, matched int64, warnings []error, err error) {
	own, rows := set.Describe(), table.rows.Describe()
	origin, err := rows.Origin.Resolve(ctx)
	if err == nil {
		err = checkRoom(own.Count)
	}
	if err != nil {
		return nil, 0, nil, err
	}
	j := &joined{Set: set, header: *own, table: table, rowOf: make([]int32, own.Count), denied: origin.Denied}
	j.header.Origin, j.header.Declared = own.Origin.With(source.Origin{ModTime: origin.ModTime}), own.Declared && rows.Declared
	j.header.Classes = map[string][]string{}
	for field, classes := range rows.Classes {
		if !set.Declares(field) {
			j.header.Classes[field] = classes
		}
	}
	maps.Copy(j.header.Classes, own.Classes)
	if matched, err = j.match(ctx); err != nil {
		return nil, 0, nil, err
	}
	if first := slices.Index(j.rowOf, 0); first >= 0 {
		warnings = append(warnings, fmt.Errorf("%s: %d of the %d samples have no row in %s, and so lack its fields; the first is sample %d",
			own.Name, own.Count-matched, own.Count, rows.Name, first))
	}
	return j, matched, warnings, nil
}

func (j *joined) match(ctx context.Context) (int64, error) {
	var matched atomic.Int64
	name, header := j.table.rows.Describe().Name, shortKey(j.table.on)
	err := All(j.Set).Scan(ctx, "--join", func(_, i int64) error {
		key, _, err := j.Key(ctx, i)
		if err != nil {
			return err
		}
		switch m := j.table.find(key); {
		case m.second != 0:
			return fault.Usagef("rows %d and %d of %s both belong to the sample %.80q; keep one", min(m.first, m.second), max(m.first, m.second), name, key)
		case m.first != 0:
			j.rowOf[i] = m.first
			matched.Add(1)
		case !j.table.named && (header == key || header == lastPart(key)):
			return fault.Usagef("%s begins with the row of the sample %.80q; add a header above it that names the columns, or if that is the header, pass --join-on", name, key)
		}
		return nil
	})
	return matched.Load(), err
}

func (j *joined) Describe() *Header { return &j.header }

func (j *joined) Declares(field string) bool {
	return j.Set.Declares(field) || j.table.hasColumn(field) && (slices.Contains(j.table.columns, Dotted(field)) || j.table.rows.Declares(field))
}

func (j *joined) Fields(ctx context.Context, i int64) ([]string, error) {
	fields, err := j.Set.Fields(ctx, i)
	stored := fields
	for _, column := range j.table.columns {
		if column != "" && !slices.Contains(stored, column) {
			fields = append(fields, column)
		}
	}
	return fields, err
}

func (j *joined) Field(ctx context.Context, i int64, field string, need Need) (Field, error) {
	if !j.table.hasColumn(field) {
		return j.Set.Field(ctx, i, field, need)
	}
	if stored, err := j.isStored(ctx, field); err != nil {
		return Field{}, err
	} else if stored {
		if f, err := j.Set.Field(ctx, i, field, need); err != nil || f.Present() {
			return f, err
		}
	}
	if j.rowOf[i] == 0 {
		return Field{}, nil
	}
	f, err := j.table.rows.Field(ctx, int64(j.rowOf[i]-1), field, need)
	f.Denied |= j.denied
	return f, err
}

func (j *joined) isStored(ctx context.Context, field string) (bool, error) {
	known, ok := j.stored.Load(field)
	if !ok {
		known, _ = j.stored.LoadOrStore(field, new(lazy.Value[bool]))
	}
	return known.(*lazy.Value[bool]).Get(ctx, func(ctx context.Context) (bool, error) { return isStored(ctx, j.Set, field, probed) })
}
