// Package summary describes a dataset for people. It reads only the tree, as
// any program could. Start at Describe.
package summary

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"
)

// Info is what a directory's info.json says. Kind is empty for a plain folder.
type Info struct {
	Kind, Format   string
	Files, Samples int64
	Shape, Chunks  []int64
	Dtype          json.RawMessage
	StoredDtype    json.RawMessage `json:"stored_dtype"`
	Axes           []Axis
	Frames         int64
	FrameShape     []int64 `json:"frame_shape"`
	Access         string
	AccessReason   string `json:"access_reason"`
	Classes        map[string][]string
	Attrs          json.RawMessage
	// numbers has the attributes that are numbers.
	numbers map[string]float64
}

// An Axis is one of info.json's axes. What is null there is zero here.
type Axis struct {
	Name, Unit string
	Scale      float64
}

// axesText gives the names and sizes as axes/ takes them, or "" if none is known.
func axesText(axes []Axis) string {
	words := make([]string, len(axes))
	for i, axis := range axes {
		if words[i] = axis.Name; axis.Scale != 0 {
			words[i] += "=" + strconv.FormatFloat(axis.Scale, 'g', 6, 64) + strings.Replace(axis.Unit, "1/m", "m^-1", 1)
		}
	}
	if strings.Join(words, "") == "" {
		return ""
	}
	return strings.Join(words, ",")
}

// maxInfo is far more than any attributes that are worth showing.
const maxInfo = 64 << 20

// ReadInfo describes a directory. A folder's own file named info.json is not mistaken for ours.
func ReadInfo(tree fs.FS, dir string) (Info, error) {
	file, err := tree.Open(path.Join(dir, "info.json"))
	if errors.Is(err, fs.ErrNotExist) {
		_, err = fs.Stat(tree, dir)
		return Info{}, err
	} else if err != nil {
		return Info{}, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxInfo))
	var info Info
	if err != nil || json.Unmarshal(text, &info) != nil || info.Format == "" {
		return Info{}, err
	}
	_ = json.Unmarshal(info.Attrs, &info.numbers) // It skips those of other types.
	return info, nil
}

// Locate returns the directory that shows name: itself, or a file's NAME.d.
func Locate(tree fs.FS, name string) (string, error) {
	info, err := fs.Stat(tree, name)
	if err != nil || info.IsDir() {
		return name, err
	}
	_, err = fs.Stat(tree, name+".d")
	return name + ".d", err
}

// FirstEntries lists at most n entries of a directory, and reports whether it has more.
func FirstEntries(tree fs.FS, dir string, n int) (entries []fs.DirEntry, more bool, err error) {
	file, err := tree.Open(dir)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	list, ok := file.(fs.ReadDirFile)
	if !ok {
		return nil, false, nil
	}
	if entries, err = list.ReadDir(n + 1); errors.Is(err, io.EOF) {
		err = nil
	}
	return entries[:min(n, len(entries))], len(entries) > n, err
}

// SampleDir is the path of sample i of the dataset at dir.
func SampleDir(dir string, i int64) string { return path.Join(dir, fmt.Sprintf("samples/%08d", i)) }

// Type is the array's type, by NumPy's name where it has a short one.
func (i Info) Type() string { return typeName(i.Dtype) }

func typeName(descr json.RawMessage) string {
	var text string
	if json.Unmarshal(descr, &text) != nil || len(text) < 3 {
		return oneLine(descr)
	}
	size, _ := strconv.Atoi(text[2:])
	name, ok := map[byte]string{'i': "int", 'u': "uint", 'f': "float", 'c': "complex"}[text[1]]
	switch {
	case text == "|b1":
		return "bool"
	case !ok || size == 0:
		return text
	case text[0] == '>':
		name = "big-endian " + name
	}
	return name + strconv.Itoa(8*size)
}

// varies stands for the length of an axis that differs between samples.
const varies = -1

func shapeText(shape []int64) string {
	if len(shape) == 0 {
		return "scalar"
	}
	sides := make([]string, len(shape))
	for i, side := range shape {
		if sides[i] = strconv.FormatInt(side, 10); side == varies {
			sides[i] = "*"
		}
	}
	return strings.Join(sides, " x ")
}

// oneLine shortens text to fit a table.
func oneLine(text []byte) string {
	const width = 60
	line := []rune(strings.Join(strings.Fields(string(text[:min(len(text), 100*width)])), " "))
	if len(line) > width {
		return string(line[:width-3]) + "..."
	}
	return string(line)
}
