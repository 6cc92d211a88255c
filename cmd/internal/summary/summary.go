package summary

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/arrayfs/arrayfs/internal/node"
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

// Options hold what the tree's files do not say.
type Options struct {
	// Stored is the dataset's size on disk, or 0 if unknown.
	Stored int64
	Hints  node.Hints
	// HintsAt, unless nil, gives the hints of a directory below.
	HintsAt func(dir string) (node.Hints, error)
	// Joined is set if a table adds fields, which are not files.
	Joined bool
	// ExplainViews gives each view a line of help.
	ExplainViews bool
}

// A writer gathers the sections about one directory.
type writer struct {
	Options
	tree fs.FS
	dir  string
	// facts comes first, details next, and paths to try last.
	facts, details, loaders, paths Section
	// chunked is set once an array has been seen that may be compressed.
	chunked bool
}

// Describe summarises the dataset at dir.
func Describe(tree fs.FS, dir string, options Options) ([]Section, error) {
	if options.Hints.FirstShard != "" {
		return describeFirstShard(tree, dir, options)
	}
	info, err := ReadInfo(tree, dir)
	if err != nil {
		return nil, err
	}
	w := &writer{Options: options, tree: tree, dir: dir, facts: Section{Title: info.Format + " " + info.Kind}}
	w.loaders.Title, w.paths.Title = "paths for a loader", "paths to try"
	var decoded int64
	switch info.Kind {
	case "archive", "records":
		w.samples(info)
	case "array":
		decoded = w.array(info)
	case "value":
		if !w.suggestItems() {
			w.offer("data.json", "the value, as JSON")
		}
	case "group":
		decoded, err = w.children(info)
	default:
		w.facts.Title = "folder"
		_, err = w.children(info)
	}
	if decoded > 0 {
		w.facts.add("size", sizeText(decoded))
	}
	if stored := w.Stored; stored > 0 && decoded > 0 && w.chunked {
		w.facts.add("stored", fmt.Sprintf("%s, ratio %.2f", sizeText(stored), float64(decoded)/float64(stored)))
	} else if stored > 0 && info.Kind != "array" { // a detector's source may be just its header
		w.facts.add("stored", sizeText(stored))
	}
	rest := slices.DeleteFunc([]Section{w.details, attributes(info.Attrs), w.outputs(), w.views(), w.loaders, w.paths}, func(s Section) bool { return s.Rows == nil })
	return append([]Section{w.facts}, rest...), err
}

// offer adds a path below the dataset to the paths to try. A directory ends in a slash.
func (w *writer) offer(name, use string) {
	full := path.Join(w.dir, name)
	if strings.HasSuffix(name, "/") {
		full += "/"
	}
	w.paths.add(full, use)
}

// suggest offers a path if it exists, and reports whether it does.
func (w *writer) suggest(name, use string) bool {
	_, err := fs.Stat(w.tree, path.Join(w.dir, name))
	if err == nil {
		w.offer(name, use)
	}
	return err == nil
}

// below returns a path of the tree as offer takes it.
func (w *writer) below(name string) string {
	if w.dir == "." {
		return name
	}
	return strings.TrimPrefix(name, w.dir+"/")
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
