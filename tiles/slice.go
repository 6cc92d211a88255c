package tiles

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// An index is what a slice takes along one axis: a range, or picks.
type index struct {
	start, step, n int64
	picks          []int64
	drops          bool // an integer, which removes its axis
}

// Slice returns NumPy's basic indexing of a, as in "10:20,::2,...,-1". A list
// such as "3+1+4" picks along its own axis, whatever the other axes do, and
// ".." is a colon. Frame axes that survive stay frame axes.
func (a *Array) Slice(text string) (*Array, error) {
	indexes, err := parseSlice(text, a.shape)
	if err != nil {
		return nil, fault.Usagef("slice %.80q of shape %v: %w", text, a.shape, err)
	}
	return a.take(indexes)
}

// TileAt returns the chunk at a position in the grid of Chunks, cropped to the array.
func (a *Array) TileAt(at []int64) (*Array, error) {
	if a.chunks == nil || len(at) != len(a.chunks) {
		return nil, fault.Usagef("there is no chunk %v", at)
	}
	indexes := make([]index, len(at))
	for i, length := range a.chunks {
		if at[i] < 0 || at[i] >= ceilDiv(a.shape[i], length) {
			return nil, fault.Usagef("there is no chunk %v in a grid of %v", at, countsOf(a.shape, a.chunks))
		}
		indexes[i] = index{start: at[i] * length, step: 1, n: min(length, a.shape[i]-at[i]*length)}
	}
	return a.take(indexes)
}

func (a *Array) take(indexes []index) (*Array, error) {
	s, view := a.shaped(), *a
	origin, axes := s.origin, make([]axis, 0, len(indexes))
	var kept []Axis
	for i, index := range indexes {
		x := s.axes[i].take(index)
		if !index.drops {
			if axes = append(axes, x); a.axes != nil {
				kept = append(kept, a.axes[i].taken(index))
			}
			continue
		}
		origin = origin.plus(x.segment(0).place)
		if i >= len(a.shape)-a.sig {
			view.sig--
		}
	}
	view.setAxes(kept)
	view.selection = newSelection(s.store, origin, axes)
	view.shape, view.chunks = view.selection.shape, nil
	if view.sig == 0 {
		view.sig, view.declared = defaultSig(view.shape), false
	}
	return view.finish()
}

// shaped returns a selection whose axes are the array's, which after a reshape
// means one over the bytes of the old one.
func (a *Array) shaped() *selection {
	if slices.Equal(a.shape, a.selection.shape) {
		return a.selection
	}
	item := a.selection.store.item
	return selectAll(stridedStore(a.selected(), item, a.shape, stridesOf(a.shape, item), 0))
}

func (x *axis) take(in index) axis {
	out := axis{storeAxis: x.storeAxis, step: 1, n: in.n}
	switch {
	case in.n == 0:
	case in.n == 1:
		out.start = x.index(in.start)
	case in.picks == nil && x.picks == nil:
		out.start, out.step = x.index(in.start), in.step*x.step
	default:
		taken := axis{start: in.start, step: in.step, picks: in.picks}
		for i := range in.n {
			out.picks = append(out.picks, x.index(taken.index(i)))
		}
	}
	return out
}

// parseSlice returns one index for each axis of shape.
func parseSlice(text string, shape []int64) ([]index, error) {
	items := strings.Split(strings.TrimSuffix(strings.TrimSpace(text), ","), ",")
	for i := range items {
		if items[i] = strings.TrimSpace(items[i]); items[i] != "..." {
			items[i] = strings.ReplaceAll(items[i], "..", ":")
		}
	}
	rest := slices.Index(items, "...")
	if rest < 0 {
		rest = len(items)
	} else if items = slices.Delete(items, rest, rest+1); slices.Contains(items, "...") {
		return nil, errors.New("only one ... is allowed")
	}
	if len(items) > len(shape) {
		return nil, fmt.Errorf("%d indexes are too many", len(items))
	}
	items = slices.Insert(items, rest, slices.Repeat([]string{":"}, len(shape)-len(items))...)
	indexes := make([]index, len(shape))
	for i, item := range items {
		parse := parsePicks
		if strings.Contains(item, ":") {
			parse = parseRange
		}
		var err error
		if indexes[i], err = parse(item, shape[i]); err != nil {
			return nil, fmt.Errorf("axis %d: %w", i, err)
		}
	}
	return indexes, nil
}

func parsePicks(item string, length int64) (index, error) {
	var picks []int64
	for part := range strings.SplitSeq(item, "+") {
		i, err := parseInteger(part)
		if err != nil {
			return index{}, err
		}
		if i < -length || i >= length {
			return index{}, fmt.Errorf("index %.40s is out of range", part)
		}
		picks = append(picks, (i+length)%length)
	}
	return index{start: picks[0], n: int64(len(picks)), picks: picks, drops: len(picks) == 1}, nil
}

// parseRange follows Python's slice.indices.
func parseRange(item string, length int64) (index, error) {
	parts := strings.Split(item, ":")
	if len(parts) > 3 {
		return index{}, fmt.Errorf("%.40q is not start:stop:step", item)
	}
	var values [3]int64
	var given [3]bool
	for i, part := range parts {
		if given[i] = strings.TrimSpace(part) != ""; given[i] {
			var err error
			if values[i], err = parseInteger(part); err != nil {
				return index{}, err
			}
		}
	}
	step, low, high := int64(1), int64(0), length
	if given[2] {
		step = values[2]
	}
	ends := [2]int64{low, high}
	if step == 0 {
		return index{}, errors.New("a step cannot be 0")
	} else if step < 0 {
		low, high = -1, length-1
		ends = [2]int64{high, low}
	}
	for i, end := range values[:2] {
		if end < 0 {
			end += length
		}
		if given[i] {
			ends[i] = min(max(end, low), high)
		}
	}
	distance := (ends[1] - ends[0]) * (step / abs(step))
	return index{start: ends[0], step: step, n: ceilDiv(max(distance, 0), abs(step))}, nil
}

// parseInteger brings a huge number down to one that is past any axis.
func parseInteger(text string) (int64, error) {
	i, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("%.40q is not an integer", text)
	}
	return min(max(i, -2*maxSize), 2*maxSize), nil
}
