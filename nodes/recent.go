package nodes

import (
	"sync"

	"github.com/arrayfs/arrayfs/internal/node"
)

// recentDirs does for paths what the kernel does for a mount: it keeps a
// dataset that NAME.d opened from being opened again for each file in it.
type recentDirs struct {
	mu         sync.Mutex
	young, old map[string]node.Dir
}

const recentDirCount = 1024

func (r *recentDirs) get(name string) (node.Dir, bool) {
	r.mu.Lock()
	dir, isYoung := r.young[name]
	aged, isOld := r.old[name]
	r.mu.Unlock()
	if !isYoung && isOld {
		r.put(name, aged)
		return aged, true
	}
	return dir, isYoung
}

func (r *recentDirs) put(name string, dir node.Dir) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.young == nil || len(r.young) == recentDirCount {
		r.young, r.old = map[string]node.Dir{}, r.young
	}
	r.young[name] = dir
}
