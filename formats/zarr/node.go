package zarr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

const (
	// maxDocument bounds one file of metadata, consolidated or not.
	maxDocument = 256 << 20
	// maxDepth bounds the nesting of groups, which links can make endless.
	maxDepth = 64
)

// A node is a group or an array that has not been opened.
type node struct {
	rt   *resources.Runtime
	dir  source.Dir // the root of the store
	path string     // in dir; empty for the root
	v3   bool
	// traits are those of the root's document, and stand for all the store.
	traits source.Traits
	// known is set below a group with consolidated metadata.
	known *catalog
	// levels holds, by path, the axes that OME-Zarr groups above give to arrays.
	levels map[string][]tiles.Axis
}

func (n node) key(name string) string { return path.Join(n.path, name) }

func (n node) name() string {
	if n.path == "" {
		return n.dir.Name()
	}
	return strings.TrimSuffix(n.dir.Name(), "/") + "/" + n.path
}

// directory returns the node's own.
func (n node) directory(ctx context.Context) (source.Dir, error) {
	if n.path == "" {
		return n.dir, nil
	}
	return n.dir.Sub(ctx, n.path)
}

// origin covers a child's directory and documents. Over a network it is deferred.
func (n node) origin(ctx context.Context, kind string) (source.Origin, error) {
	find := func(ctx context.Context) (origin source.Origin, _ error) {
		dir, err := n.directory(ctx)
		if err == nil {
			origin = source.OriginOfDir(dir)
		}
		for _, name := range []string{kind, attrsV2} {
			if isPassing(err) || n.known != nil || n.v3 && name != kind {
				break
			}
			var file source.Source
			if file, err = n.dir.Open(ctx, n.key(name)); err == nil {
				origin = origin.With(source.TraitsOf(file).Origin)
			}
		}
		if isPassing(err) {
			return origin, err
		}
		return origin, nil
	}
	if n.traits.Remote {
		return source.DeferredOrigin(find), nil
	}
	return find(ctx)
}

// originBelow covers an array's chunks.
func (n node) originBelow() source.Origin {
	return source.DeferredOrigin(func(ctx context.Context) (source.Origin, error) {
		dir, err := n.directory(ctx)
		if errors.Is(err, fs.ErrNotExist) { // It has no chunk, and is only in consolidated metadata.
			return source.Origin{}, nil
		} else if err != nil {
			return source.Origin{}, err
		}
		return source.OriginBelow(dir), nil
	})
}

// kinds returns the documents of which a node has one.
func (n node) kinds() []string {
	if n.v3 {
		return []string{nodeV3}
	}
	return []string{arrayV2, groupV2}
}

// kind returns the document that the node has, or fs.ErrNotExist.
func (n node) kind(ctx context.Context) (string, error) {
	var refusal error
	for _, name := range n.kinds() {
		err := fs.ErrNotExist
		if n.known == nil {
			_, err = n.dir.Open(ctx, n.key(name))
		} else if _, ok := n.known.documents[n.key(name)]; ok {
			err = nil
		}
		switch {
		case err == nil:
			return name, nil
		case isPassing(err):
			return "", err
		case !errors.Is(err, fs.ErrNotExist):
			refusal = err
		}
	}
	if refusal != nil {
		return "", refusal
	}
	return "", fault.Missingf("%s: no such group or array", n.name())
}

func (n node) document(ctx context.Context, name string) (value.Object, error) {
	content, err := n.content(ctx, name)
	if err != nil {
		return nil, err
	}
	object, ok := content.(value.Object)
	if !ok {
		return nil, fault.Damagedf("%s/%s: it is not a JSON object", n.name(), name)
	}
	return object, nil
}

func (n node) content(ctx context.Context, name string) (value.Value, error) {
	if n.known != nil {
		if content, ok := n.known.documents[n.key(name)]; ok {
			return content, nil
		}
		return nil, fault.Missingf("%s: the consolidated metadata has no %s", n.name(), name)
	}
	file, err := n.dir.Open(ctx, n.key(name))
	if err != nil {
		return nil, err
	}
	text, err := source.ReadAll(ctx, file, maxDocument)
	if err != nil {
		return nil, err
	}
	content, err := value.ParseJSON(text)
	return content, within(file.Name(), err)
}

// openAs opens a node that has the named document.
func (n node) openAs(ctx context.Context, kind string) (formats.Dataset, error) {
	if kind == nodeV3 {
		return n.openV3(ctx)
	}
	var warnings []error
	// As in zarr-python, a subgroup's .zmetadata counts only if that is the store.
	if kind != arrayV2 && n.path == "" {
		if err := n.consolidateV2(ctx, kind == consolidatedV2); kind == consolidatedV2 && err != nil || isPassing(err) {
			return nil, err
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			warnings = append(warnings, fmt.Errorf("the consolidated metadata is not used: %w", err))
		}
	}
	if kind == consolidatedV2 {
		kind, _ = n.kind(ctx) // With neither document it is a group all the same.
	}
	attrs, err := n.document(ctx, attrsV2)
	if isPassing(err) {
		return nil, err
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		warnings = append(warnings, fmt.Errorf("the attributes are left out: %w", err))
	}
	header := formats.Header{Warnings: warnings}
	if kind != arrayV2 {
		return n.group(header, attrs), nil
	}
	a, err := n.readArray(ctx, arrayV2)
	if err != nil {
		return nil, err
	}
	return a.open(ctx, n, arrayV2, header, attrs)
}

// readArray reads the named document as that of an array.
func (n node) readArray(ctx context.Context, kind string) (*array, error) {
	document, err := n.document(ctx, kind)
	if err != nil {
		return nil, err
	}
	parse := parseV2
	if kind == nodeV3 {
		parse = parseV3
	}
	a, err := parse(document)
	return a, within(n.name(), err)
}

func (n node) openV3(ctx context.Context) (formats.Dataset, error) {
	document, err := n.document(ctx, nodeV3)
	if err != nil {
		return nil, err
	}
	if err := checkV3(document); err != nil {
		return nil, within(n.name(), err)
	}
	attrs, _ := document.Get("attributes").(value.Object)
	if document.Get("node_type") == value.Text("group") {
		consolidated, _ := document.Get("consolidated_metadata").(value.Object)
		if all, ok := consolidated.Get("metadata").(value.Object); ok && n.known == nil {
			n.known = n.catalog(all)
		}
		return n.group(formats.Header{}, attrs), nil
	}
	a, err := parseV3(document)
	if err != nil {
		return nil, within(n.name(), err)
	}
	return a.open(ctx, n, nodeV3, formats.Header{}, attrs)
}
