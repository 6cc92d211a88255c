package ffmpeg

import (
	"errors"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func TestOldFFmpegIsNamedAsTooOld(t *testing.T) {
	newFake(t, 4, "echo 'libavformat    58. 29.100 / 58. 29.100'")
	_, err := NewClip(nil, source.Bytes("a.mp4", nil), "mov").Version()
	if !errors.Is(err, fault.ErrUnsupported) || !strings.Contains(err.Error(), "too old") {
		t.Errorf("got %v", err)
	}
}
