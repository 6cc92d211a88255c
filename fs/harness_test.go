package fs

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/sirupsen/logrus/hooks/test"

	"github.com/arrayfs/arrayfs/internal/mounts"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/nodes"
)

func TestMain(m *testing.M) { testenv.RunWithOwnCache(m) }

// hangLimit ends a wait that would never end. It times nothing.
const hangLimit = time.Minute

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// mountTree serves a tree from this process until the test ends, and returns the mount point.
func mountTree(t *testing.T, tree *node.Tree) string {
	t.Helper()
	testenv.FUSE(t)
	point, err := mounts.Prepare(filepath.Join(t.TempDir(), "mnt"))
	check(t, err)
	server, err := start(newServer(tree, point), Options{})
	check(t, err)
	t.Cleanup(func() {
		check(t, server.Unmount())
		receive(t, "the mount's end", server.Done())
	})
	return point
}

func mountSource(t *testing.T, name string) string {
	t.Helper()
	tree, err := nodes.Open([]string{name}, nodes.Options{})
	check(t, err)
	t.Cleanup(func() { check(t, tree.Close()) })
	return mountTree(t, node.TreeOf(tree))
}

// mountFiles serves count files, named as node.Number names them.
func mountFiles(t *testing.T, count int64, file func(i int64) node.File) string {
	t.Helper()
	log, _ := test.NewNullLogger()
	root := &node.Numbered{Count: count, Open: func(i int64) (node.Node, error) { return file(i), nil }}
	return mountTree(t, &node.Tree{Root: root, Sources: []string{"test"}, Runtime: resources.New(resources.Options{CacheSize: 1 << 20, Log: log})})
}

func receive[T any](t *testing.T, what string, from <-chan T) T {
	t.Helper()
	select {
	case v := <-from:
		return v
	case <-time.After(hangLimit):
		t.Fatal("gave up waiting for", what)
		panic("unreachable")
	}
}
