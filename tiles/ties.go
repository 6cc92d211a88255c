package tiles

import (
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/value"
)

// A tie holds attributes that describe some axes, and the Tie that each of those was given.
type tie struct{ keys, marks []string }

// TieAttrs returns a, whose attributes of these keys say where the items lie along the axes
// from first to before end. A view that moves, drops or reorders one of those axes lacks them.
func (a *Array) TieAttrs(first, end int, keys ...string) *Array {
	var said []byte
	for _, pair := range a.attrs {
		if slices.Contains(keys, pair.Key) {
			said = value.Append(said, pair.Value)
		}
	}
	if said == nil {
		return a
	}
	view, t := *a, tie{keys: keys}
	view.axes = a.Axes()
	for i := max(first, 0); i < min(end, len(a.shape)); i++ {
		view.axes[i].Tie += strconv.Itoa(i) + ":" + string(said) + ";"
		t.marks = append(t.marks, view.axes[i].Tie)
	}
	view.ties = append(slices.Clip(a.ties), t)
	return &view
}

// holds reports whether the tied axes are all there, in their order. A later tie has added to a mark.
func (t tie) holds(axes []Axis) bool {
	left := t.marks
	for _, x := range axes {
		if len(left) > 0 && strings.HasPrefix(x.Tie, left[0]) {
			left = left[1:]
		}
	}
	return len(left) == 0
}
