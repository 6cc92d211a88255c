// Package shardname reads what the names of shards say: which files beside
// them hold no data, and which of a counted set are missing.
package shardname

import (
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/arrayfs/arrayfs/internal/fault"
)

var (
	// Hadoop, Spark and Dask leave these beside their parts.
	marker  = regexp.MustCompile(`^(_SUCCESS|_(common_)?metadata|_temporary|_(started|committed)_\w+)$`)
	counted = regexp.MustCompile(`(?s)^(.*?)(\d+)([-_]of[-_])(\d+)(.*)$`)
	bare    = regexp.MustCompile(`^[^.]+-\d+-of-\d+$`)
)

const (
	// maxCount is the most shards that a name is believed to count.
	maxCount = 1_000_000
	// maxNamed is how many missing shards a message names.
	maxNamed = 10
)

// IsMarker reports a file in which a writer marks its progress or sums up its shards.
func IsMarker(name string) bool { return marker.MatchString(name) }

// IsBare reports a name such as train-00003-of-01024, which TensorFlow's scripts give to TFRecord files.
func IsBare(name string) bool { return bare.MatchString(name) }

// A shard is a file named DIR/PREFIX00003-of-01024SUFFIX.
type shard struct {
	dir, prefix, digits, of, total, suffix string
	number, count                          int
}

func parse(name string) (shard, bool) {
	dir, base := path.Split(name)
	parts := counted.FindStringSubmatch(base)
	if parts == nil {
		return shard{}, false
	}
	s := shard{dir: dir, prefix: parts[1], digits: parts[2], of: parts[3], total: parts[4], suffix: parts[5]}
	s.number, _ = strconv.Atoi(s.digits) // what is too long becomes the largest int
	s.count, _ = strconv.Atoi(s.total)
	return s, s.number <= s.count && s.count <= maxCount
}

// sibling returns the base name of another shard of the set.
func (s shard) sibling(number int) string {
	return fmt.Sprintf("%s%0*d%s%s%s", s.prefix, len(s.digits), number, s.of, s.total, s.suffix)
}

// Gaps returns damage for each set of shards named -of-N that paths hold only a
// part of. A shard is missing only if its base name is one that was asked for.
func Gaps(paths []string, asked func(name string) bool) (gaps []error) {
	var shards []shard
	for _, name := range paths {
		if s, ok := parse(name); ok {
			shards = append(shards, s)
		}
	}
	// The suffix is no part of a set's name, since it may be a hash of the shard.
	for _, namesakes := range groupBy(shards, func(s shard) string { return s.prefix + "/" + s.total }) {
		sets := [][]shard{namesakes}
		// One set may be spread over several directories, but then no number comes twice.
		if len(numbersOf(namesakes)) < len(namesakes) {
			sets = groupBy(namesakes, func(s shard) string { return s.dir })
		}
		for _, set := range sets {
			if err := gapIn(set, asked); err != nil {
				gaps = append(gaps, err)
			}
		}
	}
	return gaps
}

// groupBy keeps the order in which keys first appear.
func groupBy(shards []shard, key func(shard) string) (groups [][]shard) {
	places := map[string]int{}
	for _, s := range shards {
		at, known := places[key(s)]
		if !known {
			at, places[key(s)] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], s)
	}
	return groups
}

func numbersOf(shards []shard) map[int]bool {
	numbers := map[int]bool{}
	for _, s := range shards {
		numbers[s.number] = true
	}
	return numbers
}

func gapIn(set []shard, asked func(string) bool) error {
	model, present, first := set[0], numbersOf(set), 0
	if present[model.count] && !present[0] { // some writers count from 1
		first = 1
	}
	var missing []string
	var example string
	for n := first; n < first+model.count && len(missing) <= maxNamed; n++ {
		if !present[n] && asked(model.sibling(n)) {
			if missing = append(missing, strconv.Itoa(n)); example == "" {
				example = model.dir + model.sibling(n)
			}
		}
	}
	if missing == nil {
		return nil
	}
	numbers := english.OxfordWordSeries(missing, "and")
	if len(missing) > maxNamed {
		numbers = strings.Join(missing[:maxNamed], ", ") + " and more"
	}
	return fault.Damagedf("%s is missing: the set of %d lacks %s %s; fetch what is missing, or pick the shards by name or with a range such as {00000..00009}",
		example, model.count, english.PluralWord(len(missing), "shard", ""), numbers)
}
