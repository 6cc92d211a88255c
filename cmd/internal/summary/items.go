package summary

import (
	"io/fs"
	"path"
	"strings"
)

// FirstPicture returns the path of the first item of the dataset at dir, if its
// rows hold picture files, and else "".
func FirstPicture(tree fs.FS, dir string) string {
	for extension := range strings.FieldsSeq("jpg png webp gif tif bmp exr") {
		name := path.Join(dir, "items", "00000000."+extension)
		if _, err := fs.Stat(tree, name); err == nil {
			return name
		}
	}
	return ""
}

// suggestItems reports whether the rows hold pictures. Their compressed bytes make no picture themselves.
func (w *writer) suggestItems() bool {
	first := FirstPicture(w.tree, w.dir)
	if first != "" {
		w.offer(w.below(first), "the picture in the first row")
		w.offer("items.d/data.npy", "all of them, decoded")
	}
	return first != ""
}
