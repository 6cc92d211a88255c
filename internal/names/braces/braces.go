// Package braces expands ranges and lists in braces, as a shell does:
// train-{000..146}.tar, train-{000..146..2}.tar, {train,val}.tar.
//
// mvdan.cc/sh is not used: it stops at 16,384 names, and datasets have more
// shards than that. Its function without a limit is deprecated.
package braces

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// maxNames bounds what one pattern expands to.
const maxNames = 1_000_000

var (
	group = regexp.MustCompile(`\{(?:(\d+)\.\.(\d+)(?:\.\.(\d{1,9}))?|([^{}]*,[^{}]*))\}`)
	// separator also matches an IPv6 host, whose colons separate nothing.
	separator = regexp.MustCompile(`://\[[^\]]*\]|::`)
	// inSlice matches a path that ends inside the argument of a view, as in a.npy.d/slice/::2.
	inSlice    = regexp.MustCompile(`\.d/(.*/)?slice/[^/]*$`)
	errTooMany = fmt.Errorf("the braces stand for more than %d names, which is the limit", maxNames)
)

// ExpandLists is Expand for patterns that are joined by "::", as WebDataset joins lists of shards.
func ExpandLists(patterns string) (names []string, err error) {
	start := 0
	for _, at := range append(separator.FindAllStringIndex(patterns, -1), []int{len(patterns), len(patterns)}) {
		if strings.HasPrefix(patterns[at[0]:], "://[") || inSlice.MatchString(patterns[start:at[0]]) && at[0] < len(patterns) {
			continue
		}
		more, err := Expand(patterns[start:at[0]])
		if err != nil || len(names)+len(more) > maxNames {
			return nil, errTooMany
		}
		names, start = append(names, more...), at[1]
	}
	return names, nil
}

// Expand returns the names in order. Other braces stand for themselves.
func Expand(pattern string) ([]string, error) {
	at := group.FindStringIndex(pattern)
	if at == nil {
		return []string{pattern}, nil
	}
	parts := group.FindStringSubmatch(pattern)
	choices := strings.Split(parts[4], ",")
	if parts[4] == "" {
		choices = count(parts[1], parts[2], parts[3])
	}
	if choices == nil {
		return nil, errTooMany
	}
	endings, err := Expand(pattern[at[1]:])
	if err != nil || len(choices)*len(endings) > maxNames {
		return nil, errTooMany
	}
	names := make([]string, 0, len(choices)*len(endings))
	for _, choice := range choices {
		for _, ending := range endings {
			names = append(names, pattern[:at[0]]+choice+ending)
		}
	}
	return names, nil
}

// count goes up or down, and pads where either end has a leading zero. It
// returns nil for a range past the limit.
func count(first, last, every string) []string {
	from, errFrom := strconv.Atoi(first)
	to, errTo := strconv.Atoi(last)
	step, _ := strconv.Atoi(every) // it may be absent
	step = max(step, 1)
	steps := max(from-to, to-from) / step
	if errFrom != nil || errTo != nil || steps >= maxNames {
		return nil
	}
	width := 0
	if len(first) > 1 && first[0] == '0' || len(last) > 1 && last[0] == '0' {
		width = max(len(first), len(last))
	}
	numbers := make([]string, steps+1)
	for i := range numbers {
		numbers[i] = fmt.Sprintf("%0*d", width, from+i*step*cmp.Compare(to, from))
	}
	return numbers
}
