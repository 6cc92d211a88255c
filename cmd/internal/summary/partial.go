package summary

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/arrayfs/arrayfs/internal/node"
)

const readAll = "--lazy=false reads all"

// describeFirstShard summarises lazy shards by their first. Its paths hold for the whole too.
func describeFirstShard(tree fs.FS, dir string, options Options) ([]Section, error) {
	hints, first := options.Hints, path.Join(dir, options.Hints.FirstShard)
	options.Hints.FirstShard = ""
	sections, err := Describe(tree, first, options)
	if len(sections) == 0 {
		return nil, err
	}
	for _, section := range sections[1:] {
		for _, row := range section.Rows {
			if below, ok := strings.CutPrefix(row[0], first+"/"); ok {
				row[0] = strings.TrimPrefix(dir+"/"+below, "./")
			}
		}
	}
	note := humanize.Comma(int64(hints.Shards)) + ", of which only the first, " + path.Base(first) + ", was read; " + readAll
	sections[0].Rows = slices.Insert(sections[0].Rows, 0, []string{"shards", note})
	return sections, err
}

// countText gives a count of what was read, which may be only a part.
func countText(n int64, hints node.Hints) string {
	text := humanize.Comma(n)
	if hints.Excerpt {
		text = "at least " + text
	}
	if hints.Shards > 0 {
		text += " in the first shard"
	}
	return text
}

// samplesText is countText for a row about a child.
func samplesText(n int64, hints node.Hints) string {
	text := countText(n, node.Hints{Excerpt: hints.Excerpt}) + " " + english.PluralWord(int(n), "sample", "")
	if hints.Shards > 0 {
		text += " in the first of " + humanize.Comma(int64(hints.Shards)) + " shards, which alone was read"
	}
	return text
}
