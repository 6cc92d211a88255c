package nodes_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/testenv/generate"
)

func TestABadArgumentThatEndsInBytesKeepsItsOwnError(t *testing.T) {
	dir := generate.Folder(t, generate.Files{"a.tar": generate.Tar(generate.Files{"a.audio.bytes": {}})})
	_, err := readFrom(t, filepath.Join(dir, "a.tar"), "each/audio.bytes/data.wav/flat/a.wav")
	if err == nil || !strings.Contains(err.Error(), "the file is empty") {
		t.Errorf("got %v, want it to say that the field is empty", err)
	}
}
