package arraytree

import (
	"context"
	"io/fs"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/npy"
)

// ofVideo returns audio/ and times.npy, which open by name, where the array is a video.
func (a Array) ofVideo() []node.Child {
	if a.Sound == nil {
		return nil
	}
	return []node.Child{
		{Name: "audio", Type: fs.ModeDir, Unlisted: true, Open: a.sound},
		{Name: "times.npy", Unlisted: true, Open: a.times},
	}
}

func (a Array) sound(ctx context.Context) (node.Node, error) {
	track, err := a.Sound(ctx)
	if err != nil {
		return nil, err
	}
	shown := *track
	shown.Format, shown.Origin = a.Format, a.Origin
	for _, warning := range shown.Warnings {
		a.Runtime.Log.Warn(warning.Error())
	}
	a.Array, a.Stored = &shown, nil
	return a.Show(a), nil
}

func (a Array) times(context.Context) (node.Node, error) {
	if a.Stored != nil {
		return nil, fault.Missingf("%s: times.npy: flags may have moved or dropped frames; stored/times.npy has the times of the stored ones", a.Data.Bytes().Name())
	}
	seconds, err := a.Times()
	if err != nil {
		return nil, err
	}
	in := a.input()
	in.Data, in.BigEndian = seconds, false
	return npy.Output.Open(in)
}
