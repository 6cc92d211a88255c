// Package hyperstack says which axes of an array are t, c, z, y and x, for the
// outputs that know no others.
package hyperstack

import (
	"bytes"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/tiles"
)

// A Stack is an array with a letter for each axis. It always has y and x.
type Stack struct {
	*tiles.Array
	Letters string
}

// Of keeps the axes that are named by a letter. The others count back as x, y,
// z, t, or in an array of five axes as x, y, z, c, t.
func Of(format string, a *tiles.Array) (Stack, error) {
	shape := a.Shape()
	if len(shape) < 2 || len(shape) > 5 || slices.Contains(shape, 0) {
		return Stack{}, outputs.Refuse("%s holds 2 to 5 axes, none empty, and not shape %v; put slice/ or reshape/ before the name", format, shape)
	}
	free, letters := "xyzt", make([]byte, len(shape))
	if len(shape) == 5 {
		free = "xyzct"
	}
	for i, axis := range a.Axes() {
		if name := axis.Name; len(name) == 1 && strings.ContainsAny(name, "tczyx") && !slices.Contains(letters, name[0]) {
			letters[i], free = name[0], strings.Replace(free, name, "", 1)
		}
	}
	for i, letter := range slices.Backward(letters) {
		if letter == 0 {
			letters[i], free = free[0], free[1:]
		}
	}
	if !bytes.ContainsRune(letters, 'y') || !bytes.ContainsRune(letters, 'x') {
		return Stack{}, outputs.Refuse("%s needs axes y and x, and these are %s; rename them with axes/ before the name", format, letters)
	}
	return Stack{a, string(letters)}, nil
}

// InOrder returns s with its axes as they come in order, which has all their letters.
func (s Stack) InOrder(rt *resources.Runtime, order string) (Stack, error) {
	var from []int
	var letters strings.Builder
	for _, letter := range order {
		if i := strings.IndexRune(s.Letters, letter); i >= 0 {
			from = append(from, i)
			letters.WriteRune(letter)
		}
	}
	if slices.IsSorted(from) {
		return s, nil
	}
	moved, err := s.Transpose(rt, from)
	return Stack{moved, letters.String()}, err
}

// Length is 1 for a letter that s lacks.
func (s Stack) Length(letter rune) int64 {
	if i := strings.IndexRune(s.Letters, letter); i >= 0 {
		return s.Shape()[i]
	}
	return 1
}

// Axis is the zero Axis for a letter that s lacks.
func (s Stack) Axis(letter rune) tiles.Axis {
	if i := strings.IndexRune(s.Letters, letter); i >= 0 {
		return s.Axes()[i]
	}
	return tiles.Axis{}
}
