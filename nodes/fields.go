package nodes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/arrayfs/arrayfs/datasets"
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
	"github.com/arrayfs/arrayfs/nodes/internal/samples/records"
)

// addedFields is --key and --join, which apply to every dataset of samples in a tree.
type addedFields struct {
	key   string
	table *samples.Table
}

// A fieldUse is what those flags did to one dataset. It is no mistake that they do
// not fit it, unless they fit none of the sources: a test split has no labels.
type fieldUse struct {
	warnings []error
	// keyErr and joinErr say why a flag does not fit.
	keyErr, joinErr error
}

func (a *addedFields) open(ctx context.Context, opener *datasets.Opener, options datasets.SampleOptions) error {
	if a.key = options.Key; options.Join == "" {
		return nil
	}
	table, err := opener.OpenTable(ctx, options.Join)
	if err == nil {
		for _, warning := range table.Warnings {
			opener.Env.Log.Warnf("--join: %v", warning)
		}
		a.table, err = indexTable(ctx, *opener.Env, table, options.JoinOn)
	}
	if fault.IsTransient(err) {
		return err
	} else if err != nil {
		return fault.Usagef("--join: %s", err.Error())
	}
	return nil
}

func indexTable(ctx context.Context, env formats.Env, table *formats.Records, on string) (*samples.Table, error) {
	env.Spec = nil // It describes the sources.
	rows, _, err := records.New(ctx, &env, []*formats.Records{table}, table.Origin)
	if err != nil {
		return nil, err
	}
	features := table.Schema
	if features == nil && table.Count > 0 {
		first, err := table.Record(ctx, 0)
		if err != nil {
			return nil, err
		}
		features = first.Features
	}
	columns := make([]string, len(features))
	for i, f := range features {
		columns[i] = f.Name
	}
	return samples.NewTable(ctx, rows, columns, on)
}

// add applies the flags to a set. Only records take a key.
func (a *addedFields) add(ctx context.Context, set samples.Set, takesKey bool) (samples.Set, *fieldUse, error) {
	use, h := new(fieldUse), set.Describe()
	if a.key != "" && !takesKey {
		use.keyErr = fault.Usagef("%s: --key names records, and the samples of an archive have their own keys", h.Name)
	} else if a.key != "" {
		switch keyed, err := samples.WithKey(ctx, set, a.key); {
		case errors.Is(err, fault.ErrUsage):
			use.keyErr = fmt.Errorf("%s: --key: %w", h.Name, err)
			use.warnings = append(use.warnings, use.keyErr)
		case err != nil:
			return nil, nil, err
		default:
			set = keyed
		}
	}
	if a.table == nil {
		return set, use, nil
	}
	joined, matched, warnings, err := samples.Join(ctx, set, a.table)
	if err != nil {
		return nil, nil, fmt.Errorf("--join: %w", err)
	}
	if use.warnings = append(use.warnings, warnings...); matched == 0 {
		var key string
		if h.Count > 0 {
			key, _, _ = set.Key(ctx, 0) // Join has read it.
		}
		use.joinErr = fmt.Errorf("--join: %w", a.table.NoMatch(key))
	}
	return joined, use, nil
}

// check fails if a flag fits none of the datasets of samples that the sources are.
func (a *addedFields) check(ctx context.Context, ds formats.Dataset, root node.Dir) error {
	if a.key == "" && a.table == nil {
		return nil
	}
	dirs := []node.Node{root}
	if isSplits(ds) {
		_ = root.List(ctx, 0, func(entry node.Entry) bool { // Its children are laid out already.
			if entry.Type == fs.ModeDir {
				dirs = append(dirs, entry.Node)
			}
			return true
		})
		dirs = dirs[1:]
	}
	var keyErr, joinErr error
	var keyFits, joinFits bool
	for _, dir := range dirs {
		d, ok := dir.(*datasetDir)
		if !ok || d.fields == nil { // Samples may lie inside it.
			return nil
		}
		keyErr, joinErr = cmp.Or(keyErr, d.fields.keyErr), cmp.Or(joinErr, d.fields.joinErr)
		keyFits, joinFits = keyFits || d.fields.keyErr == nil, joinFits || d.fields.joinErr == nil
	}
	if !keyFits {
		return keyErr
	} else if !joinFits {
		return joinErr
	}
	return nil
}
