package nodes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/members"
)

// A portion is the entries of a dataset's directory that between them hold each value once.
type portion struct {
	// names is nil for all of them.
	names []string
	// below narrows a directory among them to some of its entries.
	below map[string]map[string]bool
}

func (d *datasetDir) portion(ctx context.Context) (portion, error) {
	only := func(names ...string) portion { return portion{names: append(names, infoName)} }
	switch ds := d.dataset.(type) {
	case *formats.Array:
		// The data.npy of an array that is cut cannot be written, but its whole frames can.
		if slices.ContainsFunc(d.warnings, isDamage) && ds.Data.Sig() >= 2 && ds.Data.Frames() > 1 {
			p := only("frames", "series")
			p.below = map[string]map[string]bool{"frames": {"npy": true}}
			return p, nil
		}
		return only("data.npy", "series"), nil
	case *formats.Group:
		if ds.Series != nil { // The children hold the same values.
			names, err := ds.Names(ctx)
			return only(slices.Clone(names)...), err
		}
	case *formats.Records:
		return only("samples"), nil
	case *formats.Archive:
		p := only("files")
		hidden, err := samplesNotInFiles(ctx, ds)
		if len(hidden) > 0 {
			p.names, p.below = append(p.names, "samples"), map[string]map[string]bool{"samples": hidden}
		}
		return p, err
	case *formats.Shards:
		if len(d.archives) == 0 {
			return only("samples"), nil
		}
		hidden, _, err := d.hiddenBelow(ctx, "")
		if hidden > 0 {
			return only("shards"), err
		}
		return only("files"), err
	}
	return portion{}, nil
}

// samplesNotInFiles returns the names of the samples that have a field whose path a later member took.
func samplesNotInFiles(ctx context.Context, archive *formats.Archive) (map[string]bool, error) {
	if archive.Members.Replaced == 0 {
		return nil, nil
	}
	table, err := archive.Members.Table(ctx)
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for sample := range table.Samples() {
		if slices.ContainsFunc(table.Fields(uint32(sample)), func(i uint32) bool { return table.Entry(i).Flags&members.Replaced != 0 }) {
			names[node.Number(int64(sample))] = true
		}
	}
	return names, nil
}

// hiddenBelow counts the members whose paths begin with prefix, and that files/ does
// not show because another has the same path. It also returns one such path.
func (d *datasetDir) hiddenBelow(ctx context.Context, prefix string) (count int, example string, err error) {
	archives := d.archives
	unionWarns := len(d.warnings) > len(d.dataset.Describe().Warnings)
	if !unionWarns && !slices.ContainsFunc(archives, func(a *formats.Archive) bool { return a.Members.Replaced > 0 }) {
		return 0, "", nil
	}
	isDir := map[string]bool{}
	for _, archive := range archives {
		table, err := archive.Members.Table(ctx)
		if err != nil {
			return 0, "", err
		}
		for i := uint32(members.Root + 1); i < uint32(table.Len()); i++ {
			name, dir := table.Path(i), table.Entry(i).Type == members.Directory
			if !strings.HasPrefix(name, prefix) {
				continue
			}
			wasDir, taken := isDir[name]
			if isDir[name] = wasDir || dir; taken && (!wasDir || !dir) {
				count, example = count+1, name
			}
		}
	}
	return count, example, nil
}

// checkFiles fails if a copy of the directory files/PREFIX would lack members whose names clash.
// Unless it is copied alone, the rest of the dataset's portion makes up for files of equal names.
func (d *datasetDir) checkFiles(ctx context.Context, prefix string, alone bool) error {
	count, example, err := d.hiddenBelow(ctx, prefix)
	if count > 0 && alone {
		return fmt.Errorf("%s: members with equal names, such as %q, replace each other in files/, so the export lacks %d; leave out --path, or export samples/ or shards/",
			d.archives[0].Members.Source.Name(), example, count)
	}
	for _, archive := range d.archives {
		if archive.Members.Clashes > 0 && prefix == "" {
			return fmt.Errorf("%s: the export lacks the files that have the name of a directory, as the warnings say; extract those with another tool",
				archive.Members.Source.Name())
		}
	}
	return err
}
