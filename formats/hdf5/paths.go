package hdf5

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/arrayfs/arrayfs/formats/hdf5/internal/disk"
)

// A pathFinder names the objects that references point to. It walks the file
// breadth first, and only as far as it must.
type pathFinder struct {
	mu    sync.Mutex
	found map[int64]foundAt
	todo  []int64
}

type foundAt struct {
	parent int64
	name   string
}

// pathTo returns a shortest path to the object at an address, or "" if none leads there.
func (f *file) pathTo(ctx context.Context, address int64) (string, error) {
	p := &f.paths
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.found == nil {
		p.found, p.todo = map[int64]foundAt{f.Root: {}}, []int64{f.Root}
	}
	for ; !p.has(address); p.todo = p.todo[1:] {
		if len(p.todo) == 0 {
			return "", nil
		}
		links, err := f.Links(ctx, p.todo[0])
		if err != nil {
			return "", err
		}
		for _, link := range links.All {
			if link.Kind == disk.HardLink && !p.has(link.Address) {
				p.found[link.Address] = foundAt{p.todo[0], link.Name}
				p.todo = append(p.todo, link.Address)
			}
		}
	}
	var names []string
	for ; address != f.Root; address = p.found[address].parent {
		names = append(names, p.found[address].name)
	}
	slices.Reverse(names)
	return "/" + strings.Join(names, "/"), nil
}

func (p *pathFinder) has(address int64) bool {
	_, ok := p.found[address]
	return ok
}
