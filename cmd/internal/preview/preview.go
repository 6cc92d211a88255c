// Package preview draws some of a dataset's samples or frames side by side.
// It reads only the tree, so it knows no format. Start at ContactSheet.
package preview

import (
	"cmp"
	"context"
	"image"
	"image/color"
	"io/fs"
	"math"
	"slices"

	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
)

// A sheet has up to 6 x 6 cells, each a square with its label below.
const (
	maxPictures = 36
	side        = 160
	labelHeight = 16
	gap         = 4
)

var (
	background = image.NewUniform(color.Gray{Y: 48})
	face       = basicfont.Face7x13
)

// ContactSheet draws pictures from all over the dataset at dir. It fails only if none can be read.
func ContactSheet(tree fs.FS, dir string) (image.Image, error) {
	search := finder{tree: tree, left: maxOpened}
	pictures := search.find(dir, "", maxPictures)
	if len(pictures) == 0 {
		return nil, cmp.Or(search.failure, fault.Unsupportedf("found no picture to draw: no numbers in two or more axes; choose a part with --path"))
	}
	columns := int(math.Ceil(math.Sqrt(float64(len(pictures)))))
	rows := (len(pictures) + columns - 1) / columns
	sheet := image.NewRGBA(image.Rect(0, 0, gap+columns*(side+gap), gap+rows*(side+labelHeight+gap)))
	draw.Draw(sheet, sheet.Bounds(), background, image.Point{}, draw.Src)

	failures := workers.Each(context.Background(), len(pictures), workers.CPU, func(i int) error {
		corner := image.Pt(gap+i%columns*(side+gap), gap+i/columns*(side+labelHeight+gap))
		cell := sheet.SubImage(image.Rect(0, 0, side, side+labelHeight).Add(corner)).(*image.RGBA)
		return drawCell(cell, tree, pictures[i])
	})
	if !slices.Contains(failures, nil) {
		return nil, failures[0]
	}
	return sheet, nil
}

func drawCell(cell *image.RGBA, tree fs.FS, p picture) error {
	corner := cell.Rect.Min
	write := func(text string, y int) {
		letters := []rune(text)
		pen := font.Drawer{Dst: cell, Src: image.White, Face: face, Dot: fixed.P(corner.X, corner.Y+y)}
		pen.DrawString(string(letters[max(len(letters)-side/face.Advance, 0):]))
	}
	write(p.label, side+face.Ascent+1)
	pixels, err := p.read(tree)
	if err != nil {
		write("unreadable", side/2)
		return err
	}
	size := pixels.Rect.Size()
	longer := max(size.X, size.Y)
	size = image.Pt(max(size.X*side/longer, 1), max(size.Y*side/longer, 1))
	var scaler draw.Scaler = draw.BiLinear
	if longer <= side {
		scaler = draw.NearestNeighbor // enlarged pixels stay squares
	}
	place := image.Rectangle{Max: size}.Add(corner).Add(image.Pt(side, side).Sub(size).Div(2))
	scaler.Scale(cell, place, pixels, pixels.Rect, draw.Src, nil)
	return nil
}
