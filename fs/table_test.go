package fs

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/internal/node"
)

// The kernel's rules: a node keeps its id while it has lookups, and no id ever means another node.
func TestTableAgreesWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		type held struct {
			id, lookups uint64
			node        node.Node
		}
		table, model, issued := newTable(&node.Fixed{}), map[uint32]held{}, map[uint64]bool{}
		// Few inode numbers, so that they collide.
		who := func(name uint32) identity { return identity{inode: 2 + uint64(name%3)*slotsPerPage, check: name} }
		t.Repeat(map[string]func(*rapid.T){
			"lookup": func(t *rapid.T) {
				name, fresh := rapid.Uint32Range(0, 20).Draw(t, "name"), &node.Fixed{}
				id := table.remember(who(name), fresh, place{})
				was, known := model[name]
				if known && id != was.id || !known && issued[id] {
					t.Fatalf("node %d gets id %#x after %#x", name, id, was.id)
				} else if !known {
					was = held{id: id, node: fresh}
				}
				was.lookups++
				model[name], issued[id] = was, true
			},
			"forget": func(t *rapid.T) {
				if len(model) == 0 {
					t.SkipNow()
				}
				name := rapid.SampledFrom(slices.Sorted(maps.Keys(model))).Draw(t, "name")
				was := model[name]
				n := rapid.Uint64Range(1, was.lookups).Draw(t, "lookups")
				table.forget(was.id, n)
				was.lookups -= n
				if model[name] = was; was.lookups == 0 {
					delete(model, name)
				}
			},
			"": func(t *rapid.T) {
				for name, want := range model {
					if table.get(want.id).node != want.node || table.known(who(name)) != want.node {
						t.Fatalf("node %d is lost", name)
					}
				}
				if table.count() != 1+len(model) {
					t.Fatalf("it counts %d nodes, want %d", table.count(), 1+len(model))
				}
			},
		})
	})
}

func TestTableGrows(t *testing.T) {
	table, ids := newTable(&node.Fixed{}), map[identity]uint64{}
	for i := range int64(3 * slotsPerPage) {
		who := identity{inode: 1}.child(node.Number(i), node.Attr{})
		ids[who] = table.remember(who, &node.Numbered{Count: i}, place{})
	}
	for who, id := range ids {
		if again := table.remember(who, nil, place{}); again != id {
			t.Fatalf("id %#x became %#x", id, again)
		}
	}
}
