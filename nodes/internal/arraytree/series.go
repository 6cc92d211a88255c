package arraytree

import (
	"context"
	"io/fs"
	"strconv"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// SeriesName is the directory of a file's series.
const SeriesName = "series"

// Numbered returns the child that holds the arrays of one file under their positions.
// Where there is only one it shows nothing new, and opens by name.
func Numbered(name string, arrays []formats.Opener, format string, origin source.Origin, show func(Array) node.Dir) node.Child {
	return node.Child{Name: name, Type: fs.ModeDir, Unlisted: len(arrays) == 1, Open: func(context.Context) (node.Node, error) {
		dir := &node.Fixed{Origin: origin}
		for i, open := range arrays {
			dir.Children = append(dir.Children, node.Child{Name: strconv.Itoa(i), Type: fs.ModeDir, Open: func(context.Context) (node.Node, error) {
				one, err := open()
				if err != nil {
					return nil, err
				}
				shown := *one
				shown.Format, shown.Origin = format, one.Origin.With(origin)
				return show(Array{Array: &shown, Origin: shown.Origin}), nil
			}})
		}
		return dir, nil
	}}
}

// relatives returns series/ and levels/, where the array has them.
func (a Array) relatives() (children []node.Child) {
	if a.Series != nil {
		children = append(children, Numbered(SeriesName, a.Series, a.Format, a.Origin, a.Show))
	}
	if a.Levels != nil {
		children = append(children, Numbered("levels", a.Levels, a.Format, a.Origin, a.Show))
	}
	return children
}
