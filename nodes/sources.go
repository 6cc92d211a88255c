package nodes

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/cores"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/natural"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/remote"
	"github.com/arrayfs/arrayfs/internal/source"
	"github.com/arrayfs/arrayfs/nodes/internal/stack"
)

// openSources shows sources as one dataset if they are one, and else as they are.
func (t *Tree) openSources(sources []string) (node.Dir, error) {
	var several atomic.Bool
	found, err := inParallel(sources, func(location string) ([]source.Place, error) {
		places, isPattern, err := t.locate(location)
		several.CompareAndSwap(false, isPattern)
		return places, err
	})
	if err != nil {
		return nil, err
	}
	places := slices.Concat(found...)
	for _, place := range places {
		if place.File != nil {
			t.served.Size += place.File.Size()
		}
	}
	var ds formats.Dataset
	if t.options.Stack || t.options.Concat {
		ds, err = t.openSequence(places, orderWarning(sources))
	} else {
		ds, err = t.openTogether(places, several.Load() || len(places) > 1)
	}
	if err != nil {
		return nil, err
	}
	if ds == nil && t.options.Format == "raw" {
		return nil, fault.Usagef("--format raw reads one array; pass --concat to join the frames of several files")
	}
	at := site{origin: originOf(places...)}
	if ds, at.stored, err = t.applyFlags(ds, places[0].Name()); err != nil {
		return nil, err
	}
	switch opened, _ := datasetAt(places[0]); {
	case opened != nil && opened.dataset == ds && opened.reported:
		return opened, nil
	case ds != nil:
		return t.show(ds, at)
	case len(places) == 1:
		return t.mirror(places[0]).(node.Dir), nil
	}
	return t.sideBySide(places, at.origin), nil
}

// openTogether returns the one dataset that places are, or nil if they are to
// be mirrored. Even one archive is a shard where a pattern named it.
func (t *Tree) openTogether(places []source.Place, asShards bool) (formats.Dataset, error) {
	if len(places) == 1 {
		ds, err := t.openPlace(places[0], t.options.Format)
		if places[0].File == nil && errors.Is(err, formats.ErrUnknown) {
			return nil, nil
		}
		if err != nil || !asShards || !hasSamples(ds) {
			return ds, err
		}
		shards, _ := formats.Join(places, []formats.Dataset{ds})
		return shards, nil
	}
	inputs := make([]formats.Input, len(places))
	for i, place := range places {
		inputs[i].Place = place
	}
	// A first few show whether these are shards, and so worth opening now.
	few := min(len(inputs), max(cores.Count, 4))
	parts, err := t.env.OpenAll(inputs[:few], t.options.Format)
	if _, ok := formats.Join(places[:few], parts); ok && err == nil {
		var rest []formats.Dataset
		rest, err = t.env.OpenAll(inputs[few:], t.options.Format)
		parts = append(parts, rest...)
	}
	if errors.Is(err, formats.ErrUnknown) {
		err = checkSiblings(places, parts)
	}
	if err != nil {
		return nil, err
	}
	if len(parts) == len(places) {
		if shards, ok := formats.Join(places, parts); ok {
			return shards, nil
		}
	}
	return t.wholeSet(parts[0], places), nil
}

// checkSiblings refuses a file that is no dataset but is numbered like one of the
// shards, so that a bad one cannot pass for a plain file. parts has nil for such files.
func checkSiblings(places []source.Place, parts []formats.Dataset) error {
	shards := map[string]string{}
	for i, part := range parts {
		if hasSamples(part) {
			shards[natural.Pattern(places[i].Base)] = places[i].Name()
		}
	}
	for i, part := range parts {
		if part != nil || places[i].File == nil {
			continue
		}
		if shard, ok := shards[natural.Pattern(places[i].Base)]; ok {
			return fault.Unsupportedf("%s: it is numbered like the shard %s, but is no archive or record file; fetch or copy it again, or leave it out",
				places[i].Name(), shard)
		}
	}
	return nil
}

// wholeSet returns the detector's set of files that a shell's glob named, or nil.
// Each file opens all of its set, so only the two ends of the sorted names are compared.
func (t *Tree) wholeSet(first formats.Dataset, places []source.Place) formats.Dataset {
	array, ok := first.(*formats.Array)
	if !ok || array.Set == "" {
		return nil
	}
	byName := func(a, b source.Place) int { return natural.Compare(a.Name(), b.Name()) }
	for _, end := range []source.Place{slices.MinFunc(places, byName), slices.MaxFunc(places, byName)} {
		ds, _ := t.openPlace(end, t.options.Format)
		if other, ok := ds.(*formats.Array); !ok || other.Set != array.Set {
			return nil
		}
	}
	return array
}

// openSequence stacks or joins places, among which a folder stands for its files.
func (t *Tree) openSequence(places []source.Place, warnings []error) (formats.Dataset, error) {
	var items []source.Place
	for _, place := range places {
		contents := []source.Place{place}
		if place.File == nil {
			if _, err := t.openPlace(place, ""); errors.Is(err, formats.ErrUnknown) {
				if contents, err = contentsOf(place); err != nil {
					return nil, err
				}
			}
		}
		items = append(items, contents...)
	}
	join := stack.Stack
	if t.options.Concat {
		join = stack.Concat
	}
	ds, err := join(t.env, items, t.opener(t.options.Format))
	if err == nil {
		ds.Describe().Warnings = slices.Concat(warnings, ds.Describe().Warnings)
	}
	return ds, err
}

// orderWarning notices sources in the order of their bytes and not of their numbers.
func orderWarning(sources []string) []error {
	for i := 1; i < len(sources); i++ {
		if a, b := sources[i-1], sources[i]; a < b && natural.Compare(a, b) > 0 {
			return []error{fmt.Errorf("%s comes before %s, as a shell sorts them; quote the glob, or name the folder, for natural order",
				remote.Redact(a), remote.Redact(b))}
		}
	}
	return nil
}
