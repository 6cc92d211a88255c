package datasets

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/datasets/stack"
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

// maxSearched bounds the children that are opened in search of a group's one array.
const maxSearched = 1024

// openArray opens the mask or the reference frames that a flag names.
func (o *Opener) openArray(ctx context.Context, location string) (*formats.Array, error) {
	found, err := o.locate(ctx, location)
	if err != nil {
		return nil, err
	}
	var ds formats.Dataset
	if len(found.places) > 1 {
		ds, err = stack.Stack(ctx, o.Env, found.places, o.openAs(""))
	} else {
		ds, err = o.openReference(ctx, found.places[0])
	}
	if err != nil {
		return nil, err
	}
	o.track(found.places, ds)
	search := arraySearch{location: remote.Redact(location)}
	if err := search.visit(ctx, ds, formats.Header{}, ""); err != nil {
		return nil, err
	}
	if search.array == nil {
		return nil, fault.Usagef("%s is not one array; name an array inside it, as in masks.npz.d/roi", search.location)
	}
	return search.array, o.restoreMATLABShape(search.array)
}

// openReference also reads a text matrix, which as a source is records or nothing.
func (o *Opener) openReference(ctx context.Context, place source.Place) (ds formats.Dataset, err error) {
	codec, stem, compressed := stream.ByExtension(place.Base)
	extension := strings.ToLower(path.Ext(stem))
	// Octave's save writes text into a .mat file.
	if place.File == nil || !slices.Contains([]string{".txt", ".csv", ".tsv"}, extension) && (extension != ".mat" || !beginsAsText(ctx, place.File)) {
		if ds, err = o.openPlace(ctx, place, ""); !errors.Is(err, formats.ErrUnknown) {
			return ds, err
		} else if place.File == nil {
			return o.openFolder(ctx, place)
		}
	}
	text, unknown := place.File, err
	if compressed {
		if text, err = o.Env.Streams.Open(text, codec, -1); err == nil {
			err = source.Settle(ctx, text)
		}
		if err != nil {
			return nil, err
		}
	}
	if unknown != nil && !beginsAsText(ctx, text) {
		return nil, unknown
	}
	return readTextMatrix(ctx, text)
}

// An arraySearch looks for the one array in a dataset, at any depth.
type arraySearch struct {
	location string
	opened   int
	groups   []string
	// array is a copy, with the warnings and the origin of the groups above it.
	array *formats.Array
	at    string
}

func (s *arraySearch) visit(ctx context.Context, ds formats.Dataset, above formats.Header, at string) error {
	header := *ds.Describe()
	header.Warnings, header.Origin = slices.Concat(above.Warnings, header.Warnings), header.Origin.With(above.Origin)
	switch ds := ds.(type) {
	case *formats.Array:
		if ds.Data.Attrs().Get("MATLAB_class") == value.Text("char") {
			return nil // Version 7.3 keeps text as numbers.
		} else if s.array != nil {
			return fault.Usagef("%s holds several arrays, such as %.80q and %.80q; name one, as in masks.npz.d/roi", s.location, s.at, at)
		}
		s.array, s.at = formats.WithHeader(ds, header).(*formats.Array), at
	case *formats.Group:
		if ds.ID != "" && slices.Contains(s.groups, ds.ID) {
			return nil
		}
		s.groups = append(s.groups, ds.ID)
		return s.visitChildren(ctx, ds, header, at)
	}
	return nil
}

func (s *arraySearch) visitChildren(ctx context.Context, group *formats.Group, header formats.Header, at string) error {
	names, err := group.Names(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if s.opened++; s.opened > maxSearched {
			return fault.Usagef("%s has more than %d children; name an array inside it, as in masks.npz.d/roi", s.location, maxSearched)
		}
		child, err := group.Child(ctx, name)
		if err != nil { // It might be the array that is meant.
			return fmt.Errorf("%w; if another child is meant, name it, as in masks.npz.d/roi", err)
		}
		if err := s.visit(ctx, child, header, path.Join(at, name)); err != nil {
			return err
		}
	}
	return nil
}

// restoreMATLABShape reverses the axes of a MATLAB 7.3 variable, which HDF5 shows the other way round.
// A square gain map would otherwise be applied transposed.
func (o *Opener) restoreMATLABShape(a *formats.Array) (err error) {
	if a.Data.Attrs().Get("MATLAB_class") == nil {
		return nil
	}
	order := make([]int, len(a.Data.Shape()))
	for axis := range order {
		order[axis] = len(order) - 1 - axis
	}
	a.Data, err = a.Data.Transpose(o.Env.Runtime, order)
	return err
}
