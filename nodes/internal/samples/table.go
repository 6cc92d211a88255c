package samples

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// A Table is rows to join to samples, found by the text of one column.
type Table struct {
	rows Set
	on   string
	// named is set where the user named that column, and so knows the header.
	named   bool
	columns []string
	// byKey has the rows under their text, with and without its extension.
	byKey map[string]match
	// example is the first row's text, for messages.
	example string
}

// A match is the first two rows that have a text, counted from 1. 0 is none.
type match struct{ first, second int32 }

// NewTable reads every row. on names the column of keys; if it is empty, that is the
// first. columns are those that the format declares, in order.
func NewTable(ctx context.Context, rows Set, columns []string, on string) (*Table, error) {
	h := rows.Describe()
	if err := checkRoom(h.Count + 1); err != nil {
		return nil, err
	}
	t := &Table{rows: rows, on: on, named: on != "", byKey: make(map[string]match, h.Count)}
	for _, column := range columns {
		if column = Dotted(column); column != "" && slices.Contains(t.columns, column) {
			return nil, fault.Usagef("%s has two columns named %.80q; rename one", h.Name, column)
		}
		t.columns = append(t.columns, column)
	}
	if h.Count == 0 || len(t.columns) == 0 {
		return nil, fault.Usagef("%s has no rows; a CSV needs a header, and a row for each sample below it", h.Name)
	} else if on == "" {
		t.on = t.columns[0]
	}
	keys, err := t.readKeys(ctx)
	if err != nil {
		return nil, err
	}
	for row, key := range keys {
		if key == "" {
			continue
		} else if t.example == "" {
			t.example = key
		}
		t.add(key, int32(row+1))
		t.add(shortKey(key), int32(row+1))
	}
	if t.example == "" {
		return nil, fault.Usagef("%s has no column %.80q that holds text or integers; %s", h.Name, t.on, t.hint())
	}
	return t, nil
}

// shortKey is the other key that a cell may stand for. pandas saves the integers of a column that has gaps as 3.0.
func shortKey(cell string) string {
	if whole, ok := strings.CutSuffix(cell, ".0"); ok && isDigits(strings.TrimPrefix(whole, "-")) {
		return whole
	}
	return withoutExtension(cell)
}

func (t *Table) hint() string {
	return fmt.Sprintf("--join-on names the column of keys, and the columns are %.80q", t.columns[:min(len(t.columns), namedFields)])
}

// readKeys also adds the columns that only some rows have.
func (t *Table) readKeys(ctx context.Context) ([]string, error) {
	keys := make([]string, t.rows.Describe().Count)
	var found sync.Map
	err := All(t.rows).Scan(ctx, "the keys", func(_, row int64) error {
		if !t.rows.Describe().Declared {
			fields, err := t.rows.Fields(ctx, row)
			if err != nil {
				return err
			}
			for _, field := range fields {
				found.LoadOrStore(field, true)
			}
		}
		f, err := t.rows.Field(ctx, row, t.on, Once)
		if err != nil {
			return err
		}
		key, _, err := keyText(ctx, f.Cell)
		keys[row] = strings.TrimPrefix(key, "./")
		return err
	})
	for _, column := range t.columns {
		found.Delete(column)
	}
	declared := len(t.columns)
	for field := range found.Range {
		t.columns = append(t.columns, field.(string))
	}
	slices.Sort(t.columns[declared:])
	return keys, err
}

func (t *Table) add(key string, row int32) { t.byKey[key] = t.byKey[key].with(row) }

func (m match) with(row int32) match {
	if m.first == 0 {
		m.first = row
	} else if m.second == 0 && row != m.first {
		m.second = row
	}
	return m
}

// find returns the rows that belong to a sample's key.
func (t *Table) find(key string) match {
	short := t.byKey[lastPart(key)]
	return t.byKey[key].with(short.first).with(short.second)
}

// hasColumn reports whether field is a column, or may lie inside one.
func (t *Table) hasColumn(field string) bool {
	for name := range Splits(Dotted(field)) {
		if name != "" && slices.Contains(t.columns, name) {
			return true
		}
	}
	return false
}

// NoMatch is the error for a table of which no row belongs to a sample. key is that of one sample.
func (t *Table) NoMatch(key string) error {
	return fault.Usagef("no row of %s belongs to a sample: its column %.80q begins with %.80q, and the first sample's key is %.80q; %s. "+
		"Records need --key, and a spreadsheet may have dropped leading zeros", t.rows.Describe().Name, t.on, t.example, key, t.hint())
}
