package filekind

import (
	"slices"
	"testing"
)

func TestBytesAreNamedByTheirContent(t *testing.T) {
	for data, want := range map[string]string{
		"\xff\xd8\xff\xe0": "jpg", "\x89PNG\r\n\x1a\n": "png", "GIF89a": "gif", "RIFF....WEBP": "webp", "MM\x00*": "tif",
		"RIFF....WAVE": "wav", "fLaC": "flac", "\x00\x00\x00\x18ftypmp42": "mp4", "\x93NUMPY": "npy",
		"": "txt", "größe\t\r\n": "txt", "the ftyp box": "txt",
		"\x00\x00\x00\x18ftypavif": "bin", "caf\xe9": "bin", "a\x00": "bin", "\x7f": "bin", "\u0085": "bin",
	} {
		if got := Of([]byte(data)); got != want || !slices.Contains(All, got) {
			t.Errorf("%q: got %s, want %s", data, got, want)
		}
	}
}
