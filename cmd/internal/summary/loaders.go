package summary

import (
	"maps"
	"path"
	"slices"
	"strings"
)

var (
	// pictureTypes are the extensions that loaders of pictures look for.
	pictureTypes = []string{".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".ppm", ".pgm"}
	// labelNames are how the name of a label ends, the likeliest first.
	labelNames = []string{"cls", "label", "labels", "class", "class_id", "category", "target"}
)

// suggestLayouts offers the paths that training programs read.
func (w *writer) suggestLayouts(info Info, fields []*field, joined []string) {
	if len(fields) == 0 {
		return
	}
	offer := func(name, tool string) { w.loaders.add(path.Join(w.dir, name)+"/", tool) }
	pictures := slices.DeleteFunc(slices.Clone(fields), func(f *field) bool {
		return !slices.Contains(pictureTypes, path.Ext(f.name)) || !isPlain(fieldOf(info, f.name))
	})
	label, shards := "", "shuffle/7/tar"
	pixels := slices.IndexFunc(fields, func(f *field) bool { return f.holdsPixels() && isPlain(fieldOf(info, f.name)) })
	if len(pictures) > 0 || pixels >= 0 {
		label = w.findLabel(info, fields, joined)
	}
	sound := slices.IndexFunc(fields, func(f *field) bool { return f.inside.isAudio() && isPlain(fieldOf(info, f.name)) })
	if sound >= 0 {
		offer(path.Join("each", fieldOf(info, fields[sound].name), speech, "flat"), "one folder of 16 kHz mono WAV")
	}
	switch {
	case label == "":
		offer("flat", "one folder of files")
	case len(pictures) == 0:
		offer(path.Join("each", fieldOf(info, fields[pixels].name), "data.png/by", label), "class folders of PNG files, as for ImageFolder")
	default:
		// Of several pictures, such as an image and its mask, the largest is the sample.
		picture := slices.MaxFunc(pictures, bySize)
		pair := "select/" + path.Ext(picture.name)[1:] + "=" + fieldOf(info, picture.name) + ",cls=" + label
		folders := "by/" + label
		if len(pictures) > 1 {
			folders = pair + "/by/cls"
		}
		offer(folders, "class folders, as for ImageFolder")
		if info.Kind != "archive" { // An archive's fields have webdataset's names already.
			shards = pair + "/" + shards
		}
	}
	offer(shards, "shuffled WebDataset shards")
}

// findLabel returns a field by which samples can be grouped, or "". It tries
// each on one sample, since grouping them all takes a pass.
func (w *writer) findLabel(info Info, fields []*field, joined []string) string {
	names := joined
	for _, f := range fields {
		names = append(names, fieldOf(info, f.name))
	}
	candidates := slices.Sorted(maps.Keys(info.Classes))
	for _, ending := range labelNames {
		for _, name := range names {
			if lower := strings.ToLower(name); lower == ending || strings.HasSuffix(lower, "."+ending) || strings.HasSuffix(lower, "_"+ending) {
				candidates = append(candidates, name)
			}
		}
	}
	for _, name := range candidates {
		if groups, _, _ := FirstEntries(w.tree, path.Join(w.dir, "slice/:1/by", name), 1); len(groups) > 0 && isPlain(name) {
			return name
		}
	}
	return ""
}

// holdsPixels reports whether a field is an npy file that PNG could hold.
func (f *field) holdsPixels() bool {
	shape := f.inside.Shape
	return path.Ext(f.name) == ".npy" && f.inside.Type() == "uint8" && (len(shape) == 2 || len(shape) == 3 && slices.Contains([]int64{1, 3, 4}, shape[2]))
}

// fieldOf returns the field that a sample's file shows.
func fieldOf(info Info, file string) string {
	if info.Kind == "archive" {
		return strings.TrimPrefix(file, "sample.")
	}
	return strings.ReplaceAll(strings.TrimSuffix(file, path.Ext(file)), "/", ".")
}

// isPlain reports whether a field can stand in an argument as it is.
func isPlain(field string) bool { return !strings.ContainsAny(field, ",=/") }
