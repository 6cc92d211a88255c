package nodes_test

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/nodes"
)

func TestMovedFramesHaveNotTheStoredTimes(t *testing.T) {
	testenv.Program(t, "ffmpeg")
	var options nodes.Options
	options.Shape.SyncOffset = 1
	tree, err := nodes.Open([]string{testenv.Testdata("ffmpeg", "clip.mp4")}, options)
	if err != nil {
		t.Fatal(err)
	}
	defer tree.Close()
	if _, err := tree.Stat("times.npy"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("times.npy: %v, want it to be absent", err)
	}
	if _, err := tree.Stat("stored/times.npy"); err != nil {
		t.Error(err)
	}
}
