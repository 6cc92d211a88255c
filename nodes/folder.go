package nodes

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/natural"
	"github.com/arrayfs/arrayfs/internal/source"
	"github.com/arrayfs/arrayfs/nodes/internal/stack"
)

// openFolder returns a folder's archives or record files as shards, and else its stack.
func (t *Tree) openFolder(folder source.Place) (formats.Dataset, error) {
	places, err := contentsOf(folder)
	if err != nil {
		return nil, err
	}
	var parts []formats.Dataset
	var partPlaces []source.Place
	opened := make([]formats.Dataset, len(places))
	// A long folder of pictures is not opened twice: one of each ending stands for the rest.
	plain := map[string]bool{}
	for i, place := range places {
		ending := path.Ext(place.Base)
		if plain[ending] {
			continue
		}
		ds, err := t.openPlace(place, "")
		opened[i] = ds
		switch {
		case hasSamples(ds):
			parts, partPlaces = append(parts, ds), append(partPlaces, place)
		case err == nil:
			plain[ending] = ending != ""
		case !errors.Is(err, formats.ErrUnknown):
			return nil, err
		}
	}
	if err := checkSiblings(places, opened); err != nil {
		return nil, err
	}
	if shards, ok := formats.Join(partPlaces, parts); ok {
		return shards, nil
	} else if len(parts) > 0 {
		return nil, fault.Unsupportedf("%s: it holds both archives and record files; name the shards with a glob", folder.Name())
	}
	return stack.Stack(t.env, places, t.opener(""))
}

func hasSamples(ds formats.Dataset) bool {
	switch ds.(type) {
	case *formats.Archive, *formats.Records:
		return true
	}
	return false
}

// contentsOf returns what a folder stands for, in natural order: its files, or
// if it has none its directories, less those with a leading dot.
func contentsOf(folder source.Place) ([]source.Place, error) {
	entries, err := folder.Dir.List()
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(slices.Clone(entries), func(e source.Entry) bool { return strings.HasPrefix(e.Name, ".") })
	if slices.ContainsFunc(entries, func(e source.Entry) bool { return !e.IsDir }) {
		entries = slices.DeleteFunc(entries, func(e source.Entry) bool { return e.IsDir })
	}
	if len(entries) == 0 {
		return nil, fault.Unsupportedf("%s: the folder is empty", folder.Name())
	}
	slices.SortFunc(entries, func(a, b source.Entry) int { return natural.Compare(a.Name, b.Name) })
	return inParallel(entries, func(e source.Entry) (source.Place, error) { return source.Find(folder.Dir, e.Name) })
}
