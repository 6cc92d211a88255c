package zarr

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// A catalog is consolidated metadata, by paths from the root of the store.
type catalog struct {
	documents map[string]value.Value
	children  map[string][]string
	// alone is set where the store keeps no other documents.
	alone bool
}

func (n *node) consolidateV2(ctx context.Context, alone bool) error {
	document, err := n.document(ctx, consolidatedV2)
	if err != nil {
		return err
	}
	all, ok := document.Get("metadata").(value.Object)
	if !ok {
		return within(n.name()+"/"+consolidatedV2, badField("metadata", document.Get("metadata")))
	}
	n.known = n.catalog(all)
	n.known.alone = alone
	return nil
}

// catalog indexes what n consolidates: documents in version 2, and nodes in 3.
func (n node) catalog(all value.Object) *catalog {
	c := &catalog{documents: map[string]value.Value{}, children: map[string][]string{}}
	for _, pair := range all {
		key := pair.Key
		if n.v3 {
			key += "/" + nodeV3
		}
		if !fs.ValidPath(key) {
			continue
		}
		c.documents[n.key(key)] = pair.Value
		if owner, name := path.Split(key); owner != "" && slices.Contains(n.kinds(), name) {
			parent, child := path.Split(path.Clean(owner))
			c.children[n.key(parent)] = append(c.children[n.key(parent)], child)
		}
	}
	return c
}

const consolidateAgain = "run zarr.consolidate_metadata again"

// compareWithOwn checks a, which is what the catalog says, against the array's
// own document. An array that has only been resized reads as zarr-python reads
// it, with a warning. One that was replaced or deleted would read as garbage or
// as its fill value.
func (n node) compareWithOwn(ctx context.Context, a *array, kind string) (warnings []error, err error) {
	if n.known == nil || n.known.alone {
		return nil, nil
	}
	n.known = nil
	own, err := n.readArray(ctx, kind)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := n.directory(ctx); errors.Is(err, fs.ErrNotExist) {
			return nil, fault.Unsupportedf("%s: only the consolidated metadata has this array; if it was deleted, %s", n.name(), consolidateAgain)
		}
		return nil, nil
	case isPassing(err):
		return nil, err
	case err != nil:
		return nil, nil //nolint:nilerr // Nothing contradicts the catalog.
	case !a.storesLike(own):
		return nil, fault.Unsupportedf("%s: its %s and the consolidated metadata differ on how it is stored; %s", n.name(), kind, consolidateAgain)
	}
	a.mayNest = own.mayNest
	if !slices.Equal(a.shape, own.shape) {
		warnings = append(warnings, fault.Unsupportedf("%s: its shape is %v in the consolidated metadata, but %v in its %s; %s", n.name(), a.shape, own.shape, kind, consolidateAgain))
	}
	return warnings, nil
}

// storesLike compares what the documents mean, since consolidation spells them anew.
func (a *array) storesLike(b *array) bool {
	p, q := a.pipeline, b.pipeline
	if !a.varies && !b.varies {
		fillA, _ := fillItem(p.stored, a.fill)
		fillB, _ := fillItem(q.stored, b.fill)
		if !bytes.Equal(bytes.TrimRight(fillA, "\x00"), bytes.TrimRight(fillB, "\x00")) {
			return false
		}
	}
	return p.stored.Equal(q.stored) && slices.Equal(a.chunks, b.chunks) && slices.Equal(p.tile, q.tile) && slices.Equal(p.shape, q.shape) &&
		a.keyPrefix == b.keyPrefix && a.separator == b.separator && p.describe() == q.describe()
}
