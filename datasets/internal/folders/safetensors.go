package folders

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
)

// An index says which file holds each tensor:
//
//	{"metadata": {"total_size": 160}, "weight_map": {"layers.0.weight": "model-00001-of-00002.safetensors"}}
const indexSuffix = ".safetensors.index.json"

func (f *folder) findSafetensors(context.Context) (opener, error) {
	indexes := without(f.files, func(name string) bool { return !strings.HasSuffix(name, indexSuffix) })
	if len(indexes) != 1 {
		return nil, nil
	}
	return func(ctx context.Context) (formats.Dataset, error) { return f.openModel(ctx, indexes[0]) }, nil
}

// A weightFile is opened when one of its tensors is first asked for.
type weightFile struct {
	path   string
	opened lazy.Value[*formats.Group]
}

func (f *folder) openModel(ctx context.Context, indexName string) (formats.Dataset, error) {
	index, err := f.readObject(ctx, indexName)
	if err != nil {
		return nil, err
	}
	weights, ok := index.Get("weight_map").(value.Object)
	if !ok {
		return nil, fault.Unsupportedf("%s: it has no weight_map; mount the .safetensors files by name", f.nameOf(indexName))
	}
	var names, paths []string
	files, fileOf := map[string]*weightFile{}, map[string]*weightFile{}
	for _, weight := range weights {
		name, err := f.inside(indexName, ".", weight.Value)
		if err != nil {
			return nil, err
		}
		if files[name] == nil {
			files[name], paths = &weightFile{path: name}, append(paths, name)
		}
		if fileOf[weight.Key] == nil {
			names = append(names, weight.Key)
		}
		fileOf[weight.Key] = files[name]
	}
	places, _, missing, err := f.locate(ctx, paths, false)
	if err != nil {
		return nil, err
	}
	metadata, _ := index.Get("metadata").(value.Object)
	group := &formats.Group{Attrs: append(value.Object{}, metadata...), Indexed: true}
	group.Format, group.StoredSize = "safetensors", f.sizeOfFiles(paths)
	for _, place := range places {
		group.Origin = group.Origin.With(place.Origin())
	}
	if missing != nil {
		group.Warnings = []error{f.lacks(missing, len(paths))}
	}
	group.Names = func(context.Context) ([]string, error) { return names, nil }
	group.Child = func(ctx context.Context, name string) (formats.Dataset, error) {
		if fileOf[name] == nil {
			return nil, fs.ErrNotExist
		}
		return f.openTensor(ctx, fileOf[name], name)
	}
	return group, nil
}

func (f *folder) openTensor(ctx context.Context, file *weightFile, name string) (formats.Dataset, error) {
	tensors, err := file.opened.Get(ctx, func(ctx context.Context) (*formats.Group, error) {
		place, err := f.Open(ctx, file.path)
		if err != nil {
			return nil, err
		}
		ds, err := f.Env.Open(ctx, formats.Input{Place: place}, "safetensors")
		if err != nil {
			return nil, err
		}
		return ds.(*formats.Group), nil
	})
	if err != nil {
		return nil, notAbsent(err)
	}
	tensor, err := tensors.Child(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Damagedf("%s: it lacks the tensor %.200q, which the index puts there; fetch both again", f.nameOf(file.path), name)
	} else if err != nil {
		return nil, err
	}
	header := *tensor.Describe()
	header.Warnings = slices.Concat(tensors.Warnings, header.Warnings) // No other directory shows its file's.
	return formats.WithHeader(tensor, header), nil
}
