// Package children makes the Group of a format that knows all its children
// once it is open.
package children

import (
	"context"
	"io/fs"
	"strconv"

	"github.com/arrayfs/arrayfs/formats"
)

// An Opener opens child i. It is called concurrently.
type Opener = func(ctx context.Context, i int) (formats.Dataset, error)

// Named returns the group whose child i is called names[i]. A repeated name
// keeps its first place and stands for its last child, as in a Python dict.
func Named(names []string, open Opener) *formats.Group {
	distinct, numbers := make([]string, 0, len(names)), make(map[string]int, len(names))
	for i, name := range names {
		if _, repeated := numbers[name]; !repeated {
			distinct = append(distinct, name)
		}
		numbers[name] = i
	}
	return &formats.Group{
		Names: func(context.Context) ([]string, error) { return distinct, nil },
		Child: func(ctx context.Context, name string) (formats.Dataset, error) {
			i, ok := numbers[name]
			if !ok {
				return nil, fs.ErrNotExist
			}
			return open(ctx, i)
		},
	}
}

// Numbered returns the group whose n children are called 0, 1 and so on.
func Numbered(n int, open Opener) *formats.Group {
	return &formats.Group{
		Names: func(context.Context) ([]string, error) {
			names := make([]string, n)
			for i := range names {
				names[i] = strconv.Itoa(i)
			}
			return names, nil
		},
		Child: func(ctx context.Context, name string) (formats.Dataset, error) {
			i, err := strconv.Atoi(name)
			if err != nil || i < 0 || i >= n || strconv.Itoa(i) != name {
				return nil, fs.ErrNotExist
			}
			return open(ctx, i)
		},
	}
}
