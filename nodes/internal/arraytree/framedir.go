package arraytree

import (
	"context"
	"io/fs"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
)

// A frameDir is frames/EXT/, or the same files under other names in named/FIRST/ below it.
type frameDir struct {
	origin source.Origin
	count  int64
	frame  outputs.Frames
	// Frame i is prefix, first+i in at least that many digits, and suffix, which ends in the extension.
	prefix, suffix string
	first          int64
	digits         int
	renamed        bool
}

func (a Array) newFrameDir(extension string, frame outputs.Frames) *frameDir {
	return &frameDir{origin: a.Origin, count: a.Data.Frames(), frame: frame, suffix: "." + extension, digits: len(node.Number(0))}
}

func (d *frameDir) Attr(context.Context) (node.Attr, error) { return node.DirAttr(d.origin), nil }

func (d *frameDir) name(i int64) string {
	number := strconv.FormatInt(d.first+i, 10)
	return d.prefix + strings.Repeat("0", max(d.digits-len(number), 0)) + number + d.suffix
}

func (d *frameDir) Lookup(_ context.Context, name string) (node.Node, error) {
	if name == "named" && !d.renamed {
		return namedDir{d}, nil
	}
	n, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimPrefix(name, d.prefix), d.suffix), 10, 64)
	if i := n - d.first; err == nil && n >= d.first && i < d.count && d.name(i) == name {
		return d.frame(i), nil
	}
	return nil, fs.ErrNotExist
}

func (d *frameDir) List(_ context.Context, from int64, yield func(node.Entry) bool) error {
	for i := from; i < d.count; i++ {
		entry := node.Entry{Name: d.name(i), Node: d.frame(i), Next: i + 1}
		if _, costly := entry.Node.(outputs.Encoded); costly {
			entry.Node = nil
		}
		if !yield(entry) {
			break
		}
	}
	return nil
}

// A namedDir lists nothing, and opens the name of a first frame.
type namedDir struct{ frames *frameDir }

// AwaitsArgument says that the path so far is unfinished.
func (namedDir) AwaitsArgument() {}

func (d namedDir) Attr(ctx context.Context) (node.Attr, error) { return d.frames.Attr(ctx) }

func (d namedDir) List(context.Context, int64, func(node.Entry) bool) error { return nil }

var lastDigits = regexp.MustCompile(`(?s)^(.*?)(\d+)(\D*)$`)

// maxName is the longest name of a file that the kernel takes.
const maxName = 255

func (d namedDir) Lookup(_ context.Context, first string) (node.Node, error) {
	parts := lastDigits.FindStringSubmatch(first)
	if parts == nil {
		return nil, fault.Missingf("named/%s: the name has no digits to count up; an example is named/img0001/", first)
	}
	renamed := *d.frames
	renamed.prefix, renamed.digits, renamed.suffix, renamed.renamed = parts[1], len(parts[2]), parts[3]+renamed.suffix, true
	var err error
	if renamed.first, err = strconv.ParseInt(parts[2], 10, 64); err != nil || renamed.first > math.MaxInt64-renamed.count {
		return nil, fault.Missingf("named/%s: the number is past the limit of 2^63", first)
	}
	if last := renamed.name(max(renamed.count-1, 0)); len(last) > maxName {
		return nil, fault.Missingf("named/%s: the names would be longer than %d bytes", first, maxName)
	}
	return &renamed, nil
}
