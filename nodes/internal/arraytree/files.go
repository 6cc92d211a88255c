package arraytree

import (
	"context"
	"fmt"
	"io/fs"
	"sync"

	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/all"
)

// input returns what the outputs are made from.
func (a Array) input() outputs.Array {
	return outputs.Array{Runtime: a.Runtime, Data: a.Data, BigEndian: a.BigEndian, Origin: a.Origin}
}

// files returns data.EXT for every output, and frames/.
func (a Array) files() []node.Child {
	in, children := a.input(), make([]node.Child, 0, len(all.ForArrays)+1)
	for _, output := range all.ForArrays {
		child := node.Child{Name: "data." + output.Extension}
		if output.IsDir {
			child.Type = fs.ModeDir
		}
		listed := output.Listed != nil && output.Listed(in, a.Data.Shape())
		children = append(children, a.offer(child, listed, func() (node.Node, error) { return output.Open(in) }))
	}
	frames := sync.OnceValue(a.frames)
	return append(children, node.Child{Name: "frames", Type: fs.ModeDir, Open: func(context.Context) (node.Node, error) { return frames(), nil }})
}

func (a Array) frames() node.Node {
	in, dir := a.input(), &node.Fixed{Origin: a.Origin}
	for _, output := range all.ForArrays {
		if output.Frames == nil {
			continue
		}
		listed := output.Listed != nil && output.Listed(in, a.Data.FrameShape())
		dir.Children = append(dir.Children, a.offer(node.Child{Name: output.Extension, Type: fs.ModeDir}, listed, func() (node.Node, error) {
			frame, err := output.Frames(in)
			return a.newFrameDir(output.Extension, frame), err
		}))
	}
	return dir
}

// offer lists a child only if it opens. It is made when it is first asked for, since each/
// lays out an array for every sample, and is kept with whatever it has encoded.
func (a Array) offer(child node.Child, listed bool, open func() (node.Node, error)) node.Child {
	name, data, open := child.Name, a.Data, sync.OnceValues(open)
	child.Unlisted, child.Optional = !listed, true
	child.Open = func(context.Context) (node.Node, error) {
		n, err := open()
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", data.Bytes().Name(), name, err)
		}
		return n, nil
	}
	return child
}
