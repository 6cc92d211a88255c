package tiles

import "strings"

// An AxisSlice is what a slice takes along one axis: Picks, or if that is nil, a range.
type AxisSlice struct {
	Start, Step, Count int64
	Picks              []int64
}

// SliceAxis reads one axis of what Array.Slice takes, such as "3::8" or "3+1+4".
func SliceAxis(text string, length int64) (AxisSlice, error) {
	parse := parsePicks
	if strings.Contains(text, ":") {
		parse = parseRange
	}
	taken, err := parse(text, length)
	return AxisSlice{Start: taken.start, Step: taken.step, Count: taken.n, Picks: taken.picks}, err
}
