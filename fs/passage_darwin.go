package fs

import (
	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/arrayfs/arrayfs/internal/node"
)

// passages need Linux.
type passages struct{ server *server }

func (*passages) open(uint64, node.File, *fuse.OpenOut) bool { return false }
func (*passages) revoked(uint64) bool                        { return false }
func (*passages) release(*fuse.ReleaseIn)                    {}
func (*passages) end() bool                                  { return true }
