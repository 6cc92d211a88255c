package summary

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

// samplesRead is few, since in a remote or compressed source each costs a read.
const samplesRead = 10

// A field is one name in the samples that were read.
type field struct {
	name, first       string
	count             int
	smallest, largest int64
	// inside is what NAME.d says, with the axes that differ marked.
	inside     Info
	rankVaries bool
	// types has each type of array, or else kind of content, that was seen.
	types []string
}

func (w *writer) samples(info Info) {
	w.facts.add("samples", countText(info.Samples, w.Hints))
	if info.Kind == "archive" {
		w.facts.add("files", countText(info.Files, w.Hints))
	}
	if w.Hints.Excerpt {
		w.facts.add("read", "only the start of the tar; "+readAll)
	}
	read := min(info.Samples, samplesRead)
	w.details.Title = fmt.Sprintf("fields of the first %d samples", read)
	if read == info.Samples {
		w.details.Title = "fields"
	}
	var fields []*field
	for i := range read {
		if err := w.gatherFields(&fields, SampleDir(w.dir, i), ""); err != nil {
			w.details.add(fmt.Sprint("sample ", i), unreadable(err))
		}
	}
	for _, f := range fields {
		size := sizeText(f.smallest)
		if largest := sizeText(f.largest); largest != size {
			size += " to " + largest
		}
		presence := ""
		if int64(f.count) < read {
			presence = fmt.Sprintf("in %d of %d", f.count, read)
		}
		w.details.add(f.name, w.content(f), size, presence)
	}
	if len(fields) == maxRows {
		w.details.add(ellipsis)
	}
	w.suggestLayouts(info, fields, w.addJoined(info, fields))
	if info.Files > 0 {
		w.offer("files/", "what extraction gives")
	}
	w.suggestFields(info, fields)
}

// addJoined adds a row for each field of the first sample that is no file, and returns their names.
func (w *writer) addJoined(info Info, stored []*field) (names []string) {
	if !w.Joined {
		return nil
	}
	line, _ := fs.ReadFile(w.tree, path.Join(w.dir, "slice/:1/table.jsonl")) // The summary does without.
	for _, row := range attributes(line).Rows {
		isStored := func(f *field) bool { return strings.HasPrefix(fieldOf(info, f.name)+".", row[0]+".") }
		if !strings.HasPrefix(row[0], "__") && row[0] != ellipsis && !slices.ContainsFunc(stored, isStored) {
			w.details.add(row[0], "joined: "+row[1])
			names = append(names, row[0])
		}
	}
	return names
}

// gatherFields adds the files below a sample's directory. The first of a numbered list stands for it.
func (w *writer) gatherFields(fields *[]*field, sample, below string) error {
	entries, _, err := FirstEntries(w.tree, path.Join(sample, below), maxRows)
	if len(entries) > 0 && strings.HasPrefix(entries[0].Name(), "00000000") {
		entries = entries[:1]
	}
	// A field that cannot be read does not hide those after it.
	for _, entry := range entries {
		name := path.Join(below, entry.Name())
		at := slices.IndexFunc(*fields, func(f *field) bool { return f.name == name })
		switch {
		case at < 0 && len(*fields) == maxRows:
			continue
		case entry.IsDir():
			err = cmp.Or(err, w.gatherFields(fields, sample, name))
			continue
		}
		file, statErr := entry.Info()
		if statErr != nil {
			err = cmp.Or(err, statErr)
			continue
		}
		inside, _ := ReadInfo(w.tree, path.Join(sample, name)+".d") // most fields are no dataset
		if at < 0 {
			at, *fields = len(*fields), append(*fields, &field{name: name, first: path.Join(sample, name), smallest: file.Size(), inside: inside})
		}
		(*fields)[at].merge(file.Size(), inside)
	}
	return err
}

func bySize(a, b *field) int { return cmp.Compare(a.largest, b.largest) }

func (f *field) merge(size int64, inside Info) {
	f.count++
	f.smallest, f.largest = min(f.smallest, size), max(f.largest, size)
	if name := typeOf(inside); !slices.Contains(f.types, name) {
		f.types = append(f.types, name)
	}
	if len(inside.Shape) != len(f.inside.Shape) {
		f.rankVaries = true
		return
	}
	for axis, side := range inside.Shape {
		if side != f.inside.Shape[axis] {
			f.inside.Shape[axis] = varies
		}
	}
}

func typeOf(inside Info) string {
	switch inside.Kind {
	case "array":
		return inside.Type()
	case "":
		return "bytes"
	}
	return inside.Format + " " + inside.Kind
}

// content says what a field holds: an array's type and shape, or the start of a text.
func (w *writer) content(f *field) string {
	switch types := strings.Join(f.types, " or "); {
	case f.inside.Kind == "array" && f.rankVaries:
		return types + ", shape varies"
	case f.inside.Kind == "array":
		return types + " " + shapeText(f.inside.Shape)
	case len(f.types) > 1 || f.inside.Kind != "" && path.Ext(f.name) != ".json":
		return types
	}
	file, err := w.tree.Open(f.first)
	if err != nil {
		return "unreadable"
	}
	defer file.Close()
	const shown = 30
	head, err := io.ReadAll(io.LimitReader(file, shown*utf8.UTFMax))
	text := []rune(strings.Join(strings.Fields(string(head)), " "))
	start := string(text[:min(len(text), shown)])
	switch {
	case err != nil:
		return "unreadable"
	case strings.ContainsFunc(start, func(r rune) bool { return r < ' ' || r == utf8.RuneError }):
		return "bytes"
	case len(text) > shown:
		start += ellipsis
	}
	return "text: " + start
}

// suggestFields offers the largest field, as stored and decoded, and the small ones as a table.
// Tables are offered untried, since their size takes every sample.
func (w *writer) suggestFields(info Info, fields []*field) {
	fields = slices.DeleteFunc(slices.Clone(fields), func(f *field) bool { return info.Kind == "archive" && f.name == "key.txt" })
	if len(fields) == 0 {
		return
	}
	largest := slices.MaxFunc(fields, bySize)
	first := w.below(largest.first)
	w.offer(first, "one field of one sample")
	if largest.inside.Kind == "array" && largest.inside.Format != "npy" {
		w.offer(first+".d/data.npy", "that field, decoded")
	}
	if video := slices.IndexFunc(fields, func(f *field) bool { return f.inside.isVideo() }); video >= 0 {
		w.suggestFrames(w.below(fields[video].first)+".d", fields[video].inside)
	}
	for _, f := range fields {
		if column, ok := columnOf(info, f.name); ok {
			w.offer(path.Join("columns", column+".jsonl"), "one field of every sample")
			break
		}
	}
	if info.Kind == "records" {
		w.offer("table.jsonl", "all numbers and text, for a data frame")
	}
}

// columnOf returns the column of a field that holds labels, captions or numbers.
func columnOf(info Info, name string) (string, bool) {
	if info.Kind == "archive" {
		return strings.TrimPrefix(name, "sample."), slices.Contains([]string{"sample.cls", "sample.txt", "sample.json"}, name)
	}
	column, isNumbers := strings.CutSuffix(name, ".npy")
	return column, isNumbers && !strings.Contains(name, "/")
}
