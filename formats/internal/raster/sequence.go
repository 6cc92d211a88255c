package raster

import (
	"context"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/children"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// MaxPictures bounds the pictures that follow each other in one file.
const MaxPictures = 1 << 20

// TooMany reports a file with more than MaxPictures.
func TooMany(src source.Source) error {
	return source.Unsupportedf(src, "it has more than the limit of %d pictures; split it", MaxPictures)
}

// Lost explains the item that stands for all that is missing after count whole pictures.
func Lost(damage error, count int) error {
	return fault.Damagedf("%w; only the first %d pictures can be read", damage, count)
}

// ByLayout sorts pictures by shape and type, in order of first appearance.
func ByLayout[T any](pictures []T, layout func(T) Picture) (kinds [][]T) {
	type key struct {
		width, height, channels int
		item                    string
	}
	positions := map[key]int{}
	for _, each := range pictures {
		p := layout(each)
		k := key{p.Width, p.Height, p.Channels, p.Type.Shown().String()}
		if _, seen := positions[k]; !seen {
			positions[k], kinds = len(kinds), append(kinds, nil)
		}
		kinds[positions[k]] = append(kinds[positions[k]], each)
	}
	return kinds
}

// Series returns a function for each kind of picture that opens it.
func Series[T any](kinds [][]T, open func([]T) (*formats.Array, error)) (series []func() (*formats.Array, error)) {
	for _, kind := range kinds {
		series = append(series, func() (*formats.Array, error) { return open(kind) })
	}
	return series
}

// Dataset is a file's only array, or else a group of them all.
func Dataset(series []func() (*formats.Array, error), warnings ...error) (formats.Dataset, error) {
	if len(series) > 1 {
		group := children.Numbered(len(series), func(_ context.Context, i int) (formats.Dataset, error) { return series[i]() })
		group.Warnings = warnings
		return group, nil
	}
	return First(series, warnings...)
}

// First is a file's first array, from which any others can be reached.
func First(series []func() (*formats.Array, error), warnings ...error) (formats.Dataset, error) {
	array, err := series[0]()
	if err != nil {
		return nil, err
	}
	if array.Warnings = append(warnings, array.Warnings...); len(series) > 1 {
		array.Series = series
	}
	return array, nil
}
