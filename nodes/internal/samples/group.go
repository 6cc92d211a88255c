package samples

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/element"
)

// maxFileName is the longest name that most programs and file systems take.
const maxFileName = 255

// Groups is the samples of a view, by the value of one field.
type Groups struct {
	// Names holds a file name for each value, sorted.
	Names []string
	// Lacking counts the samples that are in no group.
	Lacking int64
	// Denied is what the fields withhold.
	Denied fs.FileMode

	view      *View
	positions []int64 // of each group in turn
	starts    []int64 // where each group's begin, and the last one's end
}

// View returns the samples of group g.
func (gs *Groups) View(g int) *View {
	kept := gs.positions[gs.starts[g]:gs.starts[g+1]]
	return gs.view.then(ascending(kept), int64(len(kept)))
}

// A label is one value of the field.
type label struct {
	// text is how the value is written, and integer its decimal digits, if it is one.
	text, integer string
	// untyped marks a CSV cell, which is a number only if its whole column is.
	untyped, fraction, boolean bool
}

// By groups the samples by an integer, boolean or text field. It takes one pass,
// and 12 bytes for each sample, of which it keeps 8.
func (v *View) By(ctx context.Context, field string) (*Groups, error) {
	get, err := Resolve(ctx, v.Set, field)
	if err = cmp.Or(err, checkRoom(v.count)); err != nil {
		return nil, err
	}
	var denied Denials
	var labels labelSet
	labelOf := make([]uint32, v.count) // from 1; 0 is none
	err = v.Scan(ctx, "by/"+field, func(position, i int64) error {
		f, err := get(ctx, i, Once)
		if err != nil || !f.Present() {
			return err
		}
		denied.Add(f.Denied)
		s, err := scalarOf(ctx, f.Cell)
		if err != nil || s.untyped && s.text == "" { // An empty cell is a gap, even among numbers.
			return err
		}
		l, ok := newLabel(s)
		if !ok {
			return fault.Usagef("in sample %d the field %q is not one integer, boolean or text of up to %d bytes, so it cannot name a directory", i, field, maxFileName)
		}
		labelOf[position] = labels.number(l)
		return nil
	})
	if err != nil {
		return nil, err
	}
	names, err := nameLabels(field, labels.all)
	if err != nil {
		return nil, err
	}
	groups := &Groups{Names: slices.Compact(slices.Sorted(slices.Values(names))), Denied: denied.Mode(), view: v}
	groups.fill(names, labelOf)
	return groups, nil
}

func newLabel(s scalar) (l label, ok bool) {
	l = label{text: s.text, untyped: s.untyped}
	switch v := s.value.(type) {
	case nil:
		return l, false
	case value.Bool:
		if l.boolean = true; !s.untyped {
			l.text = strconv.FormatBool(bool(v))
		}
	case value.Float:
		// pandas saves the integers of a column that has gaps as 3.0.
		if x := float64(v); x == math.Trunc(x) && math.Abs(x) < 1<<53 {
			l.integer = strconv.FormatInt(int64(x), 10)
		} else {
			l.fraction = true
		}
		return l, s.untyped
	case value.Text:
		if s.decimal && !strings.Contains(s.text, ".") {
			l.integer = s.text
		}
	case value.Int, value.Uint, value.Raw:
		l.integer = string(value.Append(nil, v))
	}
	return l, len(l.text) <= maxFileName && len(l.integer) <= maxFileName
}

// A labelSet numbers labels from 1.
type labelSet struct {
	numbers sync.Map
	mu      sync.Mutex
	all     []label
}

func (s *labelSet) number(l label) uint32 {
	if n, ok := s.numbers.Load(l); ok {
		return n.(uint32)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	n, known := s.numbers.LoadOrStore(l, uint32(len(s.all)+1))
	if !known {
		s.all = append(s.all, l)
	}
	return n.(uint32)
}

// nameLabels pads integers to one width, so that they sort as text as they do as numbers.
func nameLabels(field string, labels []label) ([]string, error) {
	allNumbers := !slices.ContainsFunc(labels, func(l label) bool { return l.integer == "" && !l.fraction })
	allBooleans := !slices.ContainsFunc(labels, func(l label) bool { return !l.boolean })
	integers, largest := make([]*big.Int, len(labels)), new(big.Int)
	for i, l := range labels {
		if l.fraction && allNumbers {
			return nil, fault.Usagef("the field %q holds numbers that are not all integers, so it cannot name directories", field)
		} else if l.integer == "" || l.untyped && !allNumbers {
			continue
		}
		if integers[i], _ = new(big.Int).SetString(l.integer, 10); integers[i].Cmp(largest) > 0 {
			largest = integers[i]
		}
	}
	names, width := make([]string, len(labels)), len(largest.String())
	for i, l := range labels {
		switch {
		case integers[i] != nil:
			names[i] = fmt.Sprintf("%0*d", width, integers[i])
		case allBooleans:
			names[i] = strings.ToLower(strings.TrimSpace(l.text))
		default:
			names[i] = element.Escape(l.text)
		}
	}
	return names, nil
}

// fill sorts the positions into their groups, by counting.
func (gs *Groups) fill(names []string, labelOf []uint32) {
	groupOf := make([]int, len(names))
	for l, name := range names {
		groupOf[l], _ = slices.BinarySearch(gs.Names, name)
	}
	gs.starts = make([]int64, len(gs.Names)+1)
	for _, l := range labelOf {
		if l == 0 {
			gs.Lacking++
		} else {
			gs.starts[groupOf[l-1]+1]++
		}
	}
	for g := range gs.Names {
		gs.starts[g+1] += gs.starts[g]
	}
	gs.positions = make([]int64, gs.starts[len(gs.Names)])
	next := slices.Clone(gs.starts)
	for position, l := range labelOf {
		if l != 0 {
			g := groupOf[l-1]
			gs.positions[next[g]] = int64(position)
			next[g]++
		}
	}
}
