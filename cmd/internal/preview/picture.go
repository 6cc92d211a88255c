package preview

import (
	"encoding/binary"
	"fmt"
	"image"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
)

// maxSide is where reading starts to skip rows and columns.
const maxSide = 1024

// A picture is the last axes of the array at dir, at one position of the others.
type picture struct {
	dir, label              string
	position                []string
	height, width, channels int64
	// asStored is set for uint8, which in colour needs no stretching.
	asStored bool
}

func (p picture) values() int64 { return p.height * p.width * p.channels }

// read draws three or four channels as red, green and blue, and of fewer the first as grey.
func (p picture) read(tree fs.FS) (*image.RGBA, error) {
	step := (max(p.height, p.width) + maxSide - 1) / maxSide
	index := strings.Join(append(slices.Clone(p.position), fmt.Sprintf("::%d,::%[1]d", step)), ",")
	raw, err := fs.ReadFile(tree, path.Join(p.dir, "slice", index, "as/float32/data.raw"))
	if err != nil {
		return nil, err
	}
	width, height := int((p.width+step-1)/step), int((p.height+step-1)/step)
	if len(raw) != width*height*int(p.channels)*4 {
		return nil, fmt.Errorf("%s: its info.json does not describe it", p.dir)
	}
	values := make([]float32, 0, 3*width*height)
	for pixel := range slices.Chunk(raw, int(p.channels)*4) {
		for channel := range 3 {
			if p.channels < 3 {
				channel = 0
			}
			values = append(values, math.Float32frombits(binary.LittleEndian.Uint32(pixel[4*channel:])))
		}
	}
	black, white := 0.0, 255.0
	if !p.asStored || p.channels < 3 {
		black, white = contrast(values)
	}
	pixels := image.NewRGBA(image.Rect(0, 0, width, height))
	for i, v := range values {
		if level := (float64(v) - black) / (white - black); level > 0 { // NaN stays black
			pixels.Pix[i/3*4+i%3] = uint8(math.Round(255 * min(level, 1)))
		}
		pixels.Pix[i/3*4+3] = 255
	}
	return pixels, nil
}

// contrast returns the values to draw as black and white. It leaves out a
// thousandth at each end, so that a hot pixel does not darken all the others.
func contrast(values []float32) (black, white float64) {
	var finite []float64
	lowest, highest := math.Inf(1), math.Inf(-1)
	step := len(values)/(1<<16) | 1
	for i, single := range values {
		if v := float64(single); !math.IsNaN(v) && !math.IsInf(v, 0) {
			if lowest, highest = min(lowest, v), max(highest, v); i%step == 0 {
				finite = append(finite, v)
			}
		}
	}
	slices.Sort(finite)
	if cut := len(finite) / 1000; cut > 0 && finite[cut] < finite[len(finite)-1-cut] {
		return finite[cut], finite[len(finite)-1-cut]
	} else if lowest == highest {
		return 0, 255
	}
	return lowest, highest
}
