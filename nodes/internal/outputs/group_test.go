package outputs

import (
	"context"
	"errors"
	"io/fs"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// nested returns a group whose children are all the group that has one level less.
func nested(levels int, names ...string) *formats.Group {
	return &formats.Group{
		Names: func(context.Context) ([]string, error) { return names[:min(levels, 1)*len(names)], nil },
		Child: func(context.Context, string) (formats.Dataset, error) { return nested(levels-1, names...), nil },
	}
}

func TestAWalkEnds(t *testing.T) {
	for name, c := range map[string]struct {
		group *formats.Group
		want  error
	}{
		"countless paths": {nested(40, "a", "b", "c", "d", "e", "f", "g", "h"), fs.ErrNotExist},
		"too deep":        {nested(10_000, "a"), fault.ErrUnsupported},
		"deep":            {nested(formats.MaxGroupDepth, "a"), nil},
	} {
		g := &Group{Data: c.group, Report: func([]error) {}}
		if _, _, err := g.Walk(t.Context()); !errors.Is(err, c.want) {
			t.Errorf("%s: %v, want %v", name, err, c.want)
		}
	}
}
