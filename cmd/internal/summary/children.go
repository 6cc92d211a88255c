package summary

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/node"
)

// An outline is a walk through a group or a folder.
type outline struct {
	*writer
	bytes int64
	// partial is set once bytes is not the whole.
	partial bool
	// best is the child to try: the largest array, or else the first dataset.
	best      string
	bestInfo  Info
	bestBytes int64
	// lengths counts the arrays by the length of their first axis.
	lengths map[int64]int
}

// children draws the tree below the directory. It returns the bytes of its arrays, or 0 if it did not see all.
func (w *writer) children(info Info) (int64, error) {
	w.details.Title = "children"
	o := &outline{writer: w, bestBytes: -1, lengths: map[int64]int{}}
	err := o.walk(w.dir, 0)
	o.suggestForGroup(info)
	if o.partial {
		return 0, err
	}
	return o.bytes, err
}

func (o *outline) walk(dir string, depth int) error {
	info, err := ReadInfo(o.tree, dir)
	entries, more, listErr := FirstEntries(o.tree, dir, maxRows)
	indent := strings.Repeat("  ", depth)
	for i, entry := range entries {
		if info.Kind != "" && entry.Name() == "info.json" {
			continue
		}
		// The top level is always shown, however long the first child's tree is.
		if depth > 0 && len(o.details.Rows) >= maxRows && i > 0 {
			more = true
			break
		}
		o.child(path.Join(dir, entry.Name()), indent+entry.Name(), entry, depth, info.Kind == "")
	}
	if more {
		o.partial = true
		o.details.add(indent + ellipsis)
	}
	return cmp.Or(err, listErr)
}

// child adds a row. What a plain folder holds is not opened, since each may need indexing.
func (o *outline) child(name, label string, entry fs.DirEntry, depth int, inFolder bool) {
	switch {
	case entry.Type() == fs.ModeSymlink:
		target, _ := fs.ReadLink(o.tree, name)
		o.details.add(label, "-> "+target)
	case inFolder && entry.IsDir():
		o.details.add(label + "/")
		if strings.HasSuffix(name, ".d") {
			o.consider(name, Info{}, 0)
		}
	case inFolder:
		if file, err := entry.Info(); err == nil {
			o.details.add(label, sizeText(file.Size()))
		} else {
			o.unreadable(label, err)
		}
	default:
		o.dataset(name, label, depth)
	}
}

func (o *outline) dataset(name, label string, depth int) {
	var hints node.Hints
	if o.HintsAt != nil {
		hints, _ = o.HintsAt(name) // An error shows below.
	}
	info, err := ReadInfo(o.tree, path.Join(name, hints.FirstShard))
	switch {
	case err != nil:
		o.unreadable(label, err)
	case info.Kind == "array":
		size, chunks := arrayBytes(o.tree, name), ""
		if info.Chunks != nil {
			o.chunked, chunks = true, "chunks "+shapeText(info.Chunks)
		}
		o.details.add(label, info.Type()+" "+shapeText(info.Shape), sizeText(size), chunks)
		o.bytes += size
		if len(info.Shape) > 0 {
			o.lengths[info.Shape[0]]++
		}
		o.consider(name, info, size)
	case info.Kind == "value":
		o.details.add(label, "value")
		o.consider(name, info, 0)
	case info.Kind == "archive" || info.Kind == "records":
		o.partial = true
		o.details.add(label, info.Format+" "+info.Kind, samplesText(info.Samples, hints))
		if info.Samples > 0 {
			o.consider(name, info, 0)
		}
	default:
		o.details.add(label + "/")
		if err := o.walk(name, depth+1); err != nil {
			o.unreadable(label, err)
		}
	}
}

func (o *outline) unreadable(label string, err error) {
	o.partial = true
	o.details.add(label, unreadable(err))
}

func (o *outline) consider(name string, info Info, size int64) {
	if size > o.bestBytes {
		o.best, o.bestInfo, o.bestBytes = o.below(name), info, size
	}
}

// suggestForGroup offers the best child, and the usual forms of the whole.
func (o *outline) suggestForGroup(group Info) {
	switch o.bestInfo.Kind {
	case "array":
		o.offer(o.best+"/data.npy", "the largest array above, for NumPy")
		if o.bestInfo.isPacked() {
			o.suggest(o.best+"/scaled/data.npy", "its physical values")
		}
		if len(o.bestInfo.Shape) > 2 {
			o.suggestFrames(o.best, o.bestInfo)
		}
	case "value":
		o.offer(o.best+"/data.json", "a value, as JSON")
	case "archive", "records":
		o.offer(SampleDir(o.best, 0)+"/", "the first sample")
		o.offer(o.best+"/shuffle/7/tar/", "shuffled WebDataset shards")
	default:
		if o.best != "" {
			o.offer(o.best+"/", "what is inside that file")
			o.facts.add("to join", "add .d to the folder's name, or quote a glob of its files")
		}
	}
	switch {
	case o.bestInfo.Kind != "array":
	case group.Format == "torch":
		o.suggestOutput("data.safetensors", "all tensors, without the pickle")
	case group.Format == "netcdf":
		o.offer("data.zarr/", "the whole file as Zarr, for xarray")
	case !o.partial && group.Format != "safetensors" && o.bestHasRows():
		o.offer("rows/samples/", "a sample for each row; info --path "+path.Join(o.dir, "rows")+" shows more")
	}
}

// bestHasRows reports whether the largest array goes row by row with others, as images do with labels.
func (o *outline) bestHasRows() bool {
	if len(o.bestInfo.Shape) == 0 || o.bestInfo.Shape[0] < 2 {
		return false
	}
	alike := o.lengths[o.bestInfo.Shape[0]]
	return alike > 1 && alike == slices.Max(slices.Collect(maps.Values(o.lengths)))
}
