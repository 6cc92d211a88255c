package summary

import (
	"io/fs"
	"path"
	"slices"

	"github.com/dustin/go-humanize"
)

// speech is the form of audio that speech recognisers take.
const speech = "mono/rate/16000/pcm16/data.wav"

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
	w.suggestForArray(info)
	return arrayBytes(w.tree, w.dir)
}

func arrayBytes(tree fs.FS, dir string) int64 {
	raw, err := fs.Stat(tree, path.Join(dir, "data.raw"))
	if err != nil {
		return 0
	}
	return raw.Size()
}

// suggestForArray guesses from the shape and the attributes what the array is, and offers the usual forms of that.
func (w *writer) suggestForArray(info Info) {
	w.suggest("data.npy", "the whole array, for NumPy")
	if info.isPacked() {
		w.suggest("scaled/data.npy", "its physical values")
	}
	switch {
	case w.suggestItems():
	case info.isAudio():
		if info.Format != "wav" {
			w.suggest("data.wav", "as WAV")
		}
		w.suggest(speech, "as 16 kHz mono WAV, for speech models")
	case info.isPicture() || len(info.Shape) == 3 && slices.Contains(w.Hints.Outputs, "data.png"):
		w.suggestForPicture(info)
	case len(info.Shape) > 2:
		w.suggestForStack(info)
	default:
		w.suggestOutput("data.csv", "for a spreadsheet")
		w.suggestOutput("data.txt", "as text, for Octave or Fortran")
	}
	if series, _, _ := FirstEntries(w.tree, path.Join(w.dir, "series"), 2); len(series) > 1 {
		w.suggest("series/", "each of the file's series")
	}
}

func (w *writer) suggestForPicture(info Info) {
	if info.Format == "png" || !w.suggest("data.png", "as PNG") {
		w.suggest("data.tif", "as TIFF")
	}
	if info.Type() == "uint8" {
		w.suggest("div/255/data.npy", "as float32 from 0 to 1")
	} else if info.Type() != "float32" {
		w.suggest("as/float32/data.npy", "as float32")
	}
}

func (w *writer) suggestForStack(info Info) {
	if !w.suggestFrames(".", info) {
		w.suggest("sig/2/frames/tif/", "a TIFF file for each plane")
	}
	switch {
	case info.isVideo():
		w.suggest("frames/jpg/", "a JPEG file for each frame")
	case len(info.Shape) == 4 && len(info.FrameShape) == 2: // a scan
		w.suggest("mean/0,1/as/float32/data.tif", "the mean frame")
		w.suggest("sum/2,3/as/float32/data.tif", "the total at each scan position")
	default:
		w.suggest("data.tif", "one TIFF file of many pages")
	}
	if info.Shape[0] > 2 {
		w.suggest("slice/0:2/as/float32/data.npy", "a slice, as float32")
	}
}

// suggestFrames offers the frames of the array at below, if they are pictures.
// Measurements go as TIFF, which is what scientific programs read.
func (w *writer) suggestFrames(below string, info Info) bool {
	frames := path.Join(below, "frames")
	return info.Type() == "uint8" && w.suggest(frames+"/png/", "a PNG file for each frame") || w.suggest(frames+"/tif/", "a TIFF file for each frame")
}

// suggestOutput offers a file without asking for its size, which may take a pass over the array.
func (w *writer) suggestOutput(name, use string) {
	if slices.Contains(w.Hints.Outputs, name) {
		w.offer(name, use)
	}
}

func (i Info) isAudio() bool { return len(i.Shape) <= 2 && i.numbers["sample_rate"] > 0 }
func (i Info) isVideo() bool { return len(i.Shape) > 2 && i.numbers["fps"] > 0 }

func (i Info) isPicture() bool {
	return len(i.Shape) > 1 && len(i.Shape) == len(i.FrameShape)
}

// isPacked reports whether the stored values need a factor or an offset, by the conventions that scaled/ knows.
func (i Info) isPacked() bool {
	scales := func(name string) bool { return i.numbers[name] != 0 && i.numbers[name] != 1 }
	shifts := func(name string) bool { return i.numbers[name] != 0 }
	return slices.ContainsFunc([]string{"scale_factor", "BSCALE", "scl_slope"}, scales) ||
		slices.ContainsFunc([]string{"add_offset", "BZERO", "scl_inter"}, shifts)
}
