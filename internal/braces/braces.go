// Package braces expands ranges and lists in braces, as a shell does:
// train-{000..146}.tar, {train,val}.tar.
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
	group      = regexp.MustCompile(`\{(?:(\d+)\.\.(\d+)|([^{}]*,[^{}]*))\}`)
	errTooMany = fmt.Errorf("the braces stand for more than %d names, which is the limit", maxNames)
)

// Expand returns the names in order. Other braces stand for themselves.
func Expand(pattern string) ([]string, error) {
	at := group.FindStringSubmatchIndex(pattern)
	if at == nil {
		return []string{pattern}, nil
	}
	var choices []string
	if at[2] < 0 {
		choices = strings.Split(pattern[at[6]:at[7]], ",")
	} else if choices = count(pattern[at[2]:at[3]], pattern[at[4]:at[5]]); choices == nil {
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
func count(first, last string) []string {
	from, errFrom := strconv.Atoi(first)
	to, errTo := strconv.Atoi(last)
	if errFrom != nil || errTo != nil || max(from-to, to-from) >= maxNames {
		return nil
	}
	width := 0
	if len(first) > 1 && first[0] == '0' || len(last) > 1 && last[0] == '0' {
		width = max(len(first), len(last))
	}
	var numbers []string
	for i := from; ; i += cmp.Compare(to, from) {
		if numbers = append(numbers, fmt.Sprintf("%0*d", width, i)); i == to {
			return numbers
		}
	}
}
