package preview

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/cmd/internal/summary"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
)

// These bound the search in a dataset that has many parts and few pictures.
const (
	maxOpened  = 2000
	maxEntries = 1000
)

type finder struct {
	tree fs.FS
	// left is how many more directories may be opened.
	left int
	// failure is the first one, which matters only if nothing is found.
	failure error
}

// find returns up to n pictures of the dataset at dir.
func (f *finder) find(dir, label string, n int) (found []picture) {
	if f.left--; f.left < 0 {
		return nil
	}
	info, err := summary.ReadInfo(f.tree, dir)
	if err != nil {
		f.note(err)
		return nil
	}
	if (info.Kind == "array" || info.Kind == "value") && summary.FirstPicture(f.tree, dir) != "" {
		return f.find(path.Join(dir, "items.d"), label, n)
	}
	switch info.Kind {
	case "array":
		return framesOf(dir, label, info, n)
	case "archive", "records":
		for _, i := range spread(info.Samples, n) {
			for _, p := range f.inEntries(summary.SampleDir(dir, i), "", 1) {
				p.label = strings.TrimSpace(fmt.Sprint(label, " ", i))
				found = append(found, p)
			}
		}
		return found
	}
	return f.inEntries(dir, label, n)
}

func (f *finder) note(err error) {
	if !errors.Is(err, fs.ErrNotExist) { // a file that is no dataset has no NAME.d
		f.failure = cmp.Or(f.failure, err)
	}
}

// inEntries shares n pictures among the children that have any. For one, it takes the largest.
func (f *finder) inEntries(dir, label string, n int) []picture {
	entries, _, err := summary.FirstEntries(f.tree, dir, maxEntries)
	if err != nil {
		f.note(err)
	}
	var children [][]picture
	seen := map[string]bool{}
	for _, entry := range entries {
		name := entry.Name()
		if !entry.IsDir() {
			name += ".d"
		}
		if entry.Type() == fs.ModeSymlink || entry.Name() == "info.json" || seen[name] {
			continue
		}
		seen[name] = true
		if found := f.find(path.Join(dir, name), path.Join(label, entry.Name()), n); found != nil {
			if children = append(children, found); len(children) == max(n, 4) {
				break
			}
		}
	}
	if n == 1 && children != nil {
		return slices.MaxFunc(children, func(a, b []picture) int { return cmp.Compare(a[0].values(), b[0].values()) })
	}
	var found []picture
	for _, child := range children[:min(n, len(children))] {
		for _, i := range spread(int64(len(child)), max(n/len(children), 1)) {
			found = append(found, child[i])
		}
	}
	return found
}

var drawable = regexp.MustCompile(`^(bool|(u?int|float|complex)\d+)$`)

// framesOf takes the last two axes as a picture, or the last three if the last is short enough for channels.
func framesOf(dir, label string, info summary.Info, n int) (found []picture) {
	shape := info.Shape
	if len(shape) < 2 || slices.Contains(shape, 0) || !drawable.MatchString(info.Type()) {
		return nil
	}
	p := picture{dir: dir, channels: 1, asStored: info.Type() == "uint8"}
	if last := len(shape) - 1; last >= 2 && shape[last] <= 4 {
		p.channels, shape = shape[last], shape[:last]
	}
	leading := shape[:len(shape)-2]
	p.height, p.width = shape[len(shape)-2], shape[len(shape)-1]
	for _, i := range spread(shapes.Product(leading), n) {
		p.position = make([]string, len(leading))
		for axis, at := range shapes.Position(i, leading) {
			p.position[axis] = strconv.FormatInt(at, 10)
		}
		p.label = strings.TrimSpace(label + " " + strings.Join(p.position, ","))
		found = append(found, p)
	}
	return found
}

// spread returns up to n numbers below count, evenly spaced from 0.
func spread(count int64, n int) []int64 {
	taken := max(min(count, int64(n)), 0)
	numbers := make([]int64, taken)
	for i := range taken {
		numbers[i] = count/taken*i + count%taken*i/taken
	}
	return numbers
}
