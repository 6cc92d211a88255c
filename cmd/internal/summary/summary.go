package summary

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/dustin/go-humanize"
)

// A Section is a table under a title. Its text comes from the dataset, unescaped.
type Section struct {
	Title string
	Rows  [][]string
}

func (s *Section) add(cells ...string) { s.Rows = append(s.Rows, cells) }

// maxRows bounds a table, so that a summary is quick and fits a screen or two.
const maxRows = 40

const ellipsis = "..."

// A writer gathers the sections about one directory.
type writer struct {
	tree fs.FS
	dir  string
	// facts comes first, details next, and paths to try last.
	facts, details, loaders, paths Section
	// chunked is set once an array has been seen that may be compressed.
	chunked bool
}

// Describe summarises the dataset at dir. stored is its size on disk, or 0 if unknown.
func Describe(tree fs.FS, dir string, stored int64) ([]Section, error) {
	info, err := ReadInfo(tree, dir)
	if err != nil {
		return nil, err
	}
	w := &writer{tree: tree, dir: dir, facts: Section{Title: info.Format + " " + info.Kind}, loaders: Section{Title: "paths for a loader"}, paths: Section{Title: pathsTitle}}
	var decoded int64
	switch info.Kind {
	case "archive", "records":
		err = w.samples(info)
	case "array":
		decoded = w.array(info)
	case "value":
		if !w.suggestItems() {
			w.suggest("data.json")
		}
	case "group":
		decoded, err = w.children()
	default:
		w.facts.Title = "folder"
		_, err = w.children()
	}
	if decoded > 0 {
		w.facts.add("size", sizeText(decoded))
	}
	if stored > 0 && decoded > 0 && w.chunked {
		w.facts.add("stored", fmt.Sprintf("%s, ratio %.2f", sizeText(stored), float64(decoded)/float64(stored)))
	} else if stored > 0 && info.Kind != "array" { // a detector's source may be just its header
		w.facts.add("stored", sizeText(stored))
	}
	rest := slices.DeleteFunc([]Section{w.details, attributes(info.Attrs), w.loaders, w.paths}, func(s Section) bool { return s.Rows == nil })
	return append([]Section{w.facts}, rest...), err
}

// suggest adds the first of names that exists to the paths to try.
func (w *writer) suggest(names ...string) {
	for _, name := range names {
		if _, err := fs.Stat(w.tree, path.Join(w.dir, name)); err == nil {
			w.paths.add(path.Join(w.dir, name))
			return
		}
	}
}

// array returns the array's bytes.
func (w *writer) array(info Info) int64 {
	w.facts.add("shape", shapeText(info.Shape))
	if info.StoredDtype != nil {
		w.facts.add("dtype", info.Type()+", stored as "+typeName(info.StoredDtype))
	} else {
		w.facts.add("dtype", info.Type())
	}
	if info.Chunks != nil {
		w.chunked = true
		w.facts.add("chunks", shapeText(info.Chunks))
	}
	if axes := axesText(info.Axes); axes != "" {
		w.facts.add("axes", axes)
	}
	w.facts.add("frames", humanize.Comma(info.Frames)+" of "+shapeText(info.FrameShape))
	if info.AccessReason != "" {
		info.Access += " (" + info.AccessReason + ")"
	}
	w.facts.add("access", info.Access)

	w.suggest("data.npy")
	if w.suggestItems() {
		return arrayBytes(w.tree, w.dir)
	}
	w.suggest("data.png", "data.tif")
	w.suggest("frames/png/00000000.png", "frames/tif/00000000.tif", "frames/npy/00000000.npy")
	if len(info.Shape) > 0 && info.Shape[0] > 2 {
		w.suggest("slice/0:2/as/float32/data.npy", "slice/0:2/data.npy")
	}
	return arrayBytes(w.tree, w.dir)
}

func arrayBytes(tree fs.FS, dir string) int64 {
	raw, err := fs.Stat(tree, path.Join(dir, "data.raw"))
	if err != nil {
		return 0
	}
	return raw.Size()
}

// attributes keeps the order in which the dataset has them.
func attributes(attrs json.RawMessage) Section {
	section := Section{Title: "attributes"}
	decoder := json.NewDecoder(bytes.NewReader(attrs))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return section
	}
	for decoder.More() {
		var value json.RawMessage
		name, _ := decoder.Token()
		if len(section.Rows) == maxRows/2 || decoder.Decode(&value) != nil {
			section.add(ellipsis, "info.json has all")
			break
		}
		var compact bytes.Buffer
		_ = json.Compact(&compact, value) // it has just been parsed
		section.add(oneLine(fmt.Append(nil, name)), oneLine(compact.Bytes()))
	}
	return section
}

// unreadable gives the cause alone, since its row names the path.
func unreadable(err error) string {
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	return "unreadable: " + err.Error()
}

func sizeText(n int64) string { return humanize.IBytes(uint64(n)) }
