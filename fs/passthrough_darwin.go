package fs

import (
	"context"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/arrayfs/arrayfs/internal/node"
)

// passthrough needs Linux.
type passthrough struct{ server *server }

func (*passthrough) open(context.Context, uint64, node.File, *fuse.OpenOut) bool { return false }
func (*passthrough) release(*fuse.ReleaseIn)                                     {}
func (*passthrough) end() bool                                                   { return true }
