package source

import (
	"fmt"
	"slices"
	"strings"
)

// DistinctNames returns the base name of each place, after as many of its
// parent directories as tell it from the others.
func DistinctNames(places []Place) []string {
	namesakes := map[string][]int{}
	names := make([]string, len(places))
	for i, place := range places {
		names[i] = place.Base
		namesakes[place.Base] = append(namesakes[place.Base], i)
	}
	for _, group := range namesakes {
		if len(group) > 1 {
			tellApart(places, group, names)
		}
	}
	return names
}

// tellApart gives all of a group the fewest parent directories that leave as
// few equal names as their whole paths do. A file given again ends in ~2, ~3.
func tellApart(places []Place, group []int, names []string) {
	paths := make([][]string, len(group))
	longest := 0
	for at, i := range group {
		parents := slices.DeleteFunc(strings.Split(places[i].Dir.Name(), "/"), func(part string) bool {
			return part == "" || part == "." || part == ".."
		})
		paths[at] = slices.Concat(parents, []string{places[i].Base})
		longest = max(longest, len(paths[at]))
	}
	assign := func(depth int) (distinct int) {
		seen := map[string]int{}
		for at, path := range paths {
			name := strings.Join(path[max(0, len(path)-depth):], "/")
			if seen[name]++; seen[name] > 1 {
				name = fmt.Sprintf("%s~%d", name, seen[name])
			}
			names[group[at]] = name
		}
		return len(seen)
	}
	most := assign(longest)
	for depth := 1; assign(depth) < most; {
		depth++
	}
}
